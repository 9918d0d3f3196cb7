"""A proof that a point of a convex problem is nearly optimal.

Any slopes s of the loss and u of the regularizer with J's + u = 0 bound the optimum from below. The point is then
above it by at most the sum of their Fenchel-Young gaps. The equation is asked to hold to the rounding of its terms, so
the proof is exact for a matrix whose columns differ from the given ones in their last digits.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import EPSILON, Floats
from ..engine.cache import call
from ..engine.losses import Loss
from ..engine.passes import duality_gaps
from ..problems.shard import Shard, Shards, total
from ..regularizers.base import Terms
from .interior import Minimum
from .rows import Rows

MOST_REPAIRS = 9
LEAST_SLOPE = 0.01  # of the typical one. Counted for every row, so that rounding is not 0 where all slopes vanish.


class Dual(NamedTuple):
    """The slopes that the shards keep with the rows `name`, and the range of u that balances them to rounding."""

    name: str
    lowest: Floats
    highest: Floats

    def excess(self, shards: Shards, name: str, loss: Loss, terms: Terms, x: Floats) -> float:
        """How far above the optimum x is, at most. The shards keep the rows at x under `name`."""
        return _terms_gap(terms, x, self.lowest, self.highest) + total(shards, _loss_gap, self.name, name, loss)


def dual_point(minimum: Minimum, loss: Loss, terms: Terms, wanted: float) -> Dual:
    """The model's slopes, repaired until what they leave unbalanced adds at most `wanted` to the gap."""
    newton, u = minimum.newton, minimum.subgradient
    batch = newton.batch
    batch.each(_take_slopes, loss)
    least = LEAST_SLOPE * math.sqrt(batch.sum(_mean_square_slope))
    rounding = EPSILON * (4 + math.sqrt(batch.count) / 2) * np.sqrt(batch.read(_squared_terms, least))
    for repair in range(MOST_REPAIRS + 1):
        balance = batch.read(_balance)
        dual = Dual(batch.name, -balance - rounding, -balance + rounding)
        is_balanced = (
            _terms_gap(terms, minimum.point, dual.lowest, dual.highest) <= wanted
            or (abs(balance + u) <= rounding).all()
        )
        if is_balanced or repair == MOST_REPAIRS or batch.meter.is_spent:
            break
        if repair % 3 == 0 and repair:  # weights that span many powers of ten can add more rounding than they take out
            batch.each(_soften)
            newton.reweigh_rows()
            newton.set_diagonal(np.sqrt(newton.diagonal * batch.read(Rows.mean_squares) / batch.count))
        # So can a move along nearly dependent columns. One such move is enough.
        direction = newton.solve(-balance - u, 1e-8, only_strong=repair % 3 > 0)
        batch.count_pass()
        batch.each(_repair, loss, direction)
        u = u + newton.diagonal * direction
    return dual


def _take_slopes(rows: Rows, loss: Loss) -> None:
    rows.slopes = rows.model.s.clip(*loss.slope_range())


def _mean_square_slope(rows: Rows) -> float:
    return float(rows.weights @ rows.slopes**2)


def _squared_terms(rows: Rows, least: float) -> Floats:
    return rows.jacobian.squares(rows.weights * (rows.slopes**2 + least**2))


def _balance(rows: Rows) -> Floats:
    return rows.jacobian.adjoint(rows.weights * rows.slopes)


def _soften(rows: Rows) -> None:
    rows.model_by(np.sqrt(rows.model.curvatures))


def _repair(rows: Rows, loss: Loss, direction: Floats) -> None:
    changed = rows.slopes + rows.model.curvatures * rows.jacobian.times(direction)
    rows.slopes = changed.clip(*loss.slope_range())


def _loss_gap(shard: Shard, dual_name: str, name: str, loss: Loss) -> float:
    dual, rows = shard.kept[dual_name], shard.kept[name]

    def gaps_of(span: slice) -> Floats:
        gaps = np.empty(span.stop - span.start)
        call(duality_gaps, loss, rows.values[span], dual.slopes_of_whole(span), gaps)
        return gaps

    return max(rows.mean_of(gaps_of), 0.0)


def _terms_gap(terms: Terms, x: Floats, lowest: Floats, highest: Floats) -> float:
    """omega(x) + omega*(u) - u.x, for the u between `lowest` and `highest` that is nearest a subgradient at x."""
    l1, ridge, lower, upper, balls, radius, _ = terms
    least = np.where(x <= lower, -np.inf, ridge * x + np.where(x > 0, l1, -l1))
    most = np.where(x >= upper, np.inf, ridge * x + np.where(x < 0, -l1, l1))
    u = ((lowest + highest) / 2).clip(least, most).clip(lowest, highest)
    beyond = np.sign(u) * np.maximum(np.abs(u) - l1, 0)
    y = np.where(beyond == 0, 0.0, beyond / ridge).clip(lower, upper)  # where omega* is attained
    gap = 0.0
    for block in balls:
        gap += radius * np.linalg.norm(u[block]) - u[block] @ x[block]
        y[block] = x[block]
    if not np.isfinite(y).all():
        return math.inf
    return max(gap + float(u @ (y - x) - l1 @ (np.abs(y) - np.abs(x)) - ridge @ ((y - x) * (y + x)) / 2), 0.0)
