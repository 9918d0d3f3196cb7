"""Convex outer functions h."""

from typing import Protocol


class Loss(Protocol):
    def value(self, t: float) -> float:
        """h(t)"""

    def slope(self, t: float) -> float:
        """A subgradient of h at t; 0 at a kink."""

    def implicit_slope(self, r: float, q: float) -> float:
        """The s that is a subgradient of h at r - q s, for q >= 0."""

    def conjugate(self, s: float) -> float:
        """h*(s), for s among the slopes of h."""

    def quadratic_conjugate(self) -> tuple[float, float, float]:
        """(lo, hi, mu) if h*(s) = mu s^2 / 2 on [lo, hi]; otherwise an empty range."""
