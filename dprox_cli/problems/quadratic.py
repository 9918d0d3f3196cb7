"""Problems in which c_i + b_i is a quadratic form in x. They share a spectral start."""

from abc import abstractmethod
from typing import Any

import numpy as np

from ..arrays import Floats, typical
from ..engine.inner import InnerMap
from .base import Problem
from .eigen import leading_eigenvectors
from .shard import Shard, Shards, gathered, total


class Quadratic(Problem):
    gradient_factor = 1.0  # norm(grad c_i(x)) <= gradient_factor energy_i norm(x)

    @abstractmethod
    def energies(self, inner: Any) -> Floats:
        """The size of each sample's quadratic form."""

    def as_quadratic(self, inner: Any) -> InnerMap:
        """The inner map in the form that is quadratic, if it has others."""
        return inner

    def spectral_weights(self, relative: Floats) -> Floats:
        """Bounded weights, from b over its typical size at equal energies. Far outliers count for nothing."""
        return np.where(np.abs(relative) < 20, np.clip(relative, -4, 4), 0.0)

    def as_columns(self, x: Floats) -> Floats:
        """x as a real matrix with `rank` columns, on each of which the quadratic forms act alike."""
        return x.reshape(-1, self.rank)

    def from_columns(self, columns: Floats) -> Floats:
        return columns.ravel()

    def start(self, shards: Shards, rng: np.random.Generator) -> Floats:
        """The leading eigenvectors of sum_i w_i Hessian(c_i). Each c_i is quadratic, so its gradient applies that."""
        b, energies = gathered(shards, _b_and_energies)
        shards.each(_keep_spectral_weights, typical(b[energies > 0] / energies[energies > 0]))
        # With complex unknowns every eigenvalue is double.
        copies = 2 if self.is_complex and self.rank > 1 else 1
        vectors = self.leading(shards, rng, copies * self.rank)
        vectors = vectors[:, ::copies] if vectors.shape[1] == copies * self.rank else vectors
        return matched_to_data(self.from_columns(vectors), shards)

    def leading(self, shards: Shards, rng: np.random.Generator, count: int) -> Floats:
        """Eigenvectors, for the w that the shards keep as "spectral weights"."""

        def apply(block: Floats) -> Floats:
            return self.as_columns(total(shards, _weighted_gradient, self.from_columns(block)))

        # The more samples, the more the leading eigenvalues stand out.
        depth = int(np.clip(56 * self.freedom / self.samples, 7, 24))
        return leading_eigenvectors(apply, self.as_columns(rng.standard_normal(self.size)), depth, count)[1]

    def another_start(
        self, shards: Shards, rng: np.random.Generator, number: int, first: Floats, best: Floats | None
    ) -> Floats:
        """A random direction. Every other one leans halfway to the first start, to keep what that knew."""
        x = self.random_direction(rng)
        if number % 2:
            x += first * (np.linalg.norm(x) / (np.linalg.norm(first) or 1.0))
        return matched_to_data(x, shards)

    def growth(self, shards: Shards) -> float:
        return self.gradient_factor * max(shards.each(_largest_energy))

    def sample_curvatures(self, shards: Shards) -> tuple[float, float] | None:
        energies = gathered(shards, _b_and_energies)[1]
        return self.growth(shards), self.gradient_factor * float(np.sqrt(np.mean(energies**2)))

    def gram_norm(self, shards: Shards, name: str) -> float:
        """norm(A'A) / m for one of the matrices."""
        segment = dict(self.segments)[name]
        block = np.random.default_rng(0).standard_normal((segment.stop - segment.start, 1))
        values, _ = leading_eigenvectors(lambda v: total(shards, _gram_times, name, v), block, 40, 1)
        return float(values[0]) / self.samples


def matched_to_data(x: Floats, shards: Shards) -> Floats:
    """x, scaled so that its predictions are as large as the measurements."""
    b, energies = gathered(shards, _b_and_energies)
    if not b.any():
        return 0 * x
    x = x / np.linalg.norm(x)
    # A prediction is read as c + b, which loses it unless it is about as large as b.
    x *= np.sqrt(typical(b) / typical(energies) * len(x))
    return x * np.sqrt(typical(b) / typical((gathered(shards, _values, x)[0] + b)[b != 0]))


def _quadratic(shard: Shard) -> InnerMap:
    assert isinstance(shard.problem, Quadratic)
    return shard.problem.as_quadratic(shard.inner)


def _energies(shard: Shard) -> Floats:
    assert isinstance(shard.problem, Quadratic)
    return shard.problem.energies(shard.inner)


def _b_and_energies(shard: Shard) -> tuple[Floats, Floats]:
    return shard.dataset.arrays["b"], _energies(shard)


def _largest_energy(shard: Shard) -> float:
    return float(_energies(shard).max())


def _values(shard: Shard, x: Floats) -> tuple[Floats]:
    return (shard.linearize(_quadratic(shard), x).values,)


def _keep_spectral_weights(shard: Shard, typical_size: float) -> None:
    assert isinstance(shard.problem, Quadratic)
    b, energies = _b_and_energies(shard)
    per_energy = np.divide(1, energies, out=np.zeros_like(b), where=energies > 0)
    weights = shard.problem.spectral_weights(b * per_energy / typical_size) * per_energy
    shard.kept["spectral weights"] = weights * shard.weights if len(shard.weights) else weights


def _weighted_gradient(shard: Shard, x: Floats) -> Floats:
    return shard.linearize(_quadratic(shard), x, shard.kept["spectral weights"]).gradient


def _gram_times(shard: Shard, name: str, block: Floats) -> Floats:
    matrix = shard.dataset.arrays[name]
    is_pairs = len(block) > matrix.shape[1]
    product = matrix @ (block.ravel().view(complex) if is_pairs else block.ravel())
    image = (
        (product * shard.weights[:: shard.problem.samples_in_a_row] if len(shard.weights) else product).conj() @ matrix
    ).conj()
    return (np.array(image, complex).view(float) if is_pairs else image.real)[:, None]
