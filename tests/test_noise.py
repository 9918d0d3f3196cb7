"""Noisy measurements, against least squares that starts at the truth."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from dprox_cli import solve
from dprox_cli.adapter.problems import load_shard
from dprox_cli.problems.shard import View
from tests.support import make_spec

NOISES = {
    "poisson": lambda rng, b: rng.poisson(b).astype(float),
    "read": lambda rng, b: b + 15 * rng.standard_normal(len(b)),
    "mixed": lambda rng, b: rng.poisson(b) + 8 * rng.standard_normal(len(b)),
    "gain": lambda rng, b: b * (1 + 0.1 * rng.standard_normal(len(b))),
}


def measured(seed, noise=None, rows=480, size=40, is_real=False):
    """A, b and the signal, with 100 counts on average."""
    rng = np.random.default_rng(seed)
    A, x = (rng.standard_normal((*shape, 2)) @ [1, 1j] for shape in ((rows, size), (size,)))
    A = A.real.copy() if is_real else A
    x *= 10 / np.sqrt(np.mean(np.abs(A @ x) ** 2))
    b = np.abs(A @ x) ** 2
    return A, NOISES[noise](rng, b) if noise else b, x


def error(x, truth):
    return np.linalg.norm(x * np.sign(np.vdot(x, truth)) - truth) / np.linalg.norm(truth)


def fitted(A, b, start, power, **options):
    def residuals(x):
        return np.abs(A @ x.view(complex)) ** power - (b if power == 2 else np.sqrt(b.clip(min=0)))

    def jacobian(x):
        y = A @ x.view(complex)
        return ((power * np.abs(y) ** (power - 2) * y)[:, None] * A.conj()).view(float)

    return least_squares(residuals, start.view(float), jacobian, **options).x.view(complex)


def default(A, b, problem=(), **arrays):
    return solve({"problem": dict(problem)}, A=A, b=b, **arrays)


@pytest.mark.parametrize("noise", NOISES)
def test_the_default_is_as_accurate_as_the_better_least_squares_and_ignores_outliers(noise):
    errors = []
    for seed in range(5):
        A, b, x = measured(seed, noise)
        hot, zeroed = b.copy(), b.copy()
        hot[:24], zeroed[:24] = 10 * b.max(), 0
        results = [default(A, readings) for readings in (b, hot, zeroed)]
        assert [(result.status, result.summary.starts) for result in results] == [("converged", 1)] * 3
        estimates = [result.solution for result in results] + [fitted(A, b, x, power) for power in (1, 2)]
        errors.append([error(estimate, x) for estimate in estimates])
    ours, with_hot, with_zeroed, *plain = np.mean(errors, axis=0)
    assert ours <= 1.1 * min(plain)
    assert max(with_hot, with_zeroed) <= 1.4 * ours


def test_the_summary_gives_the_noise():
    A, b, _ = measured(0, "read")
    assert default(A, b).summary.noise == pytest.approx(15, rel=0.2)


@pytest.mark.parametrize(("compare", "power"), [("amplitude", 1), ("intensity", 2)])
def test_a_named_loss_gives_its_own_minimizer(compare, power):
    A, b, x = measured(0, "poisson")
    result = default(A, b, {"loss": "squared", "compare": compare})
    assert error(result.solution, fitted(A, b, x, power, xtol=1e-14, ftol=1e-14, gtol=1e-14)) < 1e-6


@pytest.mark.parametrize(
    "problem", [{"loss": "squared"}, {"kind": "linear", "loss": "quantile", "quantile": 0.3}], ids=str
)
def test_whole_weights_are_repeated_rows_and_zero_masks(problem):
    A, b, _ = measured(0, "poisson", is_real=True)
    problem = problem if "kind" in problem else problem | {"complex": True}
    weights = np.random.default_rng(0).integers(4, size=len(b))
    weighted = default(A, np.where(weights, b, np.nan), problem, weights=weights)
    repeated = default(A.repeat(weights, axis=0), b.repeat(weights), problem)
    assert weighted.status == repeated.status == "converged"
    assert weighted.summary.objective == pytest.approx(repeated.summary.objective, rel=1e-7)
    assert weighted.summary.left_out == np.count_nonzero(weights == 0)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("noise", [None, "poisson"])
def test_real_patterns_need_the_key_for_a_complex_signal(noise, seed):
    A, b, x = measured(seed, noise, is_real=True)
    A = A if seed % 2 else (A > 0).astype(float)  # a micromirror is on or off
    b = np.abs(A @ x) ** 2 if not noise else np.random.default_rng(0).poisson(10 * np.abs(A @ x) ** 2) / 10
    without = default(A, b)
    assert without.status == "unconfirmed"
    assert "problem.complex" in without.summary.message
    found = default(A, b, {"complex": True}).solution
    assert min(error(found, x), error(found.conj(), x)) < (0.1 if noise else 1e-7)


@pytest.mark.parametrize("noise", [None, "poisson"])
def test_amplitudes_need_their_key(noise):
    A, b, x = measured(0, noise)
    without = default(A, np.sqrt(b))
    assert without.status == "unconfirmed"
    assert "data.amplitudes" in without.summary.message
    result = solve({"problem": {}, "data": {"amplitudes": True}}, A=A, b=np.sqrt(b))
    assert error(result.solution, x) < (0.04 if noise else 1e-8)


@pytest.mark.parametrize("noise", [0, 0.02])
def test_complex_blind_deconvolution(noise):
    rng = np.random.default_rng(0)
    U, V, x, y = (rng.standard_normal((*shape, 2)) @ [1, 1j] for shape in ((200, 10), (200, 12), (10,), (12,)))
    b = (U @ x) * (V @ y)
    b += noise * b.std() * rng.standard_normal((200, 2)) @ [1, 1j]
    b[:10] = 0
    result = solve({"problem": {"kind": "blind-deconvolution"}}, U=U, V=V, b=b)
    assert (result.status, result.summary.starts) == ("converged", 1)
    product = np.outer(*np.split(result.solution, [10]))
    assert np.linalg.norm(product - np.outer(x, y)) <= (noise + 1e-8) * np.linalg.norm(product)


@pytest.mark.parametrize("data", [{}, {"complex": True}], ids=str)
@pytest.mark.parametrize("offset", [0.0, 0.7])
def test_another_comparison_follows_from_the_intensities(data, offset):
    shard = load_shard(make_spec(**{f"data__{key}": value for key, value in data.items()}))
    x, view = np.random.default_rng(0).standard_normal(shard.problem.size), View(offset)
    for derived, direct in zip(shard.at(x, view), shard.linearize(shard.seen(view), x, keep=True), strict=True):
        np.testing.assert_allclose(derived, direct, rtol=1e-12)
