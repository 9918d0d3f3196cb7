"""The algebra of an interior-point step, for many one-dimensional functions at once.

Each has an argument t and a slope s. A Newton step that changes t by dt changes s by curvature dt + (pull - s).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..engine.cache import call
from ..engine.losses import Loss
from ..engine.passes import NOTHING
from ..engine.path import Path, find_changes, find_curvatures, find_pulls, take_step


class Room(NamedTuple):
    """Along a direction: how far each side can go, and the complementarity as a function of both lengths."""

    primal: float = math.inf
    dual: float = math.inf
    by_primal: float = 0.0
    by_dual: float = 0.0
    by_both: float = 0.0

    @staticmethod
    def shared(rooms: list["Room"]) -> "Room":
        primal, dual, *changes = zip(*rooms, strict=True)
        return Room(min(primal), min(dual), *map(sum, changes))

    def lengths(self, share: float, may_differ: bool) -> tuple[float, float]:
        primal, dual = min(share * self.primal, 1.0), min(share * self.dual, 1.0)
        return (primal, dual) if may_differ else (min(primal, dual),) * 2

    def change(self, primal: float, dual: float) -> float:
        return primal * self.by_primal + dual * (self.by_dual + primal * self.by_both)


class Pieces:
    """h(t) = max over lo <= s <= hi of s t - h*(s). Without a `loss`, h* is 0.

    `slacks` holds s - lo and, unless hi is infinite, hi - s. `multipliers` are those of the same bounds.
    """

    def __init__(
        self, t: Floats, s: Floats, weights: Floats, slacks: Floats, multipliers: Floats, loss: Loss | None = None
    ) -> None:
        self.t, self.s, self._loss, self.mass = t.copy(), s, loss, len(slacks) * float(weights.sum())
        (self.curvatures, excess, s_change), (aims, changes) = np.zeros((3, len(t))), np.zeros((2, *slacks.shape))
        self._path = Path(weights, self.t, s, slacks, multipliers, self.curvatures, excess, aims, s_change, changes)
        self._shares = np.empty((2, *slacks.shape))

    def reweigh(self) -> Floats:
        """The curvatures at the current point."""
        self._beyond, bends = self.t, NOTHING
        if self._loss is not None:
            slope, bend = self._loss.conjugate_derivatives(self.s, *self._path.slacks[::-1])
            self._beyond, bends = self.t - slope, np.full(len(self.t), bend)
        call(find_curvatures, self._path, bends)
        return self.curvatures

    def pull(self, barrier: float, correction: float) -> Floats:
        """Aim at complementarity `barrier`, allowing for a share of the last direction's second-order term."""
        call(find_pulls, self._path, self._beyond, barrier, correction, pulls := np.empty(len(self.t)))
        return pulls

    def follow(self, t_change: Floats) -> Room:
        self.t_change = t_change
        changes = call(find_changes, self._path, t_change, self._shares)
        primal, dual = (-1 / fall if fall < 0 else math.inf for fall in self._shares.min(axis=(1, 2)))
        return Room(primal, dual, *changes)

    def move(self, primal: float, dual: float) -> float:
        """Returns the complementarity."""
        return call(take_step, self._path, self.t_change, primal, dual)


def kinked(t: Floats, weights: Floats, lo: Any, hi: Any, barrier: float, loss: Loss | None = None) -> Pieces:
    """Begun where every product of a slack and its multiplier is `barrier`."""
    width = barrier / (hi - lo)
    larger = width + np.hypot(t / 2, width) + np.abs(t) / 2
    smaller = width * larger / (larger - width)  # the same as larger - abs(t), without the cancellation
    multipliers = np.where(t > 0, [smaller, larger], [larger, smaller])
    slacks = barrier / multipliers
    return Pieces(t, np.where(t > 0, hi - slacks[1], lo + slacks[0]), weights, slacks, multipliers, loss)


def walled(t: Floats, weights: Floats, least_distance: Any, barrier: float) -> Pieces:
    """The constraints t <= 0."""
    distance = np.maximum(-t, least_distance)
    return Pieces(t, barrier / distance, weights, barrier / distance[None], distance[None])


class Parabolas:
    """The second-order model of a smooth function, behind the same methods."""

    mass = 0.0

    def __init__(self, t: Floats, s: Floats, curvatures: Floats) -> None:
        self.t, self.s, self.curvatures = t, s, curvatures

    def reweigh(self) -> Floats:
        return self.curvatures

    def pull(self, barrier: float, correction: float) -> Floats:
        return self.s

    def follow(self, t_change: Floats) -> Room:
        self.t_change = t_change
        return Room()

    def move(self, primal: float, dual: float) -> float:
        self.t, self.s = self.t + primal * self.t_change, self.s + primal * self.curvatures * self.t_change
        return 0.0
