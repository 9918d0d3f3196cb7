"""Default phase retrieval against least squares by L-BFGS, and against Polyak steps. Nobody is given the truth."""

import time
from functools import partial

import numpy as np
from scipy.optimize import minimize

from dprox_cli import solve
from tests.test_noise import NOISES, error, measured

from .measure import side_by_side, table, timed

SIZES = [(1600, 200), (8000, 1000), (16000, 2000)]


def spectral_start(A, b, steps):
    weights, x = 1 - 1 / np.maximum(b / b.mean(), 0.2), np.random.default_rng(0).standard_normal(A.shape[1]) + 0j
    basis, images = [x / np.linalg.norm(x)], []
    for _ in range(steps):  # Lanczos
        images.append(((weights * (A @ basis[-1])).conj() @ A).conj())
        x = images[-1] - np.array(basis).T @ (np.array(basis).conj() @ images[-1])
        basis.append(x / np.linalg.norm(x))
    basis = np.array(basis[:-1])
    x = np.linalg.eigh(basis.conj() @ np.array(images).T)[1][:, -1] @ basis
    return x * np.sqrt(b.mean() / np.mean(np.abs(A @ x) ** 2))


def lbfgs(A, b, power, tolerance=1e-10, steps=8):
    target = b if power == 2 else np.sqrt(b.clip(min=0))

    def loss(x):
        y = A @ x.view(complex)
        residuals = np.abs(y) ** power - target
        gradient = ((power * residuals * np.abs(y) ** (power - 2) * y).conj() @ A).conj()
        return residuals @ residuals / 2, gradient.view(float)

    start = spectral_start(A, b, steps).view(float)
    return minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": tolerance, "gtol": 0}).x.view(complex)


def after_a_rest(work):
    """BLAS threads spin for a while after a peer's last call, on a core that the next contender wants."""
    time.sleep(0.15)
    return timed(work)


def ours(A, b):
    result = solve({"problem": {}}, A=A, b=b)
    assert result.status == "converged", result.summary
    return result.solution


def noisy_race(size, noise):
    A, b, x = measured(1, noise, *size)
    best, power = min((error(lbfgs(A, b, power), x), power) for power in (1, 2))
    tolerance = next(t for t in 10 ** -np.arange(1, 11, 0.5) if error(lbfgs(A, b, power, t), x) <= 1.01 * best)
    contenders = {"ours": partial(ours, A, b), "theirs": partial(lbfgs, A, b, power, tolerance)}
    times = side_by_side({name: partial(after_a_rest, work) for name, work in contenders.items()}, 4)
    own, is_bad = error(ours(A, b), x), np.arange(len(b)) < len(b) // 20
    spoiled = max(error(ours(A, np.where(is_bad, value, b)), x) for value in (0, 10 * b.max()))
    return "{} x {}".format(*size), noise, own / best, spoiled / own, times["ours"], times["theirs"] / times["ours"]


def polyak(A, b, truth, tolerance=1e-9):
    """Told the optimum and when to stop, and starting 0.6 away from the unit truth for free."""
    optimum, x = np.abs((A @ truth) ** 2 - b).mean(), np.random.default_rng(0).standard_normal(len(truth))
    x = truth + 0.6 * x / np.linalg.norm(x)
    while np.linalg.norm(x - truth) > tolerance:
        products = A @ x
        residuals = products * products - b
        gradient = (np.sign(residuals) * products) @ A * (2 / len(b))
        x -= (np.abs(residuals).mean() - optimum) / (gradient @ gradient) * gradient


def exact_race(size, kind):
    rng = np.random.default_rng(1)
    A, x, bad = rng.standard_normal(size), rng.standard_normal(size[1]), size[0] // 5
    x /= np.linalg.norm(x)
    b = (A @ x) ** 2
    b[:bad] = 0 if kind == "zeroed" else np.roll(b[:bad], 1)
    assert error(ours(A, b), x) <= 1e-9
    times = side_by_side(
        {"ours": partial(after_a_rest, partial(ours, A, b)), "theirs": partial(after_a_rest, partial(polyak, A, b, x))},
        4,
    )
    return "{} x {}".format(*size), kind, times["ours"], times["theirs"] / times["ours"]


def main():
    headers = ["complex", "noise", "error over least squares'", "with 5% outliers, over without", "seconds", "speed-up"]
    cases = [(size, noise) for size in SIZES for noise in NOISES if size != SIZES[-1] or noise == "poisson"]
    table(headers, (noisy_race(*case) for case in cases))
    cases = [(size, kind) for size in [(1600, 200), (9000, 1100), (16000, 2000)] for kind in ("zeroed", "swapped")]
    table(["real", "20% are", "seconds", "speed-up over Polyak"], (exact_race(*case) for case in cases))
