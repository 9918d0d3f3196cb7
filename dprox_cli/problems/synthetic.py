"""The paper's Gaussian and Hadamard data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import cores
from ..arrays import Floats, empty_on_a_line
from ..limits import require_memory
from ..streams import Stream, generator
from .dataset import Dataset, Part

# Each block of rows has its own seed, so the data are the same however the rows are shared out.
BLOCK = 256
SAMPLE_BYTES = 100  # beside the matrix: b, and the arrays that solving and judging a fit need
Draw = Callable[[np.random.Generator, slice], dict[str, Any]]


class Corruption(NamedTuple):
    share: float
    kind: Literal["noise", "zero", "swap", "huge"]
    size: float  # of the noise added to outliers
    noise: float  # added to every measurement
    clip: bool  # squared measurements at 0

    def outliers(self, rng: np.random.Generator, clean: NDArray[Any]) -> Any:
        match self.kind:
            case "noise":
                return clean + self.size * _like(rng, clean)
            case "zero":
                return 0.0
            case "swap":
                return np.roll(clean, rng.integers(1, max(len(clean), 2)))
            case "huge":
                return clean + 1000 * np.mean(np.abs(clean)) * np.abs(rng.standard_normal(len(clean)))


class Source(ABC):
    """Makes signals and matrices. Each problem's `generate` puts them together into measurements."""

    condition = 1.0
    image_shape: tuple[int, ...] = ()

    def __init__(
        self, samples: int, dimensions: list[int], normalize: bool, corruption: Corruption, seed: int, part: Part
    ) -> None:
        self.samples, self.dimensions, self.normalize, self.corruption = samples, dimensions, normalize, corruption
        self.seed, self.rng, self.rows = seed, generator(seed, Stream.DATA), part.rows(samples)
        require_memory(SAMPLE_BYTES * samples, f"{samples:,} samples")

    @abstractmethod
    def _signal(self, shape: tuple[int, ...], real: bool) -> NDArray[Any]: ...

    @abstractmethod
    def matrix(self, rng: np.random.Generator, rows: slice, columns: int) -> NDArray[Any]: ...

    def signal(self, shape: tuple[int, ...], real: bool = False) -> NDArray[Any]:
        require_memory(16 * math.prod(shape), "data.dimension: the signal")
        signal = self._signal(shape, real)
        return signal / (np.linalg.norm(signal) or 1.0) if self.normalize else signal

    def dataset(self, truth: NDArray[Any], draw: Draw, *, squared: bool = False, labels: bool = False) -> Dataset:
        """Draw this part's rows, then corrupt their b."""
        corruption, first, end = self.corruption, self.rows.start, self.rows.stop
        one_row = draw(generator(self.seed, Stream.DATA, 0), slice(0, 1))
        held = end - first + min(BLOCK, self.samples)
        require_memory(held * sum(values.nbytes for values in one_row.values()), "data: the generated matrix")
        corrupted = np.zeros(self.samples, bool)
        corrupted[self.rng.choice(self.samples, round(corruption.share * self.samples), replace=False)] = True
        arrays = {
            name: empty_on_a_line((end - first, *values.shape[1:]), values.dtype) for name, values in one_row.items()
        }

        def fill(start: int) -> None:
            rows = slice(start, min(start + BLOCK, self.samples))
            rng = generator(self.seed, Stream.DATA, start // BLOCK)
            block = draw(rng, rows)
            clean = block["b"] + corruption.noise * _like(rng, block["b"])
            if labels:
                block["b"] = np.where((clean >= 0) != corrupted[rows], 1.0, -1.0)
            else:
                block["b"] = np.where(corrupted[rows], corruption.outliers(rng, clean), clean)
            if squared and corruption.clip:
                block["b"] = np.maximum(block["b"], 0.0)
            low, high = max(start, first), min(rows.stop, end)
            for name, values in block.items():
                arrays[name][low - first : high - first] = values[low - start : high - start]

        starts = range(first - first % BLOCK, end, BLOCK)
        # Narrow blocks spend their time in Python, where threads only wait for each other.
        entries = sum(values.size for values in arrays.values()) if truth.size > 50 and len(one_row) > 1 else 0
        cores.each(lambda span: list(map(fill, starts[span])), cores.spans(len(starts), entries))
        return Dataset(arrays, self.samples, self.rows, truth, shape=self.image_shape)


class Gaussian(Source):
    def __init__(self, *common: Any, condition: float, is_complex: bool, distribution: str) -> None:
        super().__init__(*common)
        self.condition, self.is_complex, self.distribution = condition, is_complex, distribution

    def _signal(self, shape: tuple[int, ...], real: bool) -> NDArray[Any]:
        draw = self.rng.random if self.distribution == "uniform" else self.rng.standard_normal
        return _entries(draw, shape, self.is_complex and not real)

    def matrix(self, rng: np.random.Generator, rows: slice, columns: int) -> NDArray[Any]:
        matrix = _entries(rng.standard_normal, (rows.stop - rows.start, columns), self.is_complex)
        return matrix if self.condition == 1 else matrix * np.linspace(1 / self.condition, 1, columns)


class Hadamard(Source):
    """Orthonormal Hadamard matrices with random column signs, `blocks` of them, that measure a given signal."""

    def __init__(self, signal: Floats, blocks: int, *common: Any) -> None:
        self._given, self._blocks, self._order = signal, blocks, 1 << (signal.size - 1).bit_length()
        super().__init__(blocks * self._order, [signal.size], *common)
        self.image_shape = signal.shape

    def _signal(self, shape: tuple[int, ...], real: bool) -> NDArray[Any]:
        self._signs = self.rng.choice([-1.0, 1.0], (self._blocks, *shape)) / math.sqrt(self._order)
        return self._given.ravel()

    def matrix(self, rng: np.random.Generator, rows: slice, columns: int) -> NDArray[Any]:
        block, row = np.divmod(np.arange(rows.start, rows.stop), self._order)
        odd = np.bitwise_count(row[:, None] & np.arange(columns)) % 2
        return (1.0 - 2.0 * odd) * self._signs[block]


def _like(rng: np.random.Generator, b: NDArray[Any]) -> NDArray[Any]:
    """Standard normal noise."""
    return _entries(rng.standard_normal, b.shape, np.iscomplexobj(b))


def _entries(draw: Callable[[Any], Any], shape: tuple[int, ...], is_complex: bool) -> NDArray[Any]:
    return (draw(shape) + 1j * draw(shape)) / math.sqrt(2) if is_complex else draw(shape)


def product(matrix: NDArray[Any], signal: NDArray[Any]) -> NDArray[Any]:
    """matrix @ signal, with the same rounding whatever the BLAS does."""
    return np.einsum("ij,j...->i...", matrix, signal)
