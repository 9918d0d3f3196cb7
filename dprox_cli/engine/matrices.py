"""Dense and sparse matrices behind the same row operations, so that each problem is written once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .jit import Floats, Integers, component
from .vectors import axpy_prefetching, dot


@component
class Dense(NamedTuple):
    values: NDArray[Any]
    norms2: Floats
    upcoming: Integers  # one entry: the row that add_row prefetches

    def dot_row(self, i: int, x: Floats) -> float:
        return dot(self.values[i], x)

    def add_row(self, i: int, factor: float, x: Floats) -> None:
        axpy_prefetching(factor, self.values[self.upcoming[0]], self.values[i], x)

    def prefetch(self, i: int) -> None:
        self.upcoming[0] = i


@component
class Sparse(NamedTuple):
    """Compressed sparse rows."""

    values: NDArray[Any]
    columns: NDArray[np.unsignedinteger]
    starts: NDArray[np.unsignedinteger]
    norms2: Floats

    def dot_row(self, i: int, x: Floats) -> float:
        total = 0.0
        for entry in range(self.starts[i], self.starts[i + 1]):
            total += self.values[entry] * x[self.columns[entry]]
        return total

    def add_row(self, i: int, factor: float, x: Floats) -> None:
        for entry in range(self.starts[i], self.starts[i + 1]):
            x[self.columns[entry]] += factor * self.values[entry]

    def prefetch(self, i: int) -> None:
        pass


Matrix = Dense | Sparse


def as_matrix(array: Any) -> Matrix:
    """Wrap a real NumPy or CSR array without copying it."""
    if isinstance(array, np.ndarray):
        values = _read_only(array)
        return Dense(values, np.einsum("ij,ij->i", values, values, dtype=np.float64), np.zeros(1, np.int64))
    # Unsigned indices spare the check for negative ones.
    columns, starts = (_read_only(a).view(f"u{a.itemsize}") for a in (array.indices, array.indptr))
    return Sparse(_read_only(array.data), columns, starts, array.power(2, dtype=np.float64).sum(axis=1))


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Memory-mapped arrays are read-only. Marking all so lets them share compiled code."""
    view = np.ascontiguousarray(array).view(np.ndarray)
    view.flags.writeable = False
    return view
