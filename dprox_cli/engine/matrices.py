"""Dense and sparse, real and complex matrices behind the same row operations, so that each problem is written once.

`dot_row` is a_i.x, and `add_row` adds factor conj(a_i) to x. A complex x is stored as (real, imaginary) pairs.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import cores
from ..arrays import LINE, Floats, Integers, on_lines
from ..component import component
from .jit import inlined
from .notes import AHEAD, KNOWN, NONE, WANTED, Notes, new_notes
from .simd import axpy_prefetching, axpy_then_dot, complex_axpy_prefetching, complex_dot, dot, prefetch

CACHED_BYTES = 2**24  # a matrix that fits in the cache is read a quarter faster from a copy with its rows on lines


@component
class Dense(NamedTuple):
    values: NDArray[Any]  # a row may be longer than x
    norms2: Floats
    notes: Notes

    def dot_row(self, i: int, x: Floats) -> complex:
        return self.notes.product[0] if i == self.notes.rows[KNOWN] else dot(self.values[i], x)

    def add_row(self, i: int, factor: complex, x: Floats) -> None:
        ahead, wanted = self.values[self.notes.rows[AHEAD]], self.notes.rows[WANTED]
        self.notes.rows[KNOWN] = wanted
        if wanted == NONE:
            axpy_prefetching(factor.real, ahead, self.values[i], x)
        else:
            self.notes.product[0] = axpy_then_dot(factor.real, ahead, self.values[wanted], self.values[i], x)

    def move_norm2(self, i: int, factor: complex) -> float:
        """The squared length of what `add_row` adds."""
        return factor.real * factor.real * self.norms2[i]

    def prefetch(self, i: int) -> None:
        self.notes.rows[AHEAD] = i


@component
class Sparse(NamedTuple):
    """Compressed sparse rows."""

    values: NDArray[Any]
    columns: NDArray[np.unsignedinteger]
    starts: NDArray[np.unsignedinteger]
    norms2: Floats

    def dot_row(self, i: int, x: Floats) -> complex:
        total = 0.0
        for entry in range(self.starts[i], self.starts[i + 1]):
            total += self.values[entry] * x[self.columns[entry]]
        return total

    def add_row(self, i: int, factor: complex, x: Floats) -> None:
        for entry in range(self.starts[i], self.starts[i + 1]):
            x[self.columns[entry]] += factor.real * self.values[entry]

    def move_norm2(self, i: int, factor: complex) -> float:
        return factor.real * factor.real * self.norms2[i]

    def prefetch(self, i: int) -> None:
        _prefetch_sparse(self, i)

    def list_columns(self, i: int, offset: int, entries: Integers, count: int) -> int:
        """Append offset + j to entries[:count] for each column j of row i. Returns the new count."""
        for entry in range(self.starts[i], self.starts[i + 1]):
            entries[count] = offset + np.int64(self.columns[entry])
            count += 1
        return count


@component
class ComplexDense(NamedTuple):
    values: NDArray[Any]  # a view as (real, imaginary) pairs
    norms2: Floats
    squares: NDArray[np.complex128]  # sum_j a_ij^2 if x is real; empty if x is complex
    notes: Notes

    def dot_row(self, i: int, x: Floats) -> complex:
        row = self.values[i]
        if len(self.squares) == 0:
            return complex_dot(row, x)
        real = imaginary = 0.0
        for j in range(len(x)):
            real += row[2 * j] * x[j]
            imaginary += row[2 * j + 1] * x[j]
        return complex(real, imaginary)

    def add_row(self, i: int, factor: complex, x: Floats) -> None:
        row = self.values[i]
        if len(self.squares) == 0:
            complex_axpy_prefetching(factor.real, factor.imag, self.values[self.notes.rows[AHEAD]], row, x)
        else:
            for j in range(len(x)):
                x[j] += factor.real * row[2 * j] + factor.imag * row[2 * j + 1]

    def move_norm2(self, i: int, factor: complex) -> float:
        return _move_norm2(self.norms2, self.squares, i, factor)

    def prefetch(self, i: int) -> None:
        self.notes.rows[AHEAD] = i


@component
class ComplexSparse(NamedTuple):
    values: NDArray[Any]
    columns: NDArray[np.unsignedinteger]
    starts: NDArray[np.unsignedinteger]
    norms2: Floats
    squares: NDArray[np.complex128]

    def dot_row(self, i: int, x: Floats) -> complex:
        total = 0j
        for entry in range(self.starts[i], self.starts[i + 1]):
            j = np.int64(self.columns[entry])
            total += self.values[entry] * (complex(x[j], 0.0) if len(self.squares) else complex(x[2 * j], x[2 * j + 1]))
        return total

    def add_row(self, i: int, factor: complex, x: Floats) -> None:
        for entry in range(self.starts[i], self.starts[i + 1]):
            j, change = np.int64(self.columns[entry]), factor * self.values[entry].conjugate()
            if len(self.squares):
                x[j] += change.real
            else:
                x[2 * j] += change.real
                x[2 * j + 1] += change.imag

    def move_norm2(self, i: int, factor: complex) -> float:
        return _move_norm2(self.norms2, self.squares, i, factor)

    def prefetch(self, i: int) -> None:
        _prefetch_sparse(self, i)


@inlined
def _prefetch_sparse(matrix: Sparse | ComplexSparse, i: int) -> None:
    first, last = np.int64(matrix.starts[i]), np.int64(matrix.starts[i + 1]) - 1
    # The processor follows a long row by itself.
    for entry in range(first, min(last + 8, first + 128), 8):
        prefetch(matrix.values, min(entry, last))
        prefetch(matrix.columns, min(entry, last))
    prefetch(matrix.norms2, i)


@inlined
def _move_norm2(norms2: Floats, squares: NDArray[np.complex128], i: int, factor: complex) -> float:
    whole = (factor.real**2 + factor.imag**2) * norms2[i]
    return abs(whole + (factor * factor * squares[i].conjugate()).real) / 2 if len(squares) else whole


Matrix = Dense | Sparse | ComplexDense | ComplexSparse


def as_matrix(array: Any, *, real_unknown: bool = False) -> Matrix:
    """Wrap a NumPy or CSR array, copying only a small one. A complex one acts on a complex x unless `real_unknown`."""
    is_complex, squares = np.iscomplexobj(array), np.empty(0, complex)
    if isinstance(array, np.ndarray):
        values = _read_only(array).view(array.real.dtype)
        pieces = [values[span] for span in cores.spans(len(values), values.size)]
        norms2 = np.concatenate(cores.each(lambda rows: np.einsum("ij,ij->i", rows, rows, dtype=np.float64), pieces))
        is_off_lines = (values.ctypes.data | values.strides[0]) % LINE
        if is_off_lines and values.strides[0] >= 6 * LINE and values.nbytes <= CACHED_BYTES:
            values = _read_only(on_lines(values))
        if is_complex and real_unknown:
            squares = np.einsum("ij,ij->i", array, array, dtype=complex)
        return ComplexDense(values, norms2, squares, new_notes()) if is_complex else Dense(values, norms2, new_notes())
    # Unsigned indices spare the check for negative ones.
    columns, starts = (_read_only(a).view(f"u{a.itemsize}") for a in (array.indices, array.indptr))
    parts = (_read_only(array.data), columns, starts, abs(array).power(2, dtype=np.float64).sum(axis=1))
    if is_complex and real_unknown:
        squares = array.power(2, dtype=complex).sum(axis=1)
    return ComplexSparse(*parts, squares) if is_complex else Sparse(*parts)


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Memory-mapped arrays are read-only. Marking all so lets them share compiled code."""
    view = np.ascontiguousarray(array).view(np.ndarray)
    view.flags.writeable = False
    return view


def for_one_thread(inner: Any) -> Any:
    """An inner map that shares its data with `inner`, but not its matrices' notes."""
    return type(inner)(*(part._replace(notes=new_notes()) if hasattr(part, "notes") else part for part in inner))
