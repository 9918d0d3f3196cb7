"""The paper's Gaussian and Hadamard data."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..limits import require_memory
from ..spec.inputs import Gaussian, Hadamard
from ..streams import Stream, generator
from .dataset import Dataset, Part
from .picture import picture
from .user import read_dense

# Each block of rows has its own seed, so the data are the same however the rows are shared out.
BLOCK = 256
SAMPLE_BYTES = 100  # beside the matrix: b, and the arrays that solving and judging a fit need
Draw = Callable[[np.random.Generator, slice], dict[str, Any]]


def random_entries(rng: np.random.Generator, shape: Any, distribution: str, is_complex: bool) -> NDArray[Any]:
    draw = rng.random if distribution == "uniform" else rng.standard_normal
    return (draw(shape) + 1j * draw(shape)) / math.sqrt(2) if is_complex else draw(shape)


class Source:
    """Makes signals and matrices. A problem's model puts them together into measurements."""

    def __init__(self, options: Gaussian | Hadamard, seed: int, part: Part) -> None:
        self.options, self.seed = options, seed
        self.rng = generator(seed, Stream.DATA)
        self.image_shape: tuple[int, ...] = ()
        if isinstance(options, Gaussian):
            self.samples, self.dimensions = options.samples, options.dimension
        else:
            self._signal = read_dense(options.signal, "data.signal") if options.signal else picture()
            if np.iscomplexobj(self._signal):
                raise InputError("data.signal must be real.")
            self.image_shape = np.squeeze(self._signal).shape
            if options.width and len(self.image_shape) == 1 and self._signal.size % options.width == 0:
                self.image_shape = (self._signal.size // options.width, options.width)
            self.dimensions = [self._signal.size]
            self._order = 1 << (self._signal.size - 1).bit_length()
            self.samples = options.blocks * self._order
        self.rows = part.rows(self.samples)
        require_memory(SAMPLE_BYTES * self.samples, f"{self.samples:,} samples")

    def signal(self, *shape: int, real: bool = False) -> NDArray[Any]:
        options = self.options
        require_memory(16 * math.prod(shape), "data.dimension: the signal")
        if isinstance(options, Hadamard):
            self._signs = self.rng.choice([-1.0, 1.0], (options.blocks, *shape)) / math.sqrt(self._order)
            signal = self._signal.ravel()
        else:
            signal = random_entries(self.rng, shape, options.distribution, options.complex and not real)
        return signal / (np.linalg.norm(signal) or 1.0) if options.normalize else signal

    def matrix(self, rng: np.random.Generator, rows: slice, columns: int) -> NDArray[Any]:
        options = self.options
        if isinstance(options, Hadamard):
            block, row = np.divmod(np.arange(rows.start, rows.stop), self._order)
            odd = np.bitwise_count(row[:, None] & np.arange(columns)) % 2
            return (1.0 - 2.0 * odd) * self._signs[block]
        matrix = random_entries(rng, (rows.stop - rows.start, columns), "normal", options.complex)
        return matrix if options.condition == 1 else matrix * np.linspace(1 / options.condition, 1, columns)

    def dataset(self, truth: NDArray[Any], draw: Draw, *, squared: bool = False, labels: bool = False) -> Dataset:
        """Draw this part's rows, then corrupt their b."""
        one_row = draw(generator(self.seed, Stream.DATA, 0), slice(0, 1))
        held = self.rows.stop - self.rows.start + min(BLOCK, self.samples)
        require_memory(held * sum(values.nbytes for values in one_row.values()), "data: the generated matrix")
        corrupted = np.zeros(self.samples, bool)
        corrupted[self.rng.choice(self.samples, round(self.options.corrupted * self.samples), replace=False)] = True
        first, end = self.rows.start, self.rows.stop
        arrays: dict[str, Any] = {}
        for start in range(first - first % BLOCK, end, BLOCK):
            rows = slice(start, min(start + BLOCK, self.samples))
            rng = generator(self.seed, Stream.DATA, start // BLOCK)
            block = draw(rng, rows)
            clean = block["b"] + self.options.noise * rng.standard_normal(len(block["b"]))
            if labels:
                block["b"] = np.where((clean >= 0) != corrupted[rows], 1.0, -1.0)
            else:
                block["b"] = np.where(corrupted[rows], self._outliers(rng, clean), clean)
            if squared and self.options.clip:
                block["b"] = np.maximum(block["b"], 0.0)
            low, high = max(start, first), min(rows.stop, end)
            for name, values in block.items():
                if name not in arrays:
                    arrays[name] = np.empty((end - first, *values.shape[1:]), values.dtype)
                arrays[name][low - first : high - first] = values[low - start : high - start]
        return Dataset(arrays, self.samples, self.rows, truth, shape=self.image_shape)

    def _outliers(self, rng: np.random.Generator, clean: NDArray[Any]) -> Any:
        match self.options.outliers:
            case "noise":
                return clean + self.options.outlier_size * rng.standard_normal(len(clean))
            case "zero":
                return 0.0
            case "swap":
                return np.roll(clean, rng.integers(1, max(len(clean), 2)))
            case "huge":
                return clean + 1000 * np.mean(np.abs(clean)) * np.abs(rng.standard_normal(len(clean)))


def product(matrix: NDArray[Any], signal: NDArray[Any]) -> NDArray[Any]:
    """matrix @ signal, with the same rounding whatever the BLAS does."""
    return np.einsum("ij,j...->i...", matrix, signal)
