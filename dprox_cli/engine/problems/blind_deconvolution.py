from typing import NamedTuple

from ..jit import Floats, component
from ..matrices import Matrix


@component
class BlindDeconvolution(NamedTuple):
    """c_i(p, q) = (u_i.p)(v_i.q) - b_i, where p is x[:split] and q is the rest."""

    U: Matrix
    V: Matrix
    b: Floats
    split: int

    def width(self) -> int:
        return 2

    def products(self, i: int, x: Floats) -> tuple[float, float]:
        return self.U.dot_row(i, x[: self.split]), self.V.dot_row(i, x[self.split :])

    def linearize(self, i: int, z: Floats, coefficients: Floats) -> tuple[float, float, float]:
        up, vq = self.products(i, z)
        coefficients[0], coefficients[1] = vq, up
        return up * vq - self.b[i], 2 * up * vq, vq * vq * self.U.norms2[i] + up * up * self.V.norms2[i]

    def gradient_dot(self, i: int, coefficients: Floats, x: Floats) -> float:
        up, vq = self.products(i, x)
        return coefficients[0] * up + coefficients[1] * vq

    def move(self, i: int, coefficients: Floats, factor: float, x: Floats) -> None:
        self.U.add_row(i, factor * coefficients[0], x[: self.split])
        self.V.add_row(i, factor * coefficients[1], x[self.split :])

    def prefetch(self, i: int) -> None:
        self.U.prefetch(i)
        self.V.prefetch(i)
