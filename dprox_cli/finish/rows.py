"""Linearized rows c + J d. Each shard keeps its own `Rows`, and a `Batch` asks all of them at once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import cores
from ..arrays import Floats
from ..engine.cache import call
from ..engine.losses import Loss, is_piecewise_linear
from ..engine.passes import NOTHING, loss_terms
from ..meter import Meter
from ..problems.jacobian import Implicit, Jacobian
from ..problems.shard import Shard, Shards, View
from .pieces import Parabolas, Pieces, Room, kinked
from .residuals import losses_of

NUMBER_COST = 8  # of computing a number for a row, as entries of a matrix that are read
LEVEL_ROWS = 1024  # of a shard, that a typical residual is read from while a model is minimized


class Standing(NamedTuple):
    """Of the model, at the point that its minimization has reached."""

    complementarity: float
    decrease: float
    level: float


class Rows:
    """`weights` add up to 1 over all shards."""

    model: Pieces | Parabolas
    norms2: Floats  # of the gradients
    has_even_columns = False  # so that their mean squares follow from `norms2`, with no pass
    slopes: Floats  # of a dual point
    _moved: Any

    def __init__(self, jacobian: Jacobian, values: Floats, weights: Floats) -> None:
        self.jacobian, self.values, self.weights = jacobian, values, weights

    def extent(self) -> Floats:
        return np.array(
            [self.jacobian.count, self.jacobian.entries, self.jacobian.gram_cost, not self.has_even_columns]
        )

    def mean_loss(self, loss: Loss) -> float:
        return self.mean_of(lambda span: losses_of(loss, self.values[span]))

    def mean_of(self, numbers: Callable[[slice], Floats]) -> float:
        """Span by span, which shares the work among threads and needs little memory."""
        spans = cores.spans(len(self.values), NUMBER_COST * len(self.values))
        return float(cores.summed(lambda span: np.dot(self.weights[span], numbers(span)), spans))

    def slopes_of_whole(self, span: slice) -> Floats:
        """The dual point's, for those of the shard's rows."""
        return self.slopes[span]

    def leave_out_beyond(self, loss: Loss, cap: float) -> float:
        """Returns what those rows add to the mean loss when they are capped."""
        is_beyond = np.abs(self.values) > cap
        constant = self.weights[is_beyond] @ losses_of(loss, self.values[is_beyond].clip(-cap, cap))
        self.weights = np.where(is_beyond, 0.0, self.weights)
        return float(constant)

    def mean_squares(self) -> Floats:
        return self._squares(self.weights)

    def _squares(self, weights: Floats) -> Floats:
        size = self.jacobian.size
        return np.full(size, weights @ self.norms2 / size) if self.has_even_columns else self.jacobian.squares(weights)

    # The model of the loss

    def model_exactly(self, loss: Loss, barrier: float, direction: Floats) -> Floats:
        """Begun at the end of `direction`. Returns the barrier's mass."""
        self._loss, self._losses = loss, losses_of(loss, self.values)
        values = self.values + self.jacobian.times(direction) if direction.any() else self.values
        self.model = kinked(
            values, self.weights, *loss.slope_range(), barrier, None if is_piecewise_linear(loss) else loss
        )
        return np.array(self.model.mass)

    def model_by_parabolas(self, loss: Loss, from_above: bool) -> None:
        """`from_above`: a row on a straight part of the loss gets the parabola that lies above all of it."""
        slopes, curvatures = np.empty((2, len(self.values)))
        call(loss_terms, loss, self.values, NOTHING, slopes, curvatures)
        if from_above:
            np.divide(slopes, self.values, out=curvatures, where=(curvatures == 0) & (self.values != 0))
        self.model_by(curvatures, slopes)

    def model_by(self, curvatures: Floats, slopes: Floats | None = None) -> None:
        """Without `slopes`, for linear algebra alone."""
        self.slopes_before, self._moved = np.zeros(len(curvatures)) if slopes is None else slopes, 0.0
        self.model = Parabolas(self.values, self.slopes_before, curvatures)

    def decrease_by(self, change: Floats) -> float:
        """Of the model, when the rows' values change by that much."""
        if isinstance(self.model, Parabolas):
            return -float((self.weights * change) @ (self.slopes_before + self.model.curvatures * change / 2))
        return float(self.weights @ (self._losses - losses_of(self._loss, self.values + change)))

    def decrease_along(self, direction: Floats) -> float:
        return self.decrease_by(self.jacobian.times(direction))

    # An interior-point step

    def reweigh(self) -> None:
        self.curvatures = self.weights * self.model.reweigh()

    def pull(self, barrier: float, correction: float) -> Floats:
        return self.jacobian.adjoint(self.weights * self.model.pull(barrier, correction))

    def follow(self, direction: Floats) -> Room:
        return self.model.follow(self.jacobian.times(direction))

    def move(self, primal: float, dual: float) -> Standing:
        model = self.model
        complementarity = model.move(primal, dual)
        if isinstance(model, Parabolas):  # summed apart from the values, which can be far larger
            self._moved = self._moved + primal * model.t_change
        change = self._moved if isinstance(model, Parabolas) else model.t - self.values
        sizes = np.abs(model.t[:: len(model.t) // LEVEL_ROWS + 1])
        level = np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]
        return Standing(complementarity, self.decrease_by(change), level)

    # The Newton matrix J' diag(curvatures) J

    def gram(self) -> Floats:
        return self.jacobian.gram(self.curvatures)

    def diagonal(self) -> Floats:
        return self._squares(self.curvatures)

    def normal(self, direction: Floats) -> Floats:
        return self.jacobian.normal(self.curvatures, direction)

    def restricted(self, basis: Floats) -> Floats:
        return self.jacobian.restricted(self.curvatures, basis)


class Batch:
    """The `Rows` that the shards keep under `name`."""

    def __init__(self, shards: Shards, name: str, meter: Meter, whole: "Batch | None" = None) -> None:
        self.shards, self.name, self.meter = shards, name, meter
        self.count, self.entries, self.gram_cost, uneven = self.sum(Rows.extent)
        self.has_even_columns = not uneven
        self._share = self.count / whole.count if whole else 1.0

    def each(self, method: Callable[..., Any], *arguments: Any) -> list[Any]:
        return self.shards.each(_ask, self.name, method, arguments)

    def sum(self, method: Callable[..., Any], *arguments: Any) -> Any:
        first, *others = self.each(method, *arguments)
        return sum(others, first)

    def read(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """`sum`, of a method that passes over J."""
        self.count_pass()
        return self.sum(method, *arguments)

    def mean_squares(self) -> Floats:
        return self.read(Rows.mean_squares)

    def count_pass(self) -> None:
        self.meter.count(self._share)


def _ask(shard: Shard, name: str, method: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return method(shard.kept[name], *arguments)


def keep_rows(shard: Shard, name: str, x: Floats, view: View, negligible: float) -> tuple[Floats, Floats]:
    """Linearized at the user's x. Returns `Shard.telling`."""
    before, samples, at = shard.kept.pop(name, None), shard.problem.samples, shard.at(x, view)
    shard.raise_fault(rejects=True)
    if shard.problem.is_linear and before:
        jacobian, weights = before.jacobian, before.weights
    else:
        jacobian = shard.jacobian(at)
        weights = shard.weights / samples if len(shard.weights) else np.full(shard.count, 1 / samples)
    rows = shard.kept[name] = Rows(jacobian, at.values, weights)
    rows.norms2, rows.has_even_columns = at.norms2, view.has_even_columns and isinstance(jacobian, Implicit)
    return shard.telling(at, negligible)
