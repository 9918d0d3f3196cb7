"""Default settings against full-batch Polyak subgradient steps that are told the optimal value."""

import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from dprox_cli.adapter.problems import load_shard
from dprox_cli.problems.eigen import leading_eigenvectors

from .measure import DEFAULTS, ROOT, solve, spec_of, table

SEEDS = range(1, 21)
KINDS = ["zero", "swap", "huge"]
RATIOS, SHARES = [2, 2.5, 3, 4, 5, 6, 8, 10], [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3]


def gaussian(samples, dimension, share, kind, seed=1):
    data = {"generate": "gaussian", "samples": samples, "dimension": dimension, "corrupted": share, "outliers": kind}
    return {"seed": seed, "data": data}


def polyak(A, b, truth, tolerance, iterations=4000):
    """From the same kind of spectral start. Returns whether it came within `tolerance` of the unit truth."""
    optimum, energies = np.abs((A @ truth) ** 2 - b).mean(), np.einsum("ij,ij->i", A, A)
    relative = b / energies / np.median((b / energies)[b != 0])
    weights = np.where(b == 0, 0, 1 - 1 / np.maximum(relative / 2.2, 0.2)) / energies
    first = np.random.default_rng(0).standard_normal((A.shape[1], 1))
    x = leading_eigenvectors(lambda v: ((weights * (A @ v[:, 0])) @ A)[:, None], first, 14, 1)[1][:, 0]
    x *= np.sqrt(np.median(b[b != 0]) / np.median((A @ x) ** 2))
    for _ in range(iterations):
        if min(np.linalg.norm(x - truth), np.linalg.norm(x + truth)) <= tolerance:
            return True
        products = A @ x
        residuals = products * products - b
        gradient = (np.sign(residuals) * products) @ A * (2 / len(b))
        x -= (np.abs(residuals).mean() - optimum) / (gradient @ gradient) * gradient
    return False


def successes(ratio, share, kind):
    ours = theirs = 0
    for seed in SEEDS:
        spec = spec_of(gaussian(int(100 * ratio), 100, share, kind, seed), DEFAULTS)
        shard = load_shard(spec)
        ours += solve(spec, shard).summary.distance <= 1e-8
        theirs += polyak(*shard.dataset.arrays.values(), shard.dataset.truth, 1e-8)
    return ours, theirs


def scaled_successes(ratio, share, kind, folder):
    """From files with no truth in the spec, with A and x each scaled by a power of ten from -6 to 6."""
    count = 0
    for seed in SEEDS:
        data = load_shard(spec_of(gaussian(100 * ratio, 100, share, kind, seed), DEFAULTS)).dataset
        matrix_scale, signal_scale = 10.0 ** np.random.default_rng(seed).choice([-6, -3, 0, 3, 6], 2)
        np.save(folder / "A.npy", data.arrays["A"] * matrix_scale)
        np.save(folder / "b.npy", data.arrays["b"] * (matrix_scale * signal_scale) ** 2)
        x = solve(spec_of({"data": {name: str(folder / f"{name}.npy") for name in "Ab"}}, DEFAULTS)).solution
        count += min(np.linalg.norm(x / signal_scale - sign * data.truth) for sign in (1, -1)) <= 1e-8
    return count


def draw_map(path):
    from matplotlib.figure import Figure

    counts = np.array([[successes(ratio, share, "swap") for ratio in RATIOS] for share in SHARES])
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    titles = ["dprox, default settings", "Polyak steps, given the optimal value"]
    for k, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        axes.imshow(counts[:, :, k], origin="lower", vmin=0, vmax=len(SEEDS), cmap="cividis", aspect="auto")
        for (row, column), count in np.ndenumerate(counts[:, :, k]):
            axes.text(column, row, count, ha="center", va="center", color="black" if count > 10 else "white")
        axes.set_xticks(range(len(RATIOS)), RATIOS)
        axes.set_yticks(range(len(SHARES)), [f"{share:.0%}" for share in SHARES])
        axes.set(title=titles[k], xlabel="measurements per unknown", ylabel="" if k else "swapped measurements")
    figure.suptitle(f"Seeds recovered to 1e-8, of {len(SEEDS)}, at n = 100")
    figure.savefig(path, dpi=110)


def main():
    cases = [(3, 0, "zero"), *((*pair, kind) for pair, kind in product([(5, 0.1), (8, 0.2)], KINDS))]
    with tempfile.TemporaryDirectory() as folder:
        rows = ([*case, *successes(*case), scaled_successes(*case, Path(folder))] for case in cases)
        table(["m / n", "outliers", "kind", "dprox, of 20", "Polyak", "dprox, rescaled"], rows)
    (ROOT / "build").mkdir(exist_ok=True)
    draw_map(ROOT / "build/recovery.png")
