import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Integers
from ...engine.cache import call
from ...engine.inner import InnerMap
from ...engine.matrices import as_matrix
from ...errors import InputError
from ..dataset import Dataset
from ..jacobian import scaled_rows
from ..quadratic import Quadratic
from ..shard import Linearization, Shard, Shards, View
from ..symmetry import distances_up_to_phase, product_distances
from ..synthetic import Source, product
from .inner import INTENSITIES, Square, SumOfSquares, recompare
from .noise import best_offset, lacks_imaginary_part, wrong_power
from .reflections import reflect

if TYPE_CHECKING:
    from ...meter import Meter


def generate(source: Source, rank: int = 1, real: bool = False, has_imaginary: bool = False) -> Dataset:
    columns = source.dimensions[0]
    truth = source.signal((columns, rank) if rank > 1 else (columns,), real=real)
    if has_imaginary and not np.iscomplexobj(truth):
        truth = (truth + 1j * source.rng.permutation(truth)) / math.sqrt(2)

    def draw(rng: np.random.Generator, rows: slice) -> dict[str, Any]:
        matrix = source.matrix(rng, rows, columns)
        return {"A": matrix, "b": (np.abs(product(matrix, truth.reshape(columns, rank))) ** 2).sum(axis=1)}

    return source.dataset(truth, draw, squared=True)


class PhaseRetrieval(Quadratic):
    """A complex x is stored as (real, imaginary) pairs. Under a real A, its two parts are two real columns instead."""

    gradient_factor = 2.0
    has_escape = True

    def __init__(
        self,
        dataset: Dataset,
        rank: int = 1,
        real: bool = False,
        has_imaginary: bool = False,
        offset: float = INTENSITIES,
    ) -> None:
        """`real` is for a complex A, and `has_imaginary` for a real one. `offset` is as in `compared`."""
        columns, self.offset = dataset.arrays["A"].shape[1], offset
        if rank > columns:
            raise InputError(f"problem.rank is {rank}, more than the {columns} columns of A.")
        self.parts = 2 if np.iscomplexobj(dataset.arrays["A"]) else 1  # of a product a_i.x
        self.is_complex, self.is_split = self.parts == 2 and not real, self.parts == 1 and has_imaginary
        self.rank = 2 * rank if self.is_split else rank
        self.were_amplitudes = dataset.were_amplitudes
        super().__init__(dataset, (columns, self.rank) if self.rank > 1 else (columns,))
        self.freedom -= self.rank**2 if self.is_complex else self.rank * (self.rank - 1) // 2
        self.length = self.size // self.rank
        self.segments = [("A", slice(first, first + self.length)) for first in range(0, self.size, self.length)]
        if self.is_split and rank == 1 and dataset.truth is not None and np.squeeze(dataset.truth).ndim == 2:
            self.image_shape = np.squeeze(dataset.truth).shape

    def inner_map(self, dataset: Dataset) -> InnerMap:
        common = as_matrix(dataset.arrays["A"], real_unknown=not self.is_complex), dataset.arrays["b"], self.offset
        return (
            Square(*common)
            if self.parts == self.rank == 1
            else SumOfSquares(*common, self.parts, self.rank, self.length)
        )

    def as_quadratic(self, inner: Any) -> InnerMap:
        return inner._replace(offset=INTENSITIES)

    def measurements(self, dataset: Dataset) -> Floats:
        b = dataset.arrays["b"]
        return b if self.offset == INTENSITIES else np.sqrt(b.clip(min=0))

    def readings(self, shard: Shard, x: Floats) -> tuple[Floats, Floats]:
        b = shard.dataset.arrays["b"]
        fitted = (shard.values(x, View(INTENSITIES)) + b).clip(min=0)
        return (np.sign(b) * np.sqrt(np.abs(b)), np.sqrt(fitted)) if self.were_amplitudes else (b, fitted)

    def recompared(self, shard: Shard, x: Floats, offset: float) -> Linearization | None:
        if self.offset != INTENSITIES or offset == INTENSITIES:
            return None
        at = Linearization(*map(np.copy, shard.at(x)))
        call(recompare, shard.dataset.arrays["b"], offset, at.values, at.norms2, at.coefficients)
        return at

    def suited_to_noise(self, shards: Shards, x: Floats) -> tuple[float, float]:
        return best_offset(shards, x)

    def mismatches(self, shards: Shards, x: Floats, working: Floats, meter: "Meter") -> list[str]:
        may_be_complex = self.parts == self.rank == 1
        return wrong_power(shards, x, self.were_amplitudes) or (
            lacks_imaginary_part(shards, working, meter) if may_be_complex else []
        )

    def gradients(self, dataset: Dataset, rows: slice | Integers, coefficients: Floats) -> Any:
        factors = coefficients if self.parts == 1 else coefficients[:, : self.rank] + 1j * coefficients[:, self.rank :]
        matrix = dataset.arrays["A"][rows]
        return scaled_rows([(matrix, column) for column in factors.T], real_unknown=not self.is_complex)

    def energies(self, inner: Any) -> Floats:
        return inner.A.norms2

    def spectral_weights(self, relative: Floats) -> Floats:
        # An exact zero is far more often a failed reading than a true one.
        weights = 1 - 1 / np.maximum(relative / (2.2 if self.rank * self.parts == 1 else 1.3), 0.2)
        return np.where(relative == 0, 0.0, weights)

    def escape(self, shards: Shards, rng: np.random.Generator, best: Floats, meter: "Meter") -> Floats:
        found = reflect(shards, self._factors(best[None])[0], int(rng.integers(2**63)), meter)
        return np.ascontiguousarray(found.T).ravel().view(float)

    def sample_curvatures(self, shards: Shards) -> tuple[float, float] | None:
        return super().sample_curvatures(shards) if self.offset == INTENSITIES else None

    def remarks(self, x: Floats) -> list[str]:
        return ["Real patterns cannot tell the solution from its complex conjugate."] if self.is_split else []

    def curvature(self, shards: Shards) -> float:
        if self.offset != INTENSITIES:
            raise InputError(
                'record.stationarity needs problem.compare = "intensity": amplitudes are not weakly convex.'
            )
        return 2 * self.gram_norm(shards, "A")

    def diagnoses(self, samples: int, x: Floats | None = None) -> list[str]:
        needed = 2 * self.freedom - (2 if self.is_complex else 1)
        if self.freedom <= samples < needed and self.rank == 1:
            return [f"Too few measurements: with {samples} distinct ones, under {needed}, other signals can fit too."]
        return super().diagnoses(samples)

    def as_columns(self, x: Floats) -> Floats:
        return x.reshape(self.rank, -1).T

    def from_columns(self, columns: Floats) -> Floats:
        return columns.T.ravel()

    def solution(self, x: Floats) -> NDArray[Any]:
        factors = self._factors(x[None])[0]
        if not self.is_split:
            return factors.reshape(self.shape)
        joined = np.ascontiguousarray(factors).view(complex)
        return joined[:, 0] if self.rank == 2 else joined

    def flat(self, solution: NDArray[Any], key: str) -> Floats:
        if self.is_split:
            if 2 * solution.size != math.prod(self.shape):
                raise InputError(
                    f"{key} has {solution.size} entries, but the solution has {math.prod(self.shape) // 2}."
                )
            solution = np.array(solution, complex).reshape(self.shape[0], -1).view(float)
        return super().flat(solution, key).reshape(self.shape[0], self.rank, -1).swapaxes(0, 1).ravel()

    def distances(self, iterates: Floats, truth: Floats) -> Floats:
        factors, true = self._factors(iterates), self._factors(truth[None])[0]
        if self.rank == 1:
            return distances_up_to_phase(factors[:, :, 0], true[:, 0])
        return product_distances(factors, factors, true, true)

    def _factors(self, iterates: Floats) -> NDArray[Any]:
        values = iterates.view(complex) if self.is_complex else iterates
        return values.reshape(len(iterates), self.rank, self.shape[0]).mT
