"""Minimizing a convex model, by a primal-dual interior-point method with Mehrotra's corrector."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import EPSILON, Floats
from ..engine.losses import Loss, is_piecewise_linear
from ..regularizers.base import Terms
from .active import minimize_by_guess
from .barriers import Barriers, has_barriers, nearest_feasible, terms_value
from .newton import Newton
from .pieces import Room
from .residuals import Scales
from .rows import Batch, Rows

MOST_ITERATIONS = 150
ROUGH, FINE = 0.1, 0.01  # relative errors of the predictor's and the corrector's linear solves


class Model(NamedTuple):
    """mean_i h(c_i + g_i.(y - x)) + terms(y) + sum_j proximal_j (y_j - anchor_j)^2 / 2, as a function of y."""

    x: Floats
    loss: Loss
    terms: Terms
    scales: Scales
    objective: float  # at x
    by_parabolas: bool  # h is replaced by its second-order model ...
    from_above: bool = False  # ... or by parabolas that lie above it
    damping: Floats | float = 0.0  # a proximal term around x, in units of the Newton matrix's diagonal
    proximal: Floats | float = 0.0
    anchor: Floats | float = 0.0

    def extra(self, y: Floats) -> float:
        """Everything but the loss."""
        return terms_value(self.terms, y) + float(np.sum(self.proximal * (y - self.anchor) ** 2)) / 2


class Accuracy(NamedTuple):
    """The model's minimum is wanted to the largest of these errors."""

    of_size: float  # of the objective, with the rows that are far off counted as if they were near
    of_decrease: float = 0.0
    absolute: float = 0.0


class Minimum(NamedTuple):
    point: Floats
    decrease: float  # of the model, leaving out its damping
    error: float  # about how far above its minimum the model may still be
    newton: Newton
    subgradient: Floats  # of the terms, as the dual point has it


class Guess(NamedTuple):
    """A point near the minimum of a model that is not by parabolas."""

    point: Floats
    level: float  # about how far the residuals there are from the minimum's


def minimize(batch: Batch, model: Model, accuracy: Accuracy, guess: Guess | None = None) -> Minimum:
    start, level = guess or (model.x, model.scales.level)
    if model.by_parabolas:
        batch.each(Rows.model_by_parabolas, model.loss, model.from_above)
        return minimize_parabolas(batch, model, accuracy)
    barrier, newton = level * model.scales.slope, Newton(batch, len(model.x))
    mass = batch.sum(Rows.model_exactly, model.loss, barrier, start - model.x)
    newton.reweigh_rows()
    return _follow_path(batch, model, accuracy, newton, float(mass), barrier, start)


def minimize_parabolas(batch: Batch, model: Model, accuracy: Accuracy) -> Minimum:
    """Those that the rows hold already."""
    is_plain = not has_barriers(model.terms)
    newton = Newton(batch, len(model.x), is_easy=is_plain and model.from_above and batch.has_even_columns)
    newton.reweigh_rows()
    if is_plain:
        return _newton_step(batch, model, accuracy, newton)
    if newton.is_direct and not model.terms.balls and (guessed := _guessed_step(batch, model, newton)):
        return guessed
    return _follow_path(batch, model, accuracy, newton, 0.0, model.scales.level * model.scales.slope, model.x)


def _smooth_gradient(model: Model, y: Floats) -> Floats:
    return model.terms.ridge * y + model.proximal * (y - model.anchor) + model.damping * (y - model.x)


def _newton_step(batch: Batch, model: Model, accuracy: Accuracy, newton: Newton) -> Minimum:
    newton.set_diagonal(model.terms.ridge + model.proximal + model.damping)
    gradient = batch.read(Rows.pull, 0.0, 0.0) + _smooth_gradient(model, model.x)
    direction = newton.solve(-gradient, math.sqrt(max(accuracy.of_decrease, accuracy.of_size)))
    decrease = (np.sum(model.damping * direction**2) - gradient @ direction) / 2
    point = model.x + direction
    return Minimum(point, decrease, 0.0 if newton.is_accurate else decrease, newton, model.terms.ridge * point)


def _guessed_step(batch: Batch, model: Model, newton: Newton) -> Minimum | None:
    x, terms = model.x, model.terms
    gradient = batch.read(Rows.pull, 0.0, 0.0) + _smooth_gradient(model, x)
    if not (found := minimize_by_guess(newton, terms.ridge + model.proximal + model.damping, terms, x, gradient)):
        return None
    point, slopes = found
    step = point - x
    rise = gradient @ step + step @ newton.gram() @ step / 2 + np.sum((terms.ridge + model.proximal) * step**2) / 2
    return Minimum(point, terms.l1 @ (np.abs(x) - np.abs(point)) - rise, 0.0, newton, terms.ridge * point - slopes)


def _follow_path(
    batch: Batch, model: Model, accuracy: Accuracy, newton: Newton, mass: float, barrier: float, y: Floats
) -> Minimum:
    terms, scales = model.terms, model.scales
    has_walls = np.isfinite(terms.lower).any() or np.isfinite(terms.upper).any()
    columns = np.sqrt(batch.read(Rows.mean_squares)) if has_walls else np.ones(len(y))
    barriers = Barriers(
        terms, y, scales.level / np.where(columns > 0, columns, columns.max() or 1), 1 / batch.count, barrier
    )
    mass += barriers.mass
    curved = terms.ridge + model.proximal + model.damping
    # In a linear program, x and the slopes may go different lengths.
    is_linear = is_piecewise_linear(model.loss) and not (model.by_parabolas or curved.any())
    complementarity, infeasible, decrease, error = mass * barrier, 1.0, 0.0, math.inf

    def towards(aim: float, correction: float, tolerance: float) -> tuple[Floats, Room]:
        gradient = batch.read(Rows.pull, aim, correction) + _smooth_gradient(model, y)
        direction, room = barriers.direction(newton, gradient, aim, correction, tolerance)
        batch.count_pass()
        return direction, Room.shared([room, *batch.each(Rows.follow, direction)])

    for iteration in range(MOST_ITERATIONS):
        if not np.isfinite(diagonal := barriers.reweigh()).all():
            break
        if iteration and not model.by_parabolas:
            newton.reweigh_rows()
        newton.set_diagonal(curved + diagonal)
        _, room = towards(0.0, 0.0, ROUGH)
        primal, dual = room.lengths(1.0, is_linear)
        centring = min(max(1 + room.change(primal, dual) / complementarity, 1e-3), 1.0) ** 3
        # A predictor that is cut very short says little of the second-order term.
        direction, room = towards(centring * complementarity / mass, min(10 * primal, 10 * dual, 1.0), FINE)
        primal, dual = room.lengths(1 - min(max(centring, 1e-4), 0.01), is_linear)
        if max(primal, dual) < 0.01 or (infeasible < 0.01 and room.change(primal, dual) > 0):  # the corrector can cycle
            direction, room = towards(max(centring, 0.5) * complementarity / mass, 0.0, FINE)
            primal, dual = room.lengths(0.9, is_linear)
        if not (np.isfinite(direction).all() and math.isfinite(room.by_both) and max(primal, dual) > 1e-12):
            break
        y = y + primal * direction
        own, decreases, levels = zip(*batch.each(Rows.move, primal, dual), strict=True)
        complementarity, infeasible = sum(own) + barriers.move(primal, dual), infeasible * (1 - min(primal, dual))
        decrease = sum(decreases) + model.extra(model.x) - model.extra(y)
        size = min(model.objective - decrease, max(levels) * scales.slope + terms_value(terms, y))
        error = complementarity + infeasible * min(model.objective, 100 * barrier)
        wanted = max(accuracy.of_size * size, accuracy.of_decrease * decrease, accuracy.absolute)
        if error <= wanted or model.objective - decrease <= 4 * EPSILON * model.objective or batch.meter.is_spent:
            break
    point = nearest_feasible(terms, y)
    if (point != y).any():
        decrease = batch.read(Rows.decrease_along, point - model.x) + model.extra(model.x) - model.extra(point)
    return Minimum(point, decrease, error, newton, terms.ridge * y + barriers.subgradient())
