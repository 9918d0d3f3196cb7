"""Steps on a sparse row's own entries, against the update of all of x."""

import numpy as np
import pytest
from scipy import sparse

from dprox_cli.engine import lazy
from tests.support import SMALL, assert_same_run, begin, finish, make_spec, result_so_far

MOMENTUM = {"algorithm__momentum": 0.8, "step__gamma": 100}  # longer steps magnify any rounding
DROPS = {"safeguard": {"kind": "skip", "threshold": 6}}
DRIFTS = {
    "momentum": MOMENTUM,
    "momentum that drops stop": MOMENTUM | DROPS,
    "ball": {"regularizer": {"kind": "ball", "radius": 0.7}} | DROPS,
    "ball that is reached late": {"regularizer": {"kind": "ball", "radius": 0.7}, "start__scale": 0.3},
    "momentum in a roomy ball": MOMENTUM | {"regularizer": {"kind": "ball", "radius": 4.0}},
    "momentum that meets a ball": MOMENTUM | {"regularizer": {"kind": "ball", "radius": 0.7}, "start__scale": 0.1},
    "tiny ball": {"regularizer": {"kind": "ball", "radius": 1e-6}},
    "l1": {"regularizer": {"kind": "l1", "weight": 0.002}, "safeguard": {"kind": "scale", "threshold": 4}},
    "ridge": {"regularizer": {"kind": "ridge", "weight": 0.02}} | DROPS,
    "ridge that overflows the clock": {"regularizer": {"kind": "ridge", "weight": 1e7}},
    "box": {"regularizer": {"kind": "box", "lower": 0.01, "upper": 0.1}},
}
PROBLEMS = {
    "linear": {"kind": "linear", "intercept": True},
    "completion": {"kind": "matrix-completion", "rank": 2},
    "phase retrieval": {"kind": "phase-retrieval"},
    "rank 2": {"kind": "phase-retrieval", "rank": 2},
    "deconvolution": {"kind": "blind-deconvolution"},
}
# Each pair of a problem and a kind of regularizer is compiled, so only the first problem has them all.
CASES = [("linear", drift) for drift in DRIFTS] + [
    (problem, drift)
    for problem in list(PROBLEMS)[1:]
    for drift in ("momentum that drops stop", "ball", "momentum that meets a ball")
]


def spec_of(problem, drift, **settings):
    rng, data = np.random.default_rng(0), SMALL["data"] | {"samples": 300, "dimension": 20}
    if problem != "completion":
        data = {name: f"{name}.npz" for name in ("UV" if problem == "deconvolution" else "A")}
        for file in data.values():
            rows = sparse.random_array((300, 70), density=0.05, rng=rng).toarray()
            rows[1], rows[2] = 0.1, 0.0  # a full row and an empty one
            sparse.save_npz(file, sparse.csr_array(rows))
        np.save("b.npy", rng.random(300))
        data["b"] = "b.npy"
    common = {"delay": {"kind": "geometric", "mean": 4}, "step__gamma": 20, "stop__iterations": 900}
    return make_spec(**{"problem": PROBLEMS[problem], "data": data} | common | DRIFTS[drift] | settings)


def is_lazy(result):
    return "checkpoint/executor/lazy/stamps" in result.arrays


@pytest.fixture(autouse=True)
def _lazy_at_any_size(monkeypatch):
    monkeypatch.setattr(lazy, "SPARSITY", 0)


@pytest.mark.parametrize("method", ["dsgd", "dspl"])
@pytest.mark.parametrize(("problem", "drift"), CASES)
def test_lazy_steps_follow_the_dense_update(problem, drift, method, monkeypatch):
    spec = spec_of(problem, drift, algorithm__method=method, record__every=50)
    run = begin(spec)
    assert is_lazy(result_so_far(run))
    ours = finish(run)
    monkeypatch.setattr(lazy, "SPARSITY", np.inf)
    dense = finish(begin(spec))
    assert ours.summary.iterations == 900
    assert (ours.summary.skipped > 100) == (DRIFTS[drift].get("safeguard") == DROPS["safeguard"])
    np.testing.assert_allclose(ours.solution, dense.solution, rtol=1e-10, atol=1e-11 * np.abs(dense.solution).max())
    np.testing.assert_allclose(ours.history["objective"], dense.history["objective"], rtol=1e-11)


@pytest.mark.parametrize("drift", DRIFTS)
def test_stretches_resumes_and_records_leave_the_same_bits(drift):
    spec = spec_of("linear", drift)
    whole, run = finish(begin(spec)), begin(spec)
    for pace in (1, 7, 130, 61, 333):
        run.pace = pace
        run.advance()
        run = begin(spec, resumed=result_so_far(run))
    assert_same_run(finish(run), whole)
    np.testing.assert_array_equal(finish(begin(spec_of("linear", drift, record__every=7))).solution, whole.solution)


@pytest.mark.parametrize("drift", ["momentum that drops stop", "ball", "l1"])
def test_a_restart_forgets_the_moves_that_are_owed(drift, monkeypatch):
    def restarted():
        run = begin(spec_of("linear", drift))
        run.pace = 100
        run.advance()
        run.executor.restart(run.executor.x / 2)
        return finish(run).solution

    ours = restarted()
    monkeypatch.setattr(lazy, "SPARSITY", np.inf)
    np.testing.assert_allclose(ours, restarted(), atol=1e-11)


@pytest.mark.parametrize(
    "settings",
    [
        MOMENTUM,
        {"algorithm__batch": 2},
        {"kernel__kind": "polynomial", "kernel__coefficients": [0.5, 0.2]},
        {"regularizer": {"kind": "mcp", "weight": 0.01, "concavity": 3}},
    ],
    ids=str,
)
def test_moves_with_no_closed_form_are_not_put_off(settings):
    assert not is_lazy(result_so_far(begin(spec_of("linear", "l1", **settings))))


@pytest.mark.parametrize(
    ("drift", "stays_on"), [("momentum in a roomy ball", True), ("momentum that meets a ball", False)]
)
def test_momentum_is_put_off_while_it_is_inside_the_ball(drift, stays_on):
    run, states = begin(spec_of("linear", drift)), []
    while run.status == "running":
        run.pace = 5
        run.advance()
        states.append(run.save()["executor/lazy/counters"][lazy.IS_ON])
    assert states[0] and states[-1] == stays_on
