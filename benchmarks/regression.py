"""Least absolute deviations with default settings, against linear programming and statsmodels."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from sklearn.datasets import load_diabetes
from sklearn.linear_model import QuantileRegressor
from threadpoolctl import threadpool_limits

from dprox_cli.limits import usable_cores

from .measure import DEFAULTS, side_by_side, solve, spec_of, table, timed


def spec_for(A, b, folder):
    np.save(folder / "A.npy", A)
    np.save(folder / "b.npy", b)
    data = {name: str(folder / f"{name}.npy") for name in "Ab"}
    return spec_of({"problem": {"kind": "linear", "intercept": True}, "data": data}, DEFAULTS)


def linear_program(A, b):
    return np.abs(QuantileRegressor(alpha=0, solver="highs-ipm").fit(A, b).predict(A) - b).mean()


def accuracy(name, A, b, folder):
    A, b = np.asarray(A, float), np.asarray(b, float)
    summary = solve(spec_for(A, b, folder)).summary
    return name, f"{len(A)} x {A.shape[1]}", summary.status, f"{summary.objective / linear_program(A, b) - 1:.0e}"


def race(name, noise, folder):
    rng = np.random.default_rng(1)
    A = rng.standard_normal((5000, 50))
    b = A @ rng.standard_normal(50) + 1 + noise(rng)
    spec, with_ones = spec_for(A, b, folder), sm.add_constant(A)

    def quant_reg(threads):
        with threadpool_limits(threads), warnings.catch_warnings(action="ignore"):
            return timed(lambda: sm.QuantReg(b, with_ones).fit(q=0.5))

    contenders = {"ours": lambda: timed(lambda: solve(spec)), "lp": lambda: timed(lambda: linear_program(A, b))}
    times = side_by_side(contenders | {threads: partial(quant_reg, threads) for threads in (1, usable_cores())}, 3)
    ours, excess = times.pop("ours"), solve(spec).summary.objective / linear_program(A, b) - 1
    return name, ours, f"{excess:.0e}", times.pop("lp") / ours, min(times.values()) / ours


def main():
    names = ["stackloss", "engel", "longley", "ccard", "copper", "scotland", "fair"]
    real = {name: (data.exog, data.endog) for name in names if (data := getattr(sm.datasets, name).load_pandas())}
    real["diabetes"] = load_diabetes(return_X_y=True, scaled=False)
    noises = {
        "Student t noise": lambda rng: rng.standard_t(2, 5000),
        "normal noise, 20% gross errors": lambda rng: (
            rng.standard_normal(5000) * np.where(rng.random(5000) < 0.2, 50, 0.1)
        ),
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table(
            ["table", "size", "status", "above the optimum"], (accuracy(n, *pair, folder) for n, pair in real.items())
        )
        headers = ["5000 x 50", "seconds", "above the optimum", "faster than QuantileRegressor", "than QuantReg"]
        table(headers, (race(*case, folder) for case in noises.items()))
