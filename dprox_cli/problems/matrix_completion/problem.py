import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Flags, Floats, Integers, shape_text
from ...engine.cache import call
from ...engine.groups import linked_groups
from ...engine.inner import InnerMap
from ...engine.passes import NOTHING
from ...errors import InputError
from ...limits import require_memory
from ..dataset import Dataset
from ..quadratic import Quadratic
from ..shard import Shard, Shards, total
from ..symmetry import product_distances
from ..synthetic import Source
from .inner import Entries, list_supports

if TYPE_CHECKING:
    from ...meter import Meter

WEAK = 5  # times below the strongest component
UNSEEN = 3  # times the size of the observed entries, which the whole matrix should not exceed


def generate(source: Source, rank: int) -> Dataset:
    shape = (source.dimensions[0], source.dimensions[-1])
    _check_rank(rank, shape)
    if not source.samples <= shape[0] * shape[1] < 2**62:
        raise InputError(f"data.samples cannot be {source.samples} entries of a {shape_text(shape)} matrix.")
    left, right = (source.signal((length, rank)) for length in shape)
    if source.normalize:  # so that the entries of L R' have size 1, like the measurements of the other problems
        left, right = (factor * (len(factor) * rank**0.5) ** 0.5 for factor in (left, right))
    left *= np.linspace(1, 1 / source.condition, rank)
    chosen = np.sort(source.rng.choice(shape[0] * shape[1], source.samples, replace=False))
    entries = np.column_stack(np.divmod(chosen, shape[1]))

    def draw(rng: np.random.Generator, rows: slice) -> dict[str, Any]:
        return {"b": np.einsum("ik,ik->i", left[entries[rows, 0]], right[entries[rows, 1]])}

    return with_entries(source.dataset(np.vstack([left, right]), draw), entries, shape)


def with_entries(dataset: Dataset, entries: Integers, shape: tuple[int, ...]) -> Dataset:
    """`entries` holds the (row, column) of every sample, also of those in other shards."""
    require_memory(64 * sum(shape), "the factors L and R")
    return replace(dataset, arrays=dataset.arrays | {"entries": entries}, shape=shape)


class MatrixCompletion(Quadratic):
    """x holds L above R. A component of zeros has no gradient, so it stays zero: that is a model of lower rank."""

    def __init__(self, dataset: Dataset, rank: int) -> None:
        self.rank, self.matrix_shape = rank, dataset.shape
        _check_rank(rank, dataset.shape)
        super().__init__(dataset, (sum(dataset.shape), rank))
        self.freedom, self.blocks = self.size - rank**2, (dataset.shape[0], dataset.shape[1])
        self.image_shape = ()
        ends = dataset.arrays["entries"] + [0, dataset.shape[0]]  # the rows of x that each entry joins
        self.degrees = np.bincount(ends.ravel(), minlength=self.shape[0])
        self.groups = linked_groups(ends, self.shape[0])

    def _offsets(self, entries: Integers) -> Integers:
        return np.ascontiguousarray((entries + [0, self.matrix_shape[0]]) * self.rank, np.int64)  # noqa: RUF005

    def inner_map(self, dataset: Dataset) -> InnerMap:
        return Entries(self._offsets(dataset.arrays["entries"][dataset.rows]), dataset.arrays["b"], self.rank)

    def gradients(self, dataset: Dataset, rows: slice | Integers, coefficients: Floats) -> Any:
        from scipy.sparse import csr_array

        entries = dataset.arrays["entries"][dataset.rows][rows]
        index = np.int32 if max(coefficients.size, self.size) < 2**31 else np.int64
        columns = np.empty((len(entries), 2 * self.rank), index)
        call(list_supports, Entries(self._offsets(entries), NOTHING, self.rank), columns)
        starts = np.arange(0, coefficients.size + 1, 2 * self.rank, dtype=index)
        return csr_array((coefficients.ravel(), columns.ravel(), starts), (len(coefficients), self.size))

    def entries(self, dataset: Dataset) -> int:
        return 2 * self.rank * len(dataset.arrays["b"])

    def energies(self, inner: Any) -> Floats:
        return np.ones(len(inner.b))

    def _components(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """The singular value decomposition of L R', without its components of zeros."""
        factors = x.reshape(self.shape)[:, self._is_used(x)]
        (left, inner_left), (right, inner_right) = map(np.linalg.qr, np.split(factors, self.matrix_shape[:1]))
        u, values, v = np.linalg.svd(inner_left @ inner_right.T)
        return left @ u, values, right @ v.T

    def _is_used(self, x: Floats) -> Flags:
        return x.reshape(self.shape).any(axis=0)  # type: ignore[return-value]

    def _stacked(self, left: Floats, right: Floats) -> Floats:
        return np.pad(np.vstack([left, right]), [(0, 0), (0, self.rank - left.shape[1])]).ravel()

    def rebalanced(self, x: Floats, turn: int) -> Floats | None:
        """Steps hardly move weak components. With one factor long and orthogonal, the other moves freely."""
        if not x.any() or not np.isfinite(x @ x):
            return None
        left, values, right = self._components(x)
        if turn and not 0 < WEAK * values[-1] < values[0]:
            return None
        long = np.full(len(values), 10 * np.sqrt(values[0]))
        sizes = np.sqrt(values) if not turn else long if turn % 2 else values / long
        return self._stacked(left * sizes, right * (values / np.where(sizes, sizes, 1)))

    def simpler(self, x: Floats) -> Floats | None:
        if self._is_used(x).sum() < 2:
            return None
        left, values, right = self._components(x)
        return self._stacked((left * np.sqrt(values))[:, :-1], (right * np.sqrt(values))[:, :-1])

    def richer(self, shards: Shards, x: Floats, level: float) -> Floats:
        shards.each(_weigh_by_residuals, x, 3 * level)
        factors, size = x.reshape(self.shape).copy(), 2 * level * math.sqrt(math.prod(self.matrix_shape))
        component = self.leading(shards, np.random.default_rng(0), 1)[:, 0]
        factors[:, self._is_used(x).argmin()] = math.sqrt(size) * component
        return factors.ravel()

    def mismatches(self, shards: Shards, x: Floats, working: Floats, meter: "Meter") -> list[str]:
        mean_square = np.sum(self._components(x)[1] ** 2) / math.prod(self.matrix_shape)
        if self.is_suspect(x) and mean_square > UNSEEN**2 * total(shards, _squared_predictions, x) / self.samples:
            return ["The fit follows a few entries by making unobserved ones huge. Try a lower problem.rank, or ridge."]
        return []

    def in_use(self, x: Floats) -> Flags:
        return np.tile(self._is_used(x) | (not x.any()), self.shape[0])

    def is_suspect(self, x: Floats) -> bool:
        """Whether some direction of the factors lives mostly on one row or column."""
        left, _, right = self._components(x)
        return bool(max((left**2).sum(axis=1).max(), (right**2).sum(axis=1).max()) > 0.5)

    def freedom_at(self, x: Floats) -> int:
        rank = int(self._is_used(x).sum()) or self.rank
        return rank * (self.shape[0] - rank)

    def remarks(self, x: Floats) -> list[str]:
        if not 0 < (rank := self._is_used(x).sum()) < self.rank:
            return []
        return [
            f"Rank {rank} explains the data as well as problem.rank = {self.rank}, so the solution has rank {rank}."
        ]

    def curvature(self, shards: Shards) -> float:
        return float(self.degrees.max()) / self.samples

    def diagnoses(self, samples: int, x: Floats | None = None) -> list[str]:
        rank = self.rank if x is None else int(self._is_used(x).sum()) or self.rank
        if len(starved := np.flatnonzero(self.degrees < rank)):
            return [f"Too few measurements: M has fewer entries than the rank in {self._listed(starved)}."]
        return super().diagnoses(self.samples, x) or self.ambiguities()

    def ambiguities(self) -> list[str]:
        sizes = np.bincount(self.groups)
        if np.count_nonzero(sizes > 1) > 1:
            smallest = np.flatnonzero(self.groups == np.where(sizes > 1, sizes, len(self.groups)).argmin())
            return [
                f"The observed entries form {np.count_nonzero(sizes > 1)} groups that share no row or column, so "
                f"the entries between them are undetermined. The smallest has {self._listed(smallest)}."
            ]
        return []

    def _listed(self, places: Integers) -> str:
        def name(k: int) -> str:
            side, k = ("row", k) if k < self.matrix_shape[0] else ("column", k - self.matrix_shape[0])
            return f"{side} {self.notes[f'labels/{side}s'][k]!r}" if "labels/rows" in self.notes else f"{side} {k}"

        named = ", ".join(map(name, places[:5])) + (f" and {len(places) - 5} more" if len(places) > 5 else "")
        return named if "labels/rows" in self.notes else named + " (counting from 0)"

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


def _weigh_by_residuals(shard: Shard, x: Floats, cut: float) -> None:
    weights = -shard.values(x).clip(-cut, cut) / cut
    shard.kept["spectral weights"] = weights * shard.weights if len(shard.weights) else weights


def _squared_predictions(shard: Shard, x: Floats) -> float:
    return float(np.sum((shard.values(x) + shard.dataset.arrays["b"]) ** 2))


def _check_rank(rank: int, shape: tuple[int, ...]) -> None:
    if rank > min(shape):
        raise InputError(f"problem.rank is {rank}, more than a {shape_text(shape)} matrix can have.")
    require_memory(64 * rank * sum(shape), "the factors L and R")
