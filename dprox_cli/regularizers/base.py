"""What a regularizer's file provides: a component whose docstring and fields become its table in the spec."""

import math
from typing import Any, NamedTuple, Protocol


class Key(NamedTuple):
    """Describes a field, in its `Annotated` type."""

    description: str
    at_least: float | None = None
    above: float | None = None
    may_be_infinite: bool = False


class Terms(NamedTuple):
    """sum_j l1_j abs(x_j) + ridge_j x_j^2 / 2, with lower <= x <= upper: what the finishing solver can minimize.

    Each of those four is one number or an array. `concavity` is how fast the true omega's slope can fall.
    """

    l1: Any = 0.0
    ridge: Any = 0.0
    lower: Any = -math.inf
    upper: Any = math.inf
    balls: tuple[slice, ...] = ()  # blocks of x whose norms are at most `radius`
    radius: float = math.inf
    concavity: float = 0.0

    @property
    def has_penalty(self) -> bool:
        """Of terms that are arrays, as a regularizer gives them for all of x."""
        return bool(self.l1.any() or self.ridge.any())


class Penalty(Protocol):
    def entry_value(self, t: float) -> float:
        """omega's term for an entry t that is feasible. Compiled."""

    def shrink(self, t: float, step: float) -> float:
        """argmin over u of step entry_value(u) + (u - t)^2 / 2. Compiled."""

    def convex_terms(self, x: Any) -> Terms:
        """omega itself if it is convex. Otherwise terms that, plus a constant, lie above it and touch it at x."""
