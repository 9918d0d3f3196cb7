from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..data.generators import Source, product
from ..engine.jit import Floats
from ..engine.matrices import as_matrix
from ..engine.problems import Problem
from ..engine.problems.phase_retrieval import PhaseRetrieval
from ..engine.problems.sum_of_squares import SumOfSquares
from ..errors import InputError
from ..limits import require_memory
from .base import Model, distances_up_to_phase, product_distances


class PhaseRetrievalModel(Model):
    """Real, complex and rank-r. A complex x is stored as (real, imaginary) pairs."""

    growth = 2.0

    def __init__(self, options: Any, dataset: Dataset) -> None:
        columns, self.rank = dataset.arrays["A"].shape[1], options.rank
        if self.rank > columns:
            raise InputError(f"problem.rank is {self.rank}, more than the {columns} columns of A.")
        self.parts = 1 + np.iscomplexobj(dataset.arrays["A"])
        self.is_complex = self.parts == 2 and not options.real
        super().__init__(options, dataset, (columns, self.rank) if self.rank > 1 else (columns,))
        self.freedom -= self.rank**2 if self.is_complex else self.rank * (self.rank - 1) // 2
        self.length = self.size // self.rank
        self.segments = [("A", slice(first, first + self.length)) for first in range(0, self.size, self.length)]

    @classmethod
    def generate(cls, options: Any, source: Source) -> Dataset:
        columns, rank = source.dimensions[0], getattr(options, "rank", 1)
        truth = source.signal(columns, *[rank] * (rank > 1), real=getattr(options, "real", False))

        def draw(rng: np.random.Generator, rows: slice) -> dict[str, Any]:
            matrix = source.matrix(rng, rows, columns)
            return {
                "A": matrix,
                "b": (np.abs(product(matrix, truth.reshape(columns, rank))) ** 2).sum(axis=1),
            }

        return source.dataset(truth, draw, squared=True)

    def matrices(self, dataset: Dataset) -> dict[str, Any]:
        """A complex row becomes the two real rows that give the real and imaginary parts of a.x."""
        matrix = dataset.arrays["A"]
        if self.parts == 1:
            return {"A": matrix}
        pairs = [[matrix.real, -matrix.imag], [matrix.imag, matrix.real]]
        width = 1 + self.is_complex
        if isinstance(matrix, np.ndarray):
            require_memory(matrix.nbytes * width, "data.A, written as a real matrix,")
            real = np.empty((len(matrix), 2, matrix.shape[1], width), matrix.real.dtype)
            for row, column in np.ndindex(2, width):
                real[:, row, :, column] = pairs[row][column]
            return {"A": real.reshape(2 * len(matrix), -1)}
        from scipy.sparse import csr_array, kron

        units = np.eye(2 * width, dtype=matrix.real.dtype).reshape(2, width, 2, width)
        return {"A": csr_array(sum(kron(pairs[r][c], units[r, c], "csr") for r, c in np.ndindex(2, width)))}

    def compile(self, matrices: dict[str, Any], dataset: Dataset) -> Problem:
        matrix, b = matrices["A"], dataset.arrays["b"]
        if self.parts == self.rank == 1:
            return PhaseRetrieval(as_matrix(matrix), b)
        overlaps = np.zeros(0)
        if self.parts == 2:
            first, second = matrix[::2], matrix[1::2]
            dense = isinstance(matrix, np.ndarray)
            overlaps = np.einsum("ij,ij->i", first, second, dtype=float) if dense else (first * second).sum(axis=1)
        return SumOfSquares(as_matrix(matrix), b, overlaps.astype(float), self.parts, self.rank, self.length)

    def energies(self, problem: Any) -> Floats:
        return problem.A.norms2.reshape(-1, self.parts).sum(axis=1) / (1 + self.is_complex)

    def spectral_weights(self, relative: Floats) -> Floats:
        # An exact zero is far more often a failed reading than a true one.
        weights = 1 - 1 / np.maximum(relative / (2.2 if self.rank * self.parts == 1 else 1.3), 0.2)
        return np.where(relative == 0, 0.0, weights)

    def curvature(self, gram_norms: dict[str, float]) -> float:
        return 2 * gram_norms["A"]

    def diagnoses(self, samples: int) -> list[str]:
        needed = 2 * self.freedom - 1 - self.is_complex
        if self.freedom <= samples < needed and self.rank == 1:
            return [f"Too few measurements: with {samples} distinct ones, under {needed}, other signals can fit too."]
        return super().diagnoses(samples)

    def as_columns(self, x: Floats) -> Floats:
        return x.reshape(self.rank, -1).T

    def from_columns(self, columns: Floats) -> Floats:
        return columns.T.ravel()

    def solution(self, x: Floats) -> NDArray[Any]:
        return self._factors(x[None])[0].reshape(self.shape)

    def flat(self, solution: NDArray[Any], key: str) -> Floats:
        return super().flat(solution, key).reshape(self.shape[0], self.rank, -1).swapaxes(0, 1).ravel()

    def distances(self, iterates: Floats, truth: Floats) -> Floats:
        factors, true = self._factors(iterates), self._factors(truth[None])[0]
        if self.rank == 1:
            return distances_up_to_phase(factors[:, :, 0], true[:, 0])
        return product_distances(factors, factors, true, true)

    def _factors(self, iterates: Floats) -> NDArray[Any]:
        values = iterates.view(complex) if self.is_complex else iterates
        return values.reshape(len(iterates), self.rank, self.shape[0]).mT
