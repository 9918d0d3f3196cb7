"""Tall piecewise linear fits on a few of their rows, against the same fit on all."""

import numpy as np
import pytest
from scipy import sparse

from dprox_cli import solve
from dprox_cli.finish import bands, screening

ROWS = 60_000


def tall(kind, seed):
    rng = np.random.default_rng(seed)
    A = rng.standard_normal((ROWS, 3))
    A = {"skewed": np.exp(A), "ties": np.round(A), "sparse": A * (A > 1)}.get(kind, A)
    b = A @ [1.0, -2.0, 0.0] + rng.standard_t(3, ROWS) * (1 + 3 * np.abs(A[:, 0]))
    arrays = {"A": sparse.csr_array(A) if kind == "sparse" else A, "b": np.round(b) if kind == "ties" else b}
    return arrays | ({"weights": rng.lognormal(size=ROWS)} if kind == "weighted" else {})


@pytest.mark.parametrize(
    ("kind", "quantile", "regularizer"),
    [
        ("plain", 0.98, {}),
        ("skewed", 0.8, {}),
        ("ties", 0.3, {}),
        ("sparse", 0.5, {}),
        ("weighted", 0.6, {}),
        ("plain", 0.5, {"kind": "l1", "weight": 0.01}),
        ("plain", 0.5, {"kind": "box", "lower": -1.0, "upper": 3.0}),
        ("skewed", 0.5, {"kind": "ball", "radius": 1.5}),
    ],
    ids=str,
)
def test_the_screened_fit_is_that_of_all_rows(kind, quantile, regularizer, monkeypatch):
    spec = {"problem": {"kind": "linear", "loss": "quantile", "quantile": quantile, "intercept": True}}
    spec, arrays, counts, screen = spec | {"regularizer": regularizer}, tall(kind, 1), [], bands.screen

    def counting(shard, source, name, *arguments):
        screen(shard, source, name, *arguments)
        counts.append(len(shard.kept[name].values))

    monkeypatch.setattr(bands, "screen", counting)
    ours = solve(spec, **arrays).summary
    monkeypatch.setattr(screening, "LEAST_ROWS", np.inf)
    whole = solve(spec, **arrays).summary
    assert ours.status == whole.status == "converged"
    assert ours.objective == pytest.approx(whole.objective, rel=1e-9)
    assert counts[-1] < ROWS / (3 if kind == "ties" else 20)
