"""python -m benchmarks [SECTION ...]"""

import importlib
import sys

import numpy as np
import scipy.linalg  # noqa: F401 (loaded now, so that the thread limit covers its BLAS too)
from threadpoolctl import threadpool_limits

SECTIONS = ["headline", "variants", "corners", "recovery", "regression", "sweeps", "ranks", "commands"]

for name in sys.argv[1:] or SECTIONS:
    if name not in SECTIONS:
        sys.exit(f"Choose from: {', '.join(SECTIONS)}")
    print(f"\n## {name}\n", flush=True)
    with threadpool_limits(1), np.errstate(all="ignore"):  # as in the command
        importlib.import_module(f"benchmarks.{name}").main()
