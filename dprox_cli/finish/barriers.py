"""The regularizer's part of an interior-point step."""

from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..regularizers.base import Terms
from .cone import Cone
from .newton import Newton
from .pieces import Pieces, Room, kinked, walled


def terms_value(terms: Terms, x: Floats) -> float:
    return float(np.abs(x) @ terms.l1 + (x * x) @ terms.ridge / 2)


def nearest_feasible(terms: Terms, x: Floats) -> Floats:
    x = x.clip(terms.lower, terms.upper)
    for block in terms.balls:
        if (norm := np.linalg.norm(x[block])) > terms.radius:
            x[block] *= terms.radius / norm
    return x


def has_barriers(terms: Terms) -> bool:
    return bool(terms.balls or terms.l1.any() or np.isfinite(terms.lower).any() or np.isfinite(terms.upper).any())


class Barriers:
    """Each kink, each bound and each ball weighs as much as one row."""

    def __init__(self, terms: Terms, x: Floats, units: Floats, weight: float, barrier: float) -> None:
        """A change of `units` in an entry of x changes a typical residual by its own size."""
        self._terms, self._weight = terms, weight
        self._groups: list[tuple[Integers, int, Pieces]] = []  # each with t = sign x[entries] + constant
        if len(entries := np.flatnonzero(terms.l1)):
            limits, weights = terms.l1[entries] / weight, np.full(len(entries), weight)
            self._groups.append((entries, 1, kinked(x[entries], weights, -limits, limits, barrier)))
        for sign, bounds in ((1, terms.upper), (-1, terms.lower)):
            if len(entries := np.flatnonzero(np.isfinite(bounds))):
                width = (terms.upper - terms.lower)[entries]
                least = np.minimum(units[entries], np.where(width > 0, width / 2, np.inf))
                pieces = walled(sign * (x - bounds)[entries], np.full(len(entries), weight), least, barrier)
                self._groups.append((entries, sign, pieces))
        self._cones = [(block, Cone(x[block], terms.radius, weight, barrier)) for block in terms.balls]
        self._all: list[Any] = [part[-1] for part in (*self._groups, *self._cones)]
        self.mass = sum(part.mass for part in self._all)

    def reweigh(self) -> Floats:
        """The diagonal that these add to the Newton matrix."""
        diagonal = np.zeros(len(self._terms.l1))
        for entries, _, pieces in self._groups:
            diagonal[entries] += self._weight * pieces.reweigh()
        self._normals = np.zeros((len(self._cones), len(diagonal)))
        self._responses: Any = None
        for normal, (block, cone) in zip(self._normals, self._cones, strict=True):
            cone.reweigh()
            normal[block] = cone.normal
            diagonal[block] += self._weight * cone.stiffness
        return diagonal

    def subgradient(self) -> Floats:
        """The slopes that have been reached, as a vector."""
        total = self._scattered([pieces.s for *_, pieces in self._groups])
        for block, cone in self._cones:
            total[block] -= self._weight * cone.z[1:]
        return total

    def _scattered(self, slopes: list[Floats]) -> Floats:
        total = np.zeros(len(self._terms.l1))
        for (entries, sign, _), own in zip(self._groups, slopes, strict=True):
            total[entries] += sign * self._weight * own
        return total

    def direction(
        self, newton: Newton, gradient: Floats, barrier: float, correction: float, tolerance: float
    ) -> tuple[Floats, Room]:
        """The Newton step, given the gradient of everything else."""
        gradient = gradient + self._scattered([pieces.pull(barrier, correction) for *_, pieces in self._groups])
        if self._terms.balls:
            direction, room = self._within_balls(newton, gradient, barrier, correction, tolerance)
        else:
            direction, room = newton.solve(-gradient, tolerance), Room()
        rooms = [pieces.follow(sign * direction[entries]) for entries, sign, pieces in self._groups]
        return direction, Room.shared([room, *rooms])

    def _within_balls(
        self, newton: Newton, gradient: Floats, barrier: float, correction: float, tolerance: float
    ) -> tuple[Floats, Room]:
        """An active ball's stiffness would swamp the Newton matrix, so its slope is solved for beside it."""
        normals, excess = self._normals, np.empty(len(self._cones))
        if self._responses is None:
            self._responses = np.array([newton.solve(self._weight * normal, tolerance / 100) for normal in normals])
        for k, (block, cone) in enumerate(self._cones):
            pull, excess[k] = cone.pull(barrier, correction)
            gradient[block] += pull
        free, give = newton.solve(-gradient, tolerance), np.diag([0.5 / cone.stiffness for _, cone in self._cones])
        forces = np.linalg.solve(normals @ self._responses.T + give, normals @ free + excess)
        direction = free - forces @ self._responses
        rooms = [cone.follow(direction[block], force) for (block, cone), force in zip(self._cones, forces, strict=True)]
        return direction, Room.shared(rooms)

    def move(self, primal: float, dual: float) -> float:
        """Returns the complementarity."""
        return sum(part.move(primal, dual) for part in self._all)
