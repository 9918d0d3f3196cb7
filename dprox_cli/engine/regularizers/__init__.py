"""Regularizers omega. Each gives its Euclidean prox, from which `mirror` builds the Bregman one."""

from typing import Any, NamedTuple, Protocol

from ..jit import Floats, inlined


class Point(NamedTuple):
    """scale (w - shift g), left unevaluated so that a prox can form it on the fly."""

    w: Floats
    g: Floats
    shift: float
    scale: float


class Regularizer(Protocol):
    def value(self, x: Floats) -> float:
        """omega(x), for a feasible x."""

    def prox(self, point: Point, step: float, out: Floats) -> tuple[float, float]:
        """Write argmin step omega(x) + norm(x - point)^2 / 2 to `out`; return <g, out> and <out, out>."""

    def flat_radius(self) -> float:
        """omega is constant within this distance of 0, so steps there need no prox. Negative if nowhere."""

    def is_radial(self) -> bool:
        """Whether omega is the indicator of the ball of `flat_radius`."""


@inlined
def entrywise_prox(regularizer: Any, point: Point, step: float, out: Floats) -> tuple[float, float]:
    """`prox` for a regularizer that treats entry j by `shrink(j, value, step)`."""
    w, g, shift, scale = point
    along = norm2 = 0.0
    for j in range(len(out)):
        entry = regularizer.shrink(j, scale * (w[j] - shift * g[j]), step)
        out[j] = entry
        along += g[j] * entry
        norm2 += entry * entry
    return along, norm2
