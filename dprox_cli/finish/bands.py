"""A shard's side of `screening`: which of its rows are in doubt, and the few rows that then stand for all."""

import math
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..engine.losses import Loss
from ..problems.jacobian import Jacobian, explicit
from ..problems.shard import Shard
from .residuals import losses_of
from .rows import Rows


class Ranking:
    """Of a shard's rows. A row's safety is its distance from the kink, in units of its doubt."""

    strays: Integers  # merged rows that ended on the other side

    def __init__(self, doubts: Floats) -> None:
        self.doubts, self.safeties, self.sides = doubts, np.empty(len(doubts)), np.empty(len(doubts), np.int8)


class Band(Rows):
    """The rows of `whole` whose side is 0, followed by the means of those with sides 1 and -1."""

    def __init__(self, whole: Rows, ranking: Ranking, cut: float) -> None:
        self.sides = ranking.sides

        def split(span: slice, part: Jacobian) -> tuple[Integers, Any, list[Floats]]:
            by_side = (whole.weights[span] * (self.sides[span] == side) for side in (1, -1))
            sums = [np.append(part.adjoint(own), [np.dot(own, whole.values[span]), own.sum()]) for own in by_side]
            chosen = np.flatnonzero(self.sides[span] == 0)
            return span.start + chosen, part.rows(chosen), sums

        chosen, rows, sums = zip(*whole.jacobian.in_parts(split), strict=True)
        self.chosen, totals = np.concatenate(chosen), np.sum(sums, axis=0)
        values, weights = whole.values[self.chosen], whole.weights[self.chosen]
        self.merged, totals = np.array([1, -1])[totals[:, -1] > 0], totals[totals[:, -1] > 0]
        means = totals / totals[:, -1:]
        self._reaches = np.append(cut * ranking.doubts[self.chosen], np.zeros(len(means))) + 1e-300
        self._first: Any = None
        super().__init__(
            explicit(_stacked(rows, means[:, :-2])), np.append(values, means[:, -2]), np.append(weights, totals[:, -1])
        )

    def slopes_of_whole(self, span: slice) -> Floats:
        by_side, (first, end) = np.zeros(3), np.searchsorted(self.chosen, [span.start, span.stop])
        by_side[self.merged] = self.slopes[len(self.chosen) :]
        slopes = by_side[self.sides[span]]
        slopes[self.chosen[first:end] - span.start] = self.slopes[first:end]
        return slopes

    def level(self) -> float:
        """A typical residual of these rows, where they were ranked."""
        return float(np.median(self._reaches)) / 2

    def go_to(self, loss: Loss, direction: Floats) -> float:
        """Returns the mean loss there. The first visit is to where the rows were ranked."""
        self._change = self.jacobian.times(direction)
        self._first = self._change if self._first is None else self._first
        return float(self.weights @ losses_of(loss, self.values + self._change))

    def overshot(self) -> int:
        """For how many rows the last point is farther from the first than the band reaches."""
        return int(np.count_nonzero(np.abs(self._change - self._first) > self._reaches))

    def round_off(self, loss: Loss, width: float) -> None:
        """Parabolas at the last point, for a kink that is rounded off evenly, so that the minimum does not shift."""
        (lo, hi), reaches = loss.slope_range(), width * self._reaches
        places = ((self.values + self._change) / reaches).clip(-1, 1)
        curvatures = np.where(np.abs(places) < 1, (hi - lo) / 2 / reaches, 0.0)
        self.model_by(curvatures, (hi + lo) / 2 + (hi - lo) / 2 * places - curvatures * self._change)


def _stacked(rows: tuple[Any, ...], means: Floats) -> Any:
    from scipy import sparse

    if isinstance(rows[0], np.ndarray):
        return np.vstack([*rows, means])
    return sparse.vstack([*rows, sparse.csr_array(means)], "csr")


def sample(shard: Shard, source: str, name: str, share: float) -> None:
    whole = shard.kept[source]
    count = math.ceil(share * shard.count)
    rows = ((np.arange(count) + np.random.default_rng(0).random(count)) * (shard.count / count)).astype(int)
    weights = whole.weights[rows] * (whole.weights.sum() / whole.weights[rows].sum())
    shard.kept[name] = Rows(explicit(whole.jacobian.rows(rows)), whole.values[rows], weights)


def grams(rows: Rows, direction: Floats, share: float) -> Floats:
    """The mean of g g', and the same over the `share` of the rows that end nearest the kink."""
    sizes = np.abs(rows.values + rows.jacobian.times(direction))
    is_near = sizes <= np.quantile(sizes, share)
    return np.array([rows.jacobian.gram(rows.weights), rows.jacobian.gram(rows.weights * is_near / is_near.mean())])


def measure_doubt(shard: Shard, source: str, probes: Floats) -> None:
    shard.kept["ranking"] = Ranking(shard.kept[source].jacobian.row_norms(probes))


def rank(shard: Shard, source: str, direction: Floats) -> None:
    whole, ranking = shard.kept[source], shard.kept["ranking"]

    def over(span: slice, part: Jacobian) -> None:
        values = whole.values[span] + part.times(direction)
        ranking.sides[span] = 2 * (values > 0).view(np.int8) - 1
        np.divide(np.abs(values, out=values), ranking.doubts[span] + 1e-300, out=ranking.safeties[span])

    whole.jacobian.in_parts(over)


def screen(shard: Shard, source: str, name: str, share: float, with_strays: bool) -> None:
    ranking = shard.kept["ranking"]
    cut = np.quantile(ranking.safeties[shard.representatives], share)
    whole = shard.kept[source]
    whole.jacobian.in_parts(lambda span, _: np.putmask(ranking.sides[span], ranking.safeties[span] <= cut, 0))
    if with_strays:
        ranking.sides[ranking.strays] = 0
    shard.kept[name] = Band(whole, ranking, cut)


def check(shard: Shard, source: str, name: str, loss: Loss, direction: Floats) -> tuple[int, float]:
    """How many merged rows have crossed the kink, and by how much the whole model exceeds the band's."""
    whole, sides = shard.kept[source], shard.kept[name].sides

    def over(span: slice, part: Jacobian) -> tuple[Integers, Floats]:
        values = whole.values[span] + part.times(direction)
        strays = np.flatnonzero(values * sides[span] < 0)
        return span.start + strays, values[strays]

    strays, crossed = map(np.concatenate, zip(*whole.jacobian.in_parts(over), strict=True))
    shard.kept["ranking"].strays = strays
    return len(strays), float(whole.weights[strays] @ (losses_of(loss, crossed) + losses_of(loss, -crossed)))
