"""Delayed DSPL in a ball against scikit-learn, a NumPy loop, and a bare compiled loop.

Our time is that of a whole run on loaded data: its set-up, a history row for each epoch, and its result.
"""

import numba
import numpy as np
from sklearn import config_context
from sklearn.linear_model import SGDRegressor

from dprox_cli import cores
from dprox_cli.adapter.problems import load_shard
from dprox_cli.engine.state import aligned
from dprox_cli.limits import usable_cores

from .measure import side_by_side, sized, solve, spec_of, table, timed


@numba.njit(fastmath=True)
def dot_plus_axpy(A, rows, x):
    for i in rows:
        row, total = A[i], 0.0
        for j in range(len(x)):
            total += row[j] * x[j]
        total *= 1e-9
        for j in range(len(x)):
            x[j] -= total * row[j]


def numpy_loop(A, b, iterations, gamma=2e4, radius=1000.0):
    rng = np.random.default_rng(0)
    rows = rng.integers(len(A), size=iterations).tolist()
    delays = np.minimum(rng.geometric(1 / 14, iterations), 28).tolist()
    x = rng.standard_normal(A.shape[1]) / A.shape[1] ** 0.5
    ring, norms2 = [x] * 32, np.einsum("ij,ij->i", A, A)
    for k, (i, delay) in enumerate(zip(rows, delays, strict=True)):
        row = A[i]
        stale = row @ ring[max(k - delay, 0) % 32]
        model = stale * stale - b[i] + 2 * stale * (row @ x - stale)
        slope = min(max(gamma * model / (4 * stale * stale * norms2[i]), -1.0), 1.0)
        x = ring[(k + 1) % 32] = x - (2 * stale * slope / gamma) * row
        assert x @ x <= radius * radius


def peers(epochs):
    """With and without shuffling. The quicker counts, although our rows are always drawn at random."""
    options = {"loss": "epsilon_insensitive", "epsilon": 0, "penalty": None, "fit_intercept": False}
    options |= {"learning_rate": "constant", "eta0": 5e-5, "max_iter": epochs, "tol": None}
    return [SGDRegressor(**options, shuffle=shuffle) for shuffle in (True, False)]


def measure(samples, dimension):
    epochs = max(100_000_000 // (samples * dimension), 10)
    count = epochs * samples
    unrecorded = sized(samples, dimension, count)
    spec, quiet = spec_of(unrecorded | {"record": {}}), spec_of(unrecorded)
    shard = load_shard(spec)
    A, b = shard.dataset.arrays["A"], shard.dataset.arrays["b"]
    shuffled, in_order = peers(epochs)
    rows, x = np.random.default_rng(0).integers(samples, size=count, dtype=np.uint32), aligned(np.ones(dimension))
    # Our data were checked when they were loaded.
    with config_context(assume_finite=True), cores.using(usable_cores()):
        times = side_by_side(
            {
                "dprox": lambda: timed(lambda: solve(spec, shard)) / count,
                "unrecorded": lambda: timed(lambda: solve(quiet, shard)) / count,
                "shuffled": lambda: timed(lambda: shuffled.fit(A, b)) / count,
                "in order": lambda: timed(lambda: in_order.fit(A, b)) / count,
                "numpy": lambda: timed(lambda: numpy_loop(A, b, 40_000)) / 40_000,
                "bare": lambda: timed(lambda: dot_plus_axpy(A, rows, x)) / count,
            }
        )
    ours, peer = times["dprox"], min(times["shuffled"], times["in order"])
    ratios = peer / ours, times["numpy"] / ours, ours / times["bare"], ours / times["unrecorded"]
    return f"{samples} x {dimension}", ours * 1e9, *ratios


def main():
    headers = ["size", "ns a sample", "faster than SGDRegressor", "faster than NumPy"]
    headers += ["time over the bare loop", "time over a run with no history"]
    table(headers, (measure(*size) for size in [(300, 100), (1500, 500), (20000, 2000)]))
