"""The function that is minimized, with the units that its data give."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..engine.losses import Loss
from ..engine.losses.piecewise import Piecewise
from ..engine.passes import penalty
from ..engine.regularizers import Regularizer
from ..meter import Meter
from ..problems.base import Problem
from ..problems.shard import AS_STATED, Shard, Shards, View, total
from ..regularizers.base import Terms
from .residuals import NEGLIGIBLE, Scales, losses_of, residual_level, scales_of
from .rows import Batch, keep_rows


class Objective(NamedTuple):
    """psi, in the user's variables."""

    shards: Shards
    problem: Problem
    loss: Loss
    regularizer: Regularizer
    measurement_size: float
    view: View = AS_STATED
    cap: float = math.inf  # a larger residual counts as one of this size, so that it pulls on nothing

    @property
    def negligible(self) -> float:
        return NEGLIGIBLE * self.measurement_size

    @property
    def terms(self) -> Terms:
        """The regularizer's, at 0."""
        return self.regularizer.convex_terms(np.zeros(self.problem.size))

    def at(self, x: Floats, rejects: bool = True) -> float:
        """With `rejects`, a point outside a user's domain has the value NaN, and is no error."""
        return float(self.at_each(x[None], rejects)[0])

    def at_each(self, points: Floats, rejects: bool = True) -> Floats:
        losses = total(self.shards, _total_losses, self.loss, points, self.view, self.cap, rejects)
        is_free = self.regularizer.flat_radius() >= 0
        return losses / self.problem.samples + (0.0 if is_free else [penalty(self.regularizer, x) for x in points])

    def linearize(self, name: str, x: Floats, meter: Meter) -> tuple[Batch, Floats, Floats]:
        """The shards keep the rows under `name`. Also returns c and <g, g> of the rows that represent all."""
        parts = self.shards.each(keep_rows, name, x, self.view, self.negligible)
        values, norms2 = map(np.concatenate, zip(*parts, strict=True))
        meter.count(1)
        return Batch(self.shards, name, meter), values, norms2

    def scales(self, values: Floats, norms2: Floats, x: Floats) -> Scales:
        """From c and <g, g> of some rows at x."""
        freedom = self.problem.freedom_at(x) / self.problem.samples
        level = (
            1.0 if self.problem.classifies else residual_level(values, norms2, freedom)
        )  # margins have their own unit
        return scales_of(self.loss, level, self.measurement_size)

    def smoothed(self, scales: Scales, width: float) -> "Objective":
        """With any kink rounded off over `width` typical residuals."""
        lo, hi, mu = self.loss.quadratic_conjugate()
        if not 0 < hi - lo < math.inf:
            return self
        return self._replace(loss=Piecewise(lo, hi, max(mu, width * scales.level / max(hi, -lo))))

    def suits_parabolas(self, values: Floats) -> bool:
        """Whether so many of these residuals lie where the loss curves that a second-order model is good."""
        lo, hi, mu = self.loss.quadratic_conjugate()
        share = float(np.mean((lo * mu < values) & (values < hi * mu))) if mu and hi - lo < math.inf else 0.0
        return not 0 < hi - lo < math.inf or share > min(0.2 + 2 * self.problem.freedom / self.problem.samples, 0.999)


def _total_losses(shard: Shard, loss: Loss, points: Floats, view: View, cap: float, rejects: bool) -> Floats:
    if cap == math.inf:
        losses = shard.total_losses(loss, points, view)
    else:
        each = np.array([losses_of(loss, shard.values(x, view).clip(-cap, cap)) for x in points])
        losses = each @ shard.weights if len(shard.weights) else each.sum(axis=1)
    shard.raise_fault(rejects)
    return losses
