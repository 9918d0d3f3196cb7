from typing import NamedTuple

from ..jit import Floats, component
from . import Point, entrywise_prox


@component
class L1(NamedTuple):
    """omega(x) = sum_j weights_j abs(x_j)"""

    weights: Floats

    def value(self, x: Floats) -> float:
        total = 0.0
        for j in range(len(x)):
            total += self.weights[j] * abs(x[j])
        return total

    def shrink(self, j: int, value: float, step: float) -> float:
        threshold = step * self.weights[j]
        return value - min(max(value, -threshold), threshold)

    def prox(self, point: Point, step: float, out: Floats) -> tuple[float, float]:
        return entrywise_prox(self, point, step, out)

    def flat_radius(self) -> float:
        return -1.0

    def is_radial(self) -> bool:
        return False
