import math
from typing import NamedTuple

from ...arrays import Floats, Integers
from ...component import component
from ...engine.jit import inlined
from ...engine.matrices import Matrix

INTENSITIES = math.inf  # as an offset


@inlined
def compared(square: float, b: float, offset: float) -> tuple[float, float]:
    """c, and its derivative by the square: square - b, or sqrt(square + offset) - sqrt(b + offset)."""
    if offset == INTENSITIES:
        return square - b, 1.0
    root = math.sqrt(square + offset)
    # As a quotient, which stays exact when the offset is large.
    value = (square - b) / (root + math.sqrt(b + offset)) if b + offset > 0 else root
    return value, 0.5 / root if root > 0 else 0.0


def recompare(b: Floats, offset: float, values: Floats, norms2: Floats, coefficients: Floats) -> None:
    """Turn a linearization that compares intensities into one with that offset."""
    for i in range(len(b)):
        square = 0.0
        for k in range(coefficients.shape[1]):
            square += coefficients[i, k] ** 2 / 4
        values[i], slope = compared(square, b[i], offset)
        norms2[i] *= slope * slope
        for k in range(coefficients.shape[1]):
            coefficients[i, k] *= slope


@component
class Square(NamedTuple):
    """c_i(x) compares (a_i.x)^2 with b_i. All is real."""

    A: Matrix
    b: Floats
    offset: float

    def width(self) -> int:
        return 1

    def linearize(self, i: int, z: Floats, coefficients: Floats) -> tuple[float, float, float]:
        product = self.A.dot_row(i, z).real
        value, slope = compared(product * product, self.b[i], self.offset)
        coefficients[0] = factor = 2 * slope * product
        return value, factor * product, factor * factor * self.A.norms2[i]

    def gradient_dot(self, i: int, coefficients: Floats, x: Floats) -> float:
        return coefficients[0] * self.A.dot_row(i, x).real

    def move(self, i: int, coefficients: Floats, factor: float, x: Floats) -> None:
        self.A.add_row(i, factor * coefficients[0], x)

    def support(self, i: int, entries: Integers) -> int:
        return self.A.list_columns(i, 0, entries, 0)  # type: ignore[union-attr]

    def prefetch(self, i: int) -> None:
        self.A.prefetch(i)


@component
class SumOfSquares(NamedTuple):
    """c_i(X) compares norm(X' a_i)^2 with b_i: complex and rank-r phase retrieval.

    x holds the columns of X one after another. The coefficients are the real parts of 2 X' a_i, followed for a
    complex A by the imaginary parts.
    """

    A: Matrix
    b: Floats
    offset: float
    parts: int
    rank: int
    length: int  # of a column

    def width(self) -> int:
        return self.parts * self.rank

    def column(self, k: int) -> slice:
        return slice(k * self.length, (k + 1) * self.length)

    def coefficient(self, k: int, coefficients: Floats) -> complex:
        return complex(coefficients[k], coefficients[self.rank + k] if self.parts == 2 else 0.0)

    def linearize(self, i: int, z: Floats, coefficients: Floats) -> tuple[float, float, float]:
        squares = norm2 = 0.0
        for k in range(self.rank):
            product = self.A.dot_row(i, z[self.column(k)])
            coefficients[k] = 2 * product.real
            if self.parts == 2:
                coefficients[self.rank + k] = 2 * product.imag
            squares += product.real**2 + product.imag**2
            norm2 += 4 * self.A.move_norm2(i, product)
        value, slope = compared(squares, self.b[i], self.offset)
        if self.offset != INTENSITIES:
            for k in range(self.width()):
                coefficients[k] *= slope
        return value, 2 * slope * squares, slope * slope * norm2

    def gradient_dot(self, i: int, coefficients: Floats, x: Floats) -> float:
        total = 0.0
        for k in range(self.rank):
            factor, product = self.coefficient(k, coefficients), self.A.dot_row(i, x[self.column(k)])
            total += factor.real * product.real + factor.imag * product.imag
        return total

    def move(self, i: int, coefficients: Floats, factor: float, x: Floats) -> None:
        for k in range(self.rank):
            self.A.add_row(i, factor * self.coefficient(k, coefficients), x[self.column(k)])

    def support(self, i: int, entries: Integers) -> int:
        count = 0
        for k in range(self.rank):
            count = self.A.list_columns(i, k * self.length, entries, count)  # type: ignore[union-attr]
        return count

    def prefetch(self, i: int) -> None:
        self.A.prefetch(i)
