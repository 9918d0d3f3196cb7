from typing import NamedTuple

from ..jit import Floats, component
from ..matrices import Matrix


@component
class SumOfSquares(NamedTuple):
    """c_i(X) = norm(A_i X)^2 - b_i: complex and rank-r phase retrieval.

    A_i is `parts` consecutive rows of A: one for real data, and for complex data two, which give the
    real and the imaginary part. x holds the columns of X one after another.
    """

    A: Matrix
    b: Floats
    overlaps: Floats  # with two parts, the product of a sample's rows
    parts: int
    rank: int
    length: int

    def width(self) -> int:
        return self.parts * self.rank

    def term(self, i: int, term: int, x: Floats) -> tuple[int, Floats]:
        """The row of A and the column of X whose product is one of the squared terms."""
        second_part = int(term >= self.rank)
        first = (term - second_part * self.rank) * self.length
        return i * self.parts + second_part, x[first : first + self.length]

    def linearize(self, i: int, z: Floats, coefficients: Floats) -> tuple[float, float, float]:
        squares = norm2 = 0.0
        for term in range(self.width()):
            row, column = self.term(i, term, z)
            product = self.A.dot_row(row, column)
            coefficients[term] = 2 * product
            squares += product * product
            norm2 += 4 * product * product * self.A.norms2[row]
            if term >= self.rank:
                norm2 += 4 * product * coefficients[term - self.rank] * self.overlaps[i]
        return squares - self.b[i], 2 * squares, abs(norm2)

    def gradient_dot(self, i: int, coefficients: Floats, x: Floats) -> float:
        total = 0.0
        for term in range(self.width()):
            row, column = self.term(i, term, x)
            total += coefficients[term] * self.A.dot_row(row, column)
        return total

    def move(self, i: int, coefficients: Floats, factor: float, x: Floats) -> None:
        for term in range(self.width()):
            row, column = self.term(i, term, x)
            self.A.add_row(row, factor * coefficients[term], column)

    def prefetch(self, i: int) -> None:
        self.A.prefetch(i * self.parts)
