from typing import NamedTuple

from ...arrays import Floats, Integers
from ...component import component
from ...engine.simd import prefetch


@component
class Entries(NamedTuple):
    """c_i(L, R) = L_j.R_l - M_jl for the i-th observed entry (j, l).

    x holds L above R, row by row. `offsets[i]` says where L_j and R_l begin in it.
    """

    offsets: Integers
    b: Floats
    rank: int

    def width(self) -> int:
        return 2 * self.rank

    def linearize(self, i: int, z: Floats, coefficients: Floats) -> tuple[float, float, float]:
        product = norm2 = 0.0
        for k in range(self.rank):
            left, right = z[self.offsets[i, 0] + k], z[self.offsets[i, 1] + k]
            coefficients[k], coefficients[self.rank + k] = right, left
            product += left * right
            norm2 += left * left + right * right
        return product - self.b[i], 2 * product, norm2

    def gradient_dot(self, i: int, coefficients: Floats, x: Floats) -> float:
        total = 0.0
        for k in range(self.rank):
            total += coefficients[k] * x[self.offsets[i, 0] + k]
            total += coefficients[self.rank + k] * x[self.offsets[i, 1] + k]
        return total

    def move(self, i: int, coefficients: Floats, factor: float, x: Floats) -> None:
        for k in range(self.rank):
            x[self.offsets[i, 0] + k] += factor * coefficients[k]
            x[self.offsets[i, 1] + k] += factor * coefficients[self.rank + k]

    def support(self, i: int, entries: Integers) -> int:
        for k in range(self.rank):
            entries[k], entries[self.rank + k] = self.offsets[i, 0] + k, self.offsets[i, 1] + k
        return 2 * self.rank

    def prefetch(self, i: int) -> None:
        prefetch(self.offsets, 2 * i)
        prefetch(self.b, i)


def list_supports(inner: Entries, columns: Integers) -> None:
    """For each sample, the entry of x that each of its coefficients belongs to."""
    for i in range(len(columns)):
        inner.support(i, columns[i])
