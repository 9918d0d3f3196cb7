"""Whole runs with fixed step rules: against the reference loop, and their bookkeeping."""

import numpy as np
import pytest
from scipy import sparse

from dprox_cli.adapter.problems import load_shard
from dprox_cli.engine import matrices, simulate
from dprox_cli.runs import backlog
from dprox_cli.runs.outcome import summary_of
from dprox_cli.spec.loading import parse
from dprox_cli.trace import hdf5
from tests import reference
from tests.support import DEFAULTS, SMALL, assert_same_run, begin, finish, make_spec, result_so_far, saved, solve

DELAYS = {
    "none": {},
    "constant": {"delay__value": 4},
    "geometric": {"delay__mean": 5},
    "poisson": {"delay__mean": 5},
    "adversarial": {},
    "workers": {"delay__count": 5, "delay__times": "pareto"},
}
PROBLEMS = {
    "phase-retrieval": ({}, lambda d: reference.phase_retrieval(d["A"], d["b"])),
    "rank 2": ({"problem__rank": 2}, lambda d: reference.phase_retrieval(d["A"], d["b"], 2)),
    "complex": ({"data__complex": True}, lambda d: reference.phase_retrieval(d["A"], d["b"], 1, True)),
    "complex rank 2": (
        {"data__complex": True, "problem__rank": 2},
        lambda d: reference.phase_retrieval(d["A"], d["b"], 2, True),
    ),
    "real signal": (
        {"data__complex": True, "problem__real": True},
        lambda d: reference.phase_retrieval(d["A"], d["b"]),
    ),
    "blind-deconvolution": (
        {"problem__kind": "blind-deconvolution", "data__dimension": [5, 3]},
        lambda d: reference.blind_deconvolution(d["U"], d["V"], d["b"]),
    ),
    "linear": ({"problem__kind": "linear", "problem__intercept": True}, lambda d: reference.linear(d["A"], d["b"])),
    "matrix-completion": (
        {"problem__kind": "matrix-completion", "problem__rank": 2, "data__dimension": [9, 7]},
        lambda d: reference.matrix_completion(d["entries"], d["b"], 9, 2),
    ),
}


def real_vector(solution):
    return np.ascontiguousarray(solution).ravel().view(float)


def compare_with_reference(problem, gammas=None, reference_options=None, **settings):
    extra, inner = PROBLEMS[problem]
    spec = make_spec(record__schedule=True, record__every=10, **extra, **settings)
    run = begin(spec)
    start = real_vector(result_so_far(run).solution)
    result, inner = finish(run), inner(load_shard(spec).dataset.arrays)
    rows, delays = result.arrays["schedule/rows"], result.arrays["schedule/delays"]
    options = {"prox_linear": spec.algorithm.prox_linear, "momentum": spec.algorithm.momentum}
    gammas = np.full(200, 60.0) if gammas is None else gammas
    iterates = reference.run(inner, start, rows, delays, gammas, **options, **reference_options or {})
    np.testing.assert_allclose(real_vector(result.solution), iterates[-1], rtol=1e-8, atol=1e-10)
    objectives = [np.mean([abs(inner(i, x)[0]) for i in range(40)]) for x in iterates[::10]]
    np.testing.assert_allclose(result.history["objective"], objectives, rtol=1e-8)
    assert (result.summary.delay_mean, result.summary.delay_max) == (delays.mean(), delays.max())
    return result


@pytest.mark.parametrize("guard", ["skip", "scale"])
@pytest.mark.parametrize("method", ["dsegd", "dsepl"])
@pytest.mark.parametrize("delay", DELAYS)
def test_delayed_safeguarded_momentum_run_in_an_active_ball(delay, method, guard):
    result = compare_with_reference(
        "phase-retrieval",
        reference_options={"radius": 0.8, "threshold": 3, "scale": guard == "scale"},
        algorithm={"method": method, "momentum": 0.4},
        regularizer={"kind": "ball", "radius": 0.8},
        safeguard={"kind": guard, "threshold": 3},
        delay__kind=delay,
        **DELAYS[delay],
    )
    assert result.summary.skipped == (guard == "skip") * np.sum(result.arrays["schedule/delays"] > 3)


@pytest.mark.parametrize(("method", "batch"), [("dspl", 1), ("dsgd", 1), ("dsgd", 3)])
@pytest.mark.parametrize("problem", PROBLEMS)
def test_every_problem_follows_the_reference(problem, method, batch):
    compare_with_reference(problem, algorithm={"method": method, "batch": batch}, delay={"kind": "poisson", "mean": 1})


@pytest.mark.parametrize("problem", PROBLEMS)
def test_gradients_agree_with_finite_differences(problem):
    shard, rng = load_shard(make_spec(**PROBLEMS[problem][0])), np.random.default_rng(0)
    x, direction = rng.standard_normal((2, shard.problem.size))
    slopes = (shard.values(x + 1e-4 * direction) - shard.values(x - 1e-4 * direction)) / 2e-4
    written_out = shard.jacobian(shard.linearize(shard.stated, x, keep=True))
    np.testing.assert_allclose(written_out.times(direction), slopes, rtol=1e-7, atol=1e-9)
    for i, weights in enumerate(np.eye(40)):
        _, norms2, _, gradient = shard.linearize(shard.stated, x, weights)
        assert gradient @ direction == pytest.approx(slopes[i], rel=1e-7, abs=1e-9)
        assert gradient @ gradient == pytest.approx(norms2[i], rel=1e-12)


K = np.arange(200)


@pytest.mark.parametrize(
    ("step", "gammas"),
    [
        ({"rule": "paper", "alpha": 0.25, "offset": 3}, np.full(200, 200**0.5 * 4 + 3)),
        ({"rule": "geometric", "gamma": 30, "decay": 0.5}, 30 * 2.0 ** (K // 40)),
        ({"rule": "geometric", "gamma": 30, "decay": 0.9, "period": 7}, 30 / 0.9 ** (K // 7)),
        ({"rule": "inverse-sqrt", "gamma": 10}, 10 * np.sqrt(K + 1)),
    ],
)
def test_step_rules(step, gammas):
    compare_with_reference("phase-retrieval", gammas, step=step)


def test_the_theorems_safeguard_sets_threshold_and_step():
    threshold, eta = 3 * 200**0.25 / 2, 1 + 2 / (200**0.25 - 2)
    result = compare_with_reference(
        "phase-retrieval",
        np.full(200, (200 / eta) ** 0.5 * 5),
        {"threshold": threshold},
        step={"rule": "paper", "alpha": 0.2},
        safeguard={"kind": "skip", "r": 2, "exponent": 0.25, "workers": 3},
        delay={"kind": "poisson", "mean": 5},
    )
    assert result.summary.threshold == pytest.approx(threshold)
    assert solve(safeguard__kind="skip").summary.threshold == pytest.approx(0.1 * 200**0.5)


def test_the_papers_kernel_for_phase_retrieval():
    spec = make_spec(kernel__kind="polynomial")
    longest = np.max(np.sum(load_shard(spec).dataset.arrays["A"] ** 2, axis=1))
    given = solve(kernel={"kind": "polynomial", "coefficients": [3.5, 10 / 3 * longest]})
    np.testing.assert_allclose(finish(begin(spec)).solution, given.solution, rtol=1e-12)


LONG = {"stop__iterations": 40_000, "algorithm__momentum": 0.3, "step__gamma": 500}
VARIANTS = {
    **{name: {"delay__kind": name, **options, **LONG} for name, options in DELAYS.items()},
    "restart": {"delay": {"kind": "workers", "count": 9}, "safeguard": {"kind": "restart", "threshold": 6}, **LONG},
    "synchronous": {"delay": {"kind": "workers", "count": 3, "synchronous": True}, **LONG},
    "batches": {"algorithm__batch": 7, "algorithm__sampling": "shuffle", "kernel__kind": "polynomial", **LONG},
    "auto": {
        "step": {},
        "stop": {},
        "data__noise": 2,
        "problem__loss": "absolute",
        "data__condition": 30,
        "delay": {"kind": "workers", "count": 4},
    },
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_bits_do_not_depend_on_recording(variant):
    first, second = (solve(record__every=every, **VARIANTS[variant]) for every in (7, 20_000))
    np.testing.assert_array_equal(first.solution, second.solution)
    np.testing.assert_equal(*(vars(result.summary) | {"seconds": 0} for result in (first, second)))


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_run_resumed_again_and_again_ends_on_the_same_bits(variant, tmp_path):
    spec = make_spec(record__schedule=True, record__every=1000, **VARIANTS[variant])
    run, resumes = begin(spec), 0
    while run.status == "running":
        for _ in range(1 + resumes):
            if run.status == "running":
                run.pace = 777
                run.advance()
        if run.status == "running":
            if resumes % 2:
                run.end("interrupted")
            (tmp_path / "run.h5").write_bytes(hdf5.encode(result_so_far(run)))
            run, resumes = begin(spec, resumed=hdf5.read(tmp_path / "run.h5")), resumes + 1
    assert resumes > 5
    assert_same_run(result_so_far(run), finish(begin(spec)))


@pytest.mark.parametrize(("key", "column"), [("objective", "objective"), ("distance", "distance")])
def test_a_target_stops_the_run_at_the_first_row_that_meets_it(key, column):
    settings = {"stop__iterations": 2000, "delay": {"kind": "poisson", "mean": 3}, "safeguard__kind": "skip"}
    settings |= {"safeguard__threshold": 4, "start": {"kind": "near-truth", "noise": 0.3}}
    history = solve(**settings).history
    target = history[column][5]
    row = np.argmax(history[column] <= target)
    stopped = solve(**settings, **{f"stop__{key}": target})
    assert (stopped.summary.status, stopped.summary.iterations) == ("converged", 40 * row)
    direct = solve(**settings | {"stop__iterations": int(40 * row)})
    for path in ("solution", "history/objective", "delays/count"):
        np.testing.assert_array_equal(stopped.arrays[path], direct.arrays[path])
    assert stopped.summary.skipped == direct.summary.skipped > 0


@pytest.mark.parametrize("method", ["dsgd", "dspl"])
@pytest.mark.parametrize("delay", DELAYS)
def test_fused_steps_on_a_padded_copy_change_no_bit(delay, method, monkeypatch):
    settings = {"delay__kind": delay, **DELAYS[delay], "algorithm__method": method, "data__dimension": 53}
    settings |= {"regularizer": {"kind": "ball", "radius": 1.0}, "step__gamma": 900, "stop__iterations": 3000}
    fused = solve(**settings)
    monkeypatch.setattr(simulate, "CACHED_BYTES", 0)
    monkeypatch.setattr(matrices, "CACHED_BYTES", 0)
    assert_same_run(solve(**settings), fused)


@pytest.mark.parametrize(
    "settings",
    [{"stop__epochs": 21}, {"step": {}, "stop": {}}, {"algorithm__local_steps": 2, "stop__epochs": 21}],
    ids=str,
)
def test_objectives_that_are_filled_in_later_are_the_same(settings, monkeypatch):
    spec = make_spec(**settings)
    at_once = finish(begin(spec))
    monkeypatch.setattr(backlog, "LEAST_ENTRIES", 0)
    run = begin(spec)
    while run.status == "running" and run.backlog.waiting < 2:
        run.advance()
    assert run.backlog.waiting == 2 and np.isfinite(summary_of(run, run.heading).objective)
    assert_same_run(finish(begin(spec, resumed=result_so_far(run))), at_once)
    assert_same_run(finish(begin(spec)), at_once)


def test_divergence_is_found_although_objectives_wait(monkeypatch):
    settings = {"algorithm__method": "dsgd", "step__gamma": 4, "stop__iterations": 10**6, "record__every": 3}
    at_once = solve(**settings)
    monkeypatch.setattr(backlog, "LEAST_ENTRIES", 0)
    late, rows = solve(**settings), len(at_once.history["objective"])
    assert late.summary.status == at_once.summary.status == "diverged" and len(late.history["objective"]) < rows + 8
    np.testing.assert_array_equal(late.history["objective"][:rows], at_once.history["objective"])


def test_truth_ratio_time_and_last_row():
    result = solve(stop={"truth_ratio": 1.5}, start={"kind": "near-truth", "noise": 1})
    assert result.history["objective"][-1] <= 1.5 * result.summary.truth_objective < result.history["objective"][-2]
    timed = solve(stop={"iterations": 10**10, "seconds": 0.05}, record__every=10**6).summary
    assert timed.status == "budget" and 0 < timed.iterations < 10**10
    assert solve(stop={"epochs": 2.1}).history["iteration"].tolist() == [0, 40, 80, 84]


@pytest.mark.parametrize("every", [1, 40, 10**6])
def test_divergence_stops_the_run_and_keeps_the_history(every):
    result = solve(algorithm__method="dsgd", step__gamma=0.1, stop__iterations=10**6, record__every=every)
    assert result.summary.status == "diverged" and result.summary.iterations < 10**5
    assert np.isfinite(result.history["objective"][:-1]).all() and result.history["iteration"][0] == 0


def test_a_start_outside_the_constraint_does_not_meet_a_target():
    truth = solve().arrays["truth"]
    np.save("x.npy", truth)
    ball = {"kind": "ball", "radius": 0.5}
    result = solve(start={"kind": "file", "file": "x.npy"}, regularizer=ball, stop__distance=0.01)
    assert result.summary.status == "budget" and np.linalg.norm(result.solution) <= 0.5 + 1e-15


@pytest.mark.parametrize("is_complex", [False, True])
def test_sparse_and_single_precision_rows_give_the_dense_result(is_complex):
    rng = np.random.default_rng(1)
    A = sparse.random_array((40, 6), density=0.4, rng=rng, dtype=np.complex64 if is_complex else np.float32).toarray()
    A[3] = 0
    settings = {"delay": {"kind": "constant", "value": 2}, **saved(b=rng.random(40))}
    base = SMALL | {"data": DEFAULTS["data"]}
    expected = solve(base, **settings, **saved(A=A.astype(complex if is_complex else float))).solution
    sparse.save_npz("S.npz", sparse.csr_array(A.astype(complex if is_complex else float)))
    np.testing.assert_allclose(solve(base, data__A="S.npz", **settings).solution, expected, rtol=1e-10)
    spec = make_spec(base, **settings, **saved(A=A))
    np.testing.assert_allclose(finish(begin(spec)).solution, expected, rtol=1e-10)
    shard = load_shard(spec)
    mapped = shard.dataset.arrays["A"]
    assert isinstance(mapped, np.memmap) and mapped.dtype == A.dtype and np.shares_memory(shard.inner.A.values, mapped)


def test_a_rerun_with_another_mean_delay_gets_its_own_cap():
    resolved = solve(delay={"kind": "poisson", "mean": 2}).spec
    assert finish(begin(parse(resolved).spec({"delay.mean": 30}))).summary.delay_max > 30


def test_an_interrupt_just_after_a_new_start_leaves_the_history_true():
    spec = make_spec(step={}, stop={}, data__noise=2)
    run = begin(spec)
    while run.policy.starts == 1:
        run.advance()
    run.end("interrupted")
    assert_same_run(finish(begin(spec, resumed=result_so_far(run))), finish(begin(spec)))
