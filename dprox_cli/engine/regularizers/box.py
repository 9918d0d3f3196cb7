from typing import NamedTuple

from ..jit import Floats, component
from . import Point, entrywise_prox


@component
class Box(NamedTuple):
    """lower_j <= x_j <= upper_j"""

    lower: Floats
    upper: Floats

    def value(self, x: Floats) -> float:
        return 0.0

    def shrink(self, j: int, value: float, step: float) -> float:
        return min(max(value, self.lower[j]), self.upper[j])

    def prox(self, point: Point, step: float, out: Floats) -> tuple[float, float]:
        return entrywise_prox(self, point, step, out)

    def flat_radius(self) -> float:
        return -1.0

    def is_radial(self) -> bool:
        return False
