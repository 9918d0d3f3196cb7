"""Sparse steps as the unknowns grow, then every combination at a small and a large size.

All combinations' times go to build/corners.csv, and the worst are printed.
"""

import csv
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy import sparse

from dprox_cli.adapter.problems import load_shard

from .measure import ROOT, side_by_side, sized, spec_of, step_seconds, table

SIZES = {"small": (430, 70, 20_000), "large": (5100, 1300, 4000)}
AXES = {
    "method": {
        "dspl": {},
        "dsgd": {"algorithm.method": "dsgd"},
        "dsepl": {"algorithm.momentum": 0.5},
        "dsegd": {"algorithm.method": "dsegd", "algorithm.momentum": 0.5},
    },
    "kernel": {"euclidean": {}, "polynomial": {"kernel": {"kind": "polynomial", "coefficients": [0.5, 0.2]}}},
    "regularizer": {
        "ball": {},
        "none": {"regularizer": {}},
        "l1": {"regularizer": {"kind": "l1", "weight": 0.001}},
        "ridge": {"regularizer": {"kind": "ridge", "weight": 0.001}},
        "box": {"regularizer": {"kind": "box", "lower": -0.05, "upper": 0.05}},
    },
    "delay": {
        "geometric": {},
        "none": {"delay": {}},
        "constant": {"delay": {"kind": "constant", "value": 9}},
        "poisson": {"delay": {"kind": "poisson", "mean": 9}},
        "adversarial": {"delay": {"kind": "adversarial"}},
        "workers": {"delay": {"kind": "workers", "count": 40}},
    },
    "batch": {"1": {}, "8": {"algorithm.batch": 8}},
}

# Each moves all of x in a step.
DRIFTS = {
    "momentum": {"algorithm.momentum": 0.5},
    "momentum in a roomy ball": {"algorithm.momentum": 0.5, "regularizer": {"kind": "ball", "radius": 1000}},
    "active ball": {"regularizer": {"kind": "ball", "radius": 0.1}},
    "ridge": {"regularizer": {"kind": "ridge", "weight": 1e-4}},
    "l1": {"regularizer": {"kind": "l1", "weight": 1e-6}},
    "momentum and l1": {"algorithm.momentum": 0.5, "regularizer": {"kind": "l1", "weight": 1e-6}},
}


def sparse_steps(folder, unknowns, samples=50_000):
    """With no history, whose cost would hide that of the steps."""
    rng = np.random.default_rng(0)
    rows = sparse.random_array((samples, unknowns), density=20 / unknowns, rng=rng, format="csr")
    sparse.save_npz(folder / "A.npz", rows)
    np.save(folder / "b.npy", rng.random(samples))
    data = {"A": str(folder / "A.npz"), "b": str(folder / "b.npy")}
    cases = {
        "20 nonzeros in a row": {"problem.kind": "linear", "data": data},
        "completion, rank 5": {"problem": {"kind": "matrix-completion", "rank": 5}} | sized(samples, unknowns // 10, 0),
    }
    for name, settings in cases.items():
        plain = settings | {"regularizer": {}, "step.gamma": 200, "stop.iterations": samples}
        specs = {drift: spec_of(plain | changes) for drift, changes in ({"plain": {}} | DRIFTS).items()}
        shard = load_shard(specs["plain"])
        times = side_by_side({drift: partial(step_seconds, spec, shard) for drift, spec in specs.items()}, 2)
        yield [name, unknowns, round(1e9 * times["plain"]), *(times[drift] / times["plain"] for drift in DRIFTS)]


def problems(folder, samples, dimension):
    rng = np.random.default_rng(0)
    np.save(folder / "A.npy", rng.standard_normal((samples, dimension), dtype=np.float32))
    sparse.save_npz(folder / "A.npz", sparse.random_array((samples, dimension), density=0.05, rng=rng, format="csr"))
    np.save(folder / "b.npy", rng.random(samples))
    return {
        "phase retrieval": {},
        "float32": {"data": {"A": str(folder / "A.npy"), "b": str(folder / "b.npy")}},
        "sparse": {"data": {"A": str(folder / "A.npz"), "b": str(folder / "b.npy")}},
        "complex": {"data.complex": True},
        "rank 3": {"problem.rank": 3},
        "blind deconvolution": {"problem.kind": "blind-deconvolution"},
        "linear": {"problem": {"kind": "linear", "intercept": True}},
        "completion": {"problem": {"kind": "matrix-completion", "rank": 4}},
        "custom": {"problem": {"kind": "custom", "file": str(ROOT / "docs/examples/squares.py")}},
    }


def measure(size, problem, changes):
    samples, dimension, count = SIZES[size]
    settings = sized(samples, dimension, count) | {"record": {}} | changes
    shard = load_shard(spec_of(settings))
    for names in product(*AXES.values()):
        if problem == "complex" and names[2] in ("l1", "box"):
            continue
        chosen = {
            key: value for axis, name in zip(AXES.values(), names, strict=True) for key, value in axis[name].items()
        }
        spec = spec_of(settings | chosen | {"stop.iterations": count // int(names[-1])})
        yield [size, problem, *names, 1e9 * min(step_seconds(spec, shard) for _ in range(2))]


def main():
    with tempfile.TemporaryDirectory() as folder:
        rows = (row for unknowns in (4000, 40_000) for row in sparse_steps(Path(folder), unknowns))
        table(["time over the plain step", "unknowns", "plain step, ns", *DRIFTS], rows)
    everything, summary = [], []
    for size, (samples, dimension, _) in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            for problem, changes in problems(Path(folder), samples, dimension).items():
                rows = list(measure(size, problem, changes))
                plain, worst = (
                    min(rows[0][-1], next(measure(size, problem, changes))[-1]),
                    max(rows, key=lambda row: row[-1]),
                )
                median = float(np.median([row[-1] for row in rows]))
                summary.append([size, problem, round(plain), median / plain, worst[-1] / plain, ", ".join(worst[2:-1])])
                everything += rows
    (ROOT / "build").mkdir(exist_ok=True)
    with (ROOT / "build/corners.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([["size", "problem", *AXES, "ns"], *everything])
    table(["size", "problem", "plain step, ns", "median over it", "worst over it", "the worst"], summary)
