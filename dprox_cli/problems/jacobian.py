"""The gradients of a block of measurements, as a linear operator J."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from .. import cores
from ..arrays import Floats, Integers
from ..engine.cache import bind
from ..engine.inner import InnerMap
from ..engine.matrices import for_one_thread
from ..engine.passes import NOTHING, multiply, sparse_gram, sparse_multiply

CHUNK_ENTRIES = 2**16  # written out at a time, so that they stay in the cache
BLAS_GAIN = 24  # how many times more entries a matrix product gets through than a pass over memory


class Jacobian(ABC):
    count: int
    size: int
    entries: float  # that a product with a vector reads

    @abstractmethod
    def times(self, direction: Floats) -> Floats: ...

    @abstractmethod
    def adjoint(self, values: Floats) -> Floats: ...

    @abstractmethod
    def rows(self, rows: slice | Integers) -> Any:
        """As a NumPy or CSR array."""

    def in_parts(self, work: Callable[[slice, "Jacobian"], Any]) -> list[Any]:
        """work(span, the Jacobian of its rows) for spans that cover all rows, on all cores."""
        return [work(slice(0, self.count), self)]

    def normal(self, weights: Floats, direction: Floats) -> Floats:
        """J' diag(weights) J direction"""
        return self.adjoint(weights * self.times(direction))

    @property
    def gram_cost(self) -> float:
        """In the unit of `entries`."""
        return self.entries * (1 + self.size / BLAS_GAIN)

    def gram(self, weights: Floats) -> Floats:
        """J' diag(weights) J"""

        def term(chunk: slice) -> Floats:
            scaled = self.rows(chunk) * np.sqrt(weights[chunk, None])
            return np.dot(scaled.T, scaled)  # for a small result, @ would keep other threads waiting

        return self._summed(term, self.size)

    def squares(self, weights: Floats) -> Floats:
        """The diagonal of `gram`."""
        return self._summed(lambda chunk: np.dot(weights[chunk], self.rows(chunk) ** 2), 1)

    def restricted(self, weights: Floats, basis: Floats) -> Floats:
        """G basis above basis' G basis, for G = `gram`, as accurate as J basis is however small that is."""

        def term(chunk: slice) -> Floats:
            rows = self.rows(chunk)
            images = rows @ basis
            weighted = weights[chunk, None] * images
            return np.vstack([rows.T @ weighted, images.T @ weighted])

        return self._summed(term, basis.shape[1])

    def row_norms(self, basis: Floats) -> Floats:
        """Of J basis."""
        norms = np.empty(self.count)

        def fill(chunk: slice) -> int:
            images = self.rows(chunk) @ basis
            np.sqrt(np.einsum("ij,ij->i", images, images), out=norms[chunk])
            return 0

        self._summed(fill, basis.shape[1])
        return norms

    def precisely_added(self, values: Floats, x: Floats) -> Floats:
        """values + J x, summed in extended precision where the machine has it."""
        sums = np.empty(self.count)

        def fill(chunk: slice) -> int:
            sums[chunk] = self.rows(chunk).astype(np.longdouble) @ x.astype(np.longdouble) + values[chunk]
            return 0

        self._summed(fill, 1)
        return sums

    def _summed(self, term: Callable[[slice], Any], width: int) -> Any:
        """Over chunks of rows, where a term has `width` columns."""
        length = max(int(CHUNK_ENTRIES // max(self.entries / self.count, width)), min(2 * width, 1024), 1)

        def over(span: slice) -> Any:
            total = term(slice(span.start, min(span.start + length, span.stop)))
            for first in range(span.start + length, span.stop, length):
                total += term(slice(first, min(first + length, span.stop)))
            return total

        work, most = self.entries * (1 + width / BLAS_GAIN), int(np.clip(self.count // width, 2, cores.MOST_SPANS))
        return cores.summed(over, cores.spans(self.count, work, most))


class Explicit(Jacobian):
    def __init__(self, matrix: Any) -> None:
        self.matrix, (self.count, self.size), self.entries = matrix, matrix.shape, max(matrix.size, 1)

    def times(self, direction: Floats) -> Floats:
        return self.matrix @ direction

    def adjoint(self, values: Floats) -> Floats:
        return values @ self.matrix

    def rows(self, rows: slice | Integers) -> Any:
        return self.matrix[rows]


class ExplicitSparse(Explicit):
    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix)
        # Unsigned indices spare the check for negative ones.
        self._columns, self._starts = (array.view(f"u{array.itemsize}") for array in (matrix.indices, matrix.indptr))
        self._values = np.ascontiguousarray(matrix.data, float)

    def times(self, direction: Floats) -> Floats:
        products = np.empty(self.count)
        self._over_spans(sparse_multiply, (0,), NOTHING, np.ascontiguousarray(direction), products, False)
        return products

    def adjoint(self, values: Floats) -> Floats:
        return self._over_spans(sparse_multiply, (self.size,), values, NOTHING, NOTHING, False)

    def normal(self, weights: Floats, direction: Floats) -> Floats:
        return self._over_spans(sparse_multiply, (self.size,), weights, np.ascontiguousarray(direction), NOTHING, False)

    def squares(self, weights: Floats) -> Floats:
        return self._over_spans(sparse_multiply, (self.size,), weights, NOTHING, NOTHING, True)

    @cached_property
    def gram_cost(self) -> float:
        return float(np.square(np.diff(self.matrix.indptr), dtype=float).sum()) + self.size**2

    def gram(self, weights: Floats) -> Floats:
        half = self._over_spans(sparse_gram, (self.size, self.size), weights)
        return half + half.T

    def _over_spans(self, loop: Callable[..., None], shape: tuple[int, ...], *arguments: Any) -> Floats:
        """The sum of what a loop adds to an array of that shape."""
        common = (self._values, self._columns, self._starts)
        run = bind(loop, *common, 0, 0, np.zeros((0,) * len(shape)), *arguments)

        def over(span: slice) -> Floats:
            run(*common, span.start, span.stop, total := np.zeros(shape), *arguments)
            return total

        work = sparse_work(self.count, self.gram_cost / 4 if len(shape) == 2 else self.entries)
        most = int(np.clip(work / 16 / max(math.prod(shape), 1), 1, cores.MOST_SPANS))
        return cores.summed(over, cores.spans(self.count, work, most))


def sparse_work(rows: int, entries: float) -> float:
    """What a pass over sparse rows costs, as entries of dense ones."""
    return 32 * rows + 4 * entries


def explicit(matrix: Any) -> Explicit:
    if isinstance(matrix, np.ndarray):
        return Explicit(matrix)
    return Explicit(matrix.toarray()) if 4 * matrix.size >= np.prod(matrix.shape) else ExplicitSparse(matrix.tocsr())


class Implicit(Jacobian):
    """Dense rows that are read where they lie, in their own precision."""

    def __init__(
        self, inner: InnerMap, coefficients: Floats, size: int, gradients: Callable[[Any], Any], first: int = 0
    ) -> None:
        """`coefficients` are those of the map's rows from `first` on."""
        self.count, self.size, self.entries = len(coefficients), size, len(coefficients) * size
        self._inner, self._coefficients, self._gradients, self._first = inner, coefficients, gradients, first

    def times(self, direction: Floats) -> Floats:
        self._multiply(direction, products := np.empty(self.count), NOTHING)
        return products

    def adjoint(self, values: Floats) -> Floats:
        return self._multiply(NOTHING, NOTHING, values)

    def normal(self, weights: Floats, direction: Floats) -> Floats:
        return self._multiply(direction, NOTHING, weights)

    def rows(self, rows: slice | Integers) -> Any:
        matrix = self._gradients(rows)
        return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()

    def in_parts(self, work: Callable[[slice, Jacobian], Any]) -> list[Any]:
        def over(span: slice) -> Any:
            def gradients(rows: slice | Integers) -> Any:
                return self._gradients(np.arange(span.start, span.stop)[rows])

            first = self._first + span.start
            return work(span, Implicit(self._inner, self._coefficients[span], self.size, gradients, first))

        return cores.each(over, cores.spans(self.count, self.entries))

    def _multiply(self, direction: Floats, products: Floats, weights: Floats) -> Floats:
        direction = np.ascontiguousarray(direction)
        run = bind(multiply, self._inner, 0, self._coefficients, direction, products, weights, NOTHING)

        def over(span: slice) -> Floats:
            inner, first, total = for_one_thread(self._inner), self._first + span.start, np.zeros(self.size)
            run(inner, first, self._coefficients[span], direction, products[span], weights[span], total)
            return total

        return cores.summed(over, cores.spans(self.count, self.entries))


def scaled_rows(blocks: list[tuple[Any, Any]], real_unknown: bool = False) -> Any:
    """Side by side, the gradients factors_i conj(a_i) of each (matrix, factors), as `Matrix.add_row` adds them."""
    parts = []
    for matrix, factors in blocks:
        is_dense = isinstance(matrix, np.ndarray)
        part = (matrix.conj() if np.iscomplexobj(matrix) else matrix) * factors[:, None]
        if np.iscomplexobj(part) and real_unknown:
            part = part.real
        elif np.iscomplexobj(part) and is_dense:
            part = part.view(float)
        elif np.iscomplexobj(part):
            part = part.tocsr()
            columns = (2 * part.indices[:, None].astype(np.int64) + [0, 1]).ravel()
            shape = (part.shape[0], 2 * part.shape[1])
            part = type(part)((part.data.view(float), columns, 2 * part.indptr.astype(np.int64)), shape)
        parts.append(part)
    if all(isinstance(part, np.ndarray) for part in parts):
        return parts[0] if len(parts) == 1 else np.hstack(parts)
    from scipy import sparse

    return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
