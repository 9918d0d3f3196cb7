"""python -m benchmarks [SECTION ...]"""

import importlib
import sys

import numpy as np
import scipy.linalg  # noqa: F401 (loaded now, so that the thread limit covers its BLAS too)
from threadpoolctl import threadpool_limits

# Single steps, which BLAS threads would only slow down. Elsewhere BLAS has all cores.
STEPS = ["headline", "variants", "corners", "rules", "ranks"]
SOLVES = ["regression", "nonlinear", "completion", "noise", "recovery", "frames", "scaling", "reliability", "ablation"]
SECTIONS = [*STEPS, *SOLVES, "tables", "sweeps", "commands"]

for name in sys.argv[1:] or SECTIONS:
    if name not in SECTIONS:
        sys.exit(f"Choose from: {', '.join(SECTIONS)}")
    print(f"\n## {name}\n", flush=True)
    with threadpool_limits(1 if name in STEPS else None), np.errstate(all="ignore"):
        importlib.import_module(f"benchmarks.{name}").main()
