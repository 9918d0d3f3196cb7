from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data import user
from ..data.dataset import Dataset, Part
from ..data.generators import Source
from ..engine.jit import Floats
from ..engine.problems import Problem
from ..engine.problems.matrix_completion import MatrixCompletion
from ..errors import InputError
from ..limits import require_memory
from ..spec.inputs import Files
from .base import Model, product_distances

WEAK = 5  # times below the strongest component


class MatrixCompletionModel(Model):
    """The dataset holds the observed `entries` (j, l), their values `b`, and the `degrees` of L's and R's rows."""

    growth = 1.0

    def __init__(self, options: Any, dataset: Dataset) -> None:
        self.rank, self.matrix_shape, self.degrees = options.rank, dataset.shape, dataset.arrays["degrees"]
        _check_rank(self.rank, dataset.shape)
        super().__init__(options, dataset, (sum(dataset.shape), self.rank))
        self.freedom, self.blocks = self.size - self.rank**2, (dataset.shape[0], dataset.shape[1])

    @classmethod
    def generate(cls, options: Any, source: Source) -> Dataset:
        shape, rank = (source.dimensions[0], source.dimensions[-1]), options.rank
        _check_rank(rank, shape)
        if not source.samples <= shape[0] * shape[1] < 2**62:
            raise InputError(f"data.samples cannot be {source.samples} entries of a {user.shape_text(shape)} matrix.")
        # Scaled so that the entries of L R' have size 1, like the measurements of the other problems.
        left, right = (source.signal(length, rank) for length in shape)
        if source.options.normalize:
            left, right = (factor * (len(factor) * rank**0.5) ** 0.5 for factor in (left, right))
        left *= np.linspace(1, 1 / getattr(source.options, "condition", 1), rank)
        chosen = np.sort(source.rng.choice(shape[0] * shape[1], source.samples, replace=False))
        entries = np.column_stack(np.divmod(chosen, shape[1]))

        def draw(rng: np.random.Generator, rows: slice) -> dict[str, Any]:
            return {"b": np.einsum("ik,ik->i", left[entries[rows, 0]], right[entries[rows, 1]])}

        return _with_entries(source.dataset(np.vstack([left, right]), draw), entries, shape)

    @classmethod
    def read(cls, options: Any, data: Files, part: Part) -> Dataset:
        assert data.M
        matrix = user.read(data.M, "data.M", allow_missing=True)
        if matrix.ndim != 2 or np.iscomplexobj(matrix):
            raise InputError(f"data.M: {data.M.file} must hold a real matrix.")
        if isinstance(matrix, np.ndarray):
            entries = np.argwhere(~np.isnan(matrix))
            values = matrix[entries[:, 0], entries[:, 1]]
        else:
            stored = matrix.tocoo()
            observed = ~np.isnan(stored.data)
            entries, values = np.column_stack(stored.coords)[observed], stored.data[observed]
        if not len(values):
            raise InputError(f"data.M: {data.M.file} has no observed entries.")
        rows = part.rows(len(values))
        dataset = Dataset({"b": np.array(values[rows], float)}, len(values), rows, user.read_truth(data))
        return _with_entries(dataset, entries, matrix.shape)

    def compile(self, matrices: dict[str, Any], dataset: Dataset) -> Problem:
        offsets = (dataset.arrays["entries"] + [0, self.matrix_shape[0]]) * self.rank
        return MatrixCompletion(np.ascontiguousarray(offsets, np.int64), dataset.arrays["b"], self.rank)

    def energies(self, problem: Any) -> Floats:
        return np.ones(len(problem.b))

    def reweighed(self, x: Floats, turn: int) -> Floats | None:
        """Steps hardly move weak components. With one factor long and orthogonal, the other moves freely."""
        (left, inner_left), (right, inner_right) = map(
            np.linalg.qr, np.split(x.reshape(self.shape), self.matrix_shape[:1])
        )
        u, values, v = np.linalg.svd(inner_left @ inner_right.T)
        if not 0 < WEAK * values[-1] < values[0] and turn:
            return None
        long = np.full(self.rank, 10 * np.sqrt(values[0]))
        sizes = np.sqrt(values) if not turn else long if turn % 2 else values / long
        return np.vstack([left @ u * sizes, right @ v.T * (values / np.where(sizes, sizes, 1))]).ravel()

    def curvature(self, gram_norms: dict[str, float]) -> float:
        return float(self.degrees.max()) / self.samples

    def diagnoses(self, samples: int) -> list[str]:
        starved, rows = np.flatnonzero(self.degrees < self.rank), self.matrix_shape[0]
        if len(starved):
            places = [f"row {k}" if k < rows else f"column {k - rows}" for k in starved[:5]]
            listed = ", ".join(places) + f" and {len(starved) - 5} more" * (len(starved) > 5)
            return [f"Too few measurements: M has fewer entries than the rank in {listed} (counting from 0)."]
        return super().diagnoses(self.samples)

    def flat(self, solution: NDArray[Any], key: str) -> Floats:
        """Takes L above R, or their product."""
        if solution.shape == self.matrix_shape and not np.iscomplexobj(solution):
            left, values, right = np.linalg.svd(solution, full_matrices=False)
            if values[self.rank :].max(initial=0) > 1e-5 * values[0]:
                raise InputError(f"{key} has a rank above problem.rank, {self.rank}.")
            solution = np.vstack([left, right.T])[:, : self.rank] * np.sqrt(values[: self.rank])
        return super().flat(solution, key)

    def distances(self, iterates: Floats, truth: Floats) -> Floats:
        split = self.matrix_shape[:1]
        factors = np.split(iterates.reshape(-1, *self.shape), split, axis=1)
        return product_distances(*factors, *np.split(truth.reshape(self.shape), split))


def _check_rank(rank: int, shape: tuple[int, ...]) -> None:
    if rank > min(shape):
        raise InputError(f"problem.rank is {rank}, more than a {user.shape_text(shape)} matrix can have.")
    require_memory(64 * rank * sum(shape), "the factors L and R")


def _with_entries(dataset: Dataset, entries: NDArray[Any], shape: tuple[int, ...]) -> Dataset:
    require_memory(64 * sum(shape), "the factors L and R")
    degrees = np.concatenate([np.bincount(entries[:, axis], minlength=shape[axis]) for axis in (0, 1)])
    arrays = dataset.arrays | {"entries": entries[dataset.rows].copy(), "degrees": degrees}
    return replace(dataset, arrays=arrays, shape=shape)
