from typing import NamedTuple

from ..jit import Floats, component
from ..matrices import Matrix


@component
class PhaseRetrieval(NamedTuple):
    """c_i(x) = (a_i.x)^2 - b_i"""

    A: Matrix
    b: Floats

    def width(self) -> int:
        return 1

    def linearize(self, i: int, z: Floats, coefficients: Floats) -> tuple[float, float, float]:
        product = self.A.dot_row(i, z)
        coefficients[0] = 2 * product
        square = product * product
        return square - self.b[i], 2 * square, 4 * square * self.A.norms2[i]

    def gradient_dot(self, i: int, coefficients: Floats, x: Floats) -> float:
        return coefficients[0] * self.A.dot_row(i, x)

    def move(self, i: int, coefficients: Floats, factor: float, x: Floats) -> None:
        self.A.add_row(i, factor * coefficients[0], x)

    def prefetch(self, i: int) -> None:
        self.A.prefetch(i)
