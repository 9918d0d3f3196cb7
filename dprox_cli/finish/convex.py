"""Finishing a convex problem: steps until the optimum is proved."""

import math
from dataclasses import replace

import numpy as np

from ..arrays import EPSILON, Floats
from ..engine.losses import Loss, has_bounded_slopes
from ..engine.passes import penalty
from ..meter import Meter
from ..problems.shard import Shard, total
from .barriers import has_barriers, nearest_feasible
from .certificate import dual_point
from .descent import Descent, backtracked
from .interior import Accuracy, Minimum, Model, minimize
from .newton import Newton
from .objective import Objective
from .residuals import scales_of
from .rows import Batch, Rows
from .screening import minimize_screened

GAP = 1e-8  # on objective / optimum - 1
AIM = 1e-12  # for the model: its last digits cost an iteration or two, and make x itself exact
UNSEEN = 1e-10  # added to each gap, for the rounding that the proof lets pass
MOST_FRUITLESS = 4
NEWTON_STEPS = 15  # on a smooth loss. If they are not enough, it is nearly kinked, and is treated as if it were.
WILD = 1e5  # typical measurements, in the terms of a prediction
REACHES = (1e3, 1e6)  # the same, at which a penalty on them equals a typical measurement's loss
SNAPS = (1e-7, 1e-10)  # effects on a measurement, relative to a typical one, below which an entry may be at its kink


def convex_step(objective: Objective, state: Descent, meter: Meter) -> Descent:
    """With a piecewise linear loss, one step is enough. It ends as stationary only with a proven `gap`."""
    x, loss, terms = state.x, objective.loss, objective.regularizer.convex_terms(state.x)
    batch, values, _ = objective.linearize("finish", x, meter)
    value = batch.sum(Rows.mean_loss, loss) + penalty(objective.regularizer, x)
    if not math.isfinite(value):
        return replace(state, ending="stalled")
    # Most residuals can vanish far from the optimum, so the scale to begin from is their mean.
    scales = scales_of(loss, batch.sum(_mean_size), objective.measurement_size)
    by_parabolas = not has_bounded_slopes(loss) or (
        objective.suits_parabolas(values) and not state.fruitless and state.steps < NEWTON_STEPS
    )
    model = Model(x, loss, terms, scales, value, by_parabolas)
    is_exact_model = not (by_parabolas and has_bounded_slopes(loss))
    rounding = _loss_change(objective, EPSILON * objective.measurement_size)
    accuracy = Accuracy(AIM, 0.0 if is_exact_model else 1e-3, rounding / 100)
    found = minimize_screened(batch, model, accuracy)
    if found.newton.rank < len(x) or has_barriers(terms):
        found = found._replace(point=_tamed(objective, model, accuracy, found))
    if is_exact_model or abs(found.decrease) <= 100 * GAP * value:
        proved = _proved(objective, model, found, meter, state.fruitless > 0)
        if proved.ending:
            return replace(proved, steps=state.steps + 1, rank=found.newton.rank)
        state = replace(state, gap=proved.gap)
    point, share, decrease = backtracked(objective, batch, model, found, 4 * EPSILON * value, objective.at(found.point))
    fruitless = state.fruitless + (decrease <= GAP * value / 100 or (share < 0.01 and by_parabolas))
    gap = state.gap if share == 1 or (share == 0 and found.decrease <= 0) else math.nan
    ending = "stalled" if fruitless > MOST_FRUITLESS else ""
    return Descent(point, ending, steps=state.steps + 1, fruitless=fruitless, gap=gap)  # type: ignore[arg-type]


def _tamed(objective: Objective, model: Model, accuracy: Accuracy, found: Minimum) -> Floats:
    """Where minimizers are many, a step can end on one so large that its rounding spoils the fit. A small one, then."""
    size, meter = objective.measurement_size, found.newton.batch.meter
    squares = found.newton.batch.mean_squares()
    before, after = np.abs([model.x, found.point]) @ np.sqrt(squares) > WILD * size
    if before or not after:
        return found.point
    lowest = min(objective.at(found.point), model.objective)
    highest = lowest * (1 + GAP / 100) + _loss_change(objective, 100 * EPSILON * size)
    batch = objective.linearize("tamed", model.x, meter)[0]
    for reach in REACHES:
        proximal = _loss_change(objective, size) * squares / (reach * size) ** 2
        point = minimize_screened(batch, model._replace(proximal=proximal), accuracy).point
        if objective.problem.classifies:  # the smallest has its margins on the kink, and the large one has not
            point += (found.point - point) * (1e-3 * np.linalg.norm(point) / np.linalg.norm(found.point))
        if objective.at(point) <= highest:
            return point
    return found.point


def _proved(objective: Objective, model: Model, found: Minimum, meter: Meter, is_retry: bool) -> Descent:
    working, shards, size = found.newton.batch, objective.shards, objective.measurement_size
    if model.by_parabolas:
        working.each(_slopes_at, found.point - model.x)
    columns = np.sqrt(working.read(Rows.mean_squares))
    x = _snapped(objective, model, found.point, columns, working)
    if not (value := _value_at(objective, x, meter)) <= model.objective * (1 + AIM):
        value = _value_at(objective, x := model.x, meter)  # the slopes can prove the point that the step began from too
    # The rounding of the residuals: by their terms, but never so much that a wild x could excuse a poor fit.
    roundings = EPSILON * columns * np.abs(x)
    rounding = EPSILON * size + (0.0 if objective.problem.classifies else min(roundings.sum(), 1e-7 * size))
    if value <= _loss_change(objective, (8 if is_retry else 1) * rounding):
        if objective.problem.classifies:  # then rounding need not decide whether the margins are met
            x = min(nearest_feasible(model.terms, x * (1 + 1e-9)), x, key=objective.at)
        return Descent(x, "stationary", gap=0.0)
    dual = dual_point(found._replace(point=x), objective.loss, model.terms, GAP * value / 10)
    excess = dual.excess(shards, "proof", objective.loss, model.terms, x)
    # Where large terms cancel, as with times since 1970, double precision cannot tell the objective to 1e-8.
    if (is_coarse := model.scales.slope * roundings > GAP * value / 10).any() and excess < 1e4 * GAP * value:
        value = _value_at(objective, x, meter, precisely=True)
        if (excess := dual.excess(shards, "proof", objective.loss, model.terms, x)) > GAP * value / 2:
            # The other entries make up for the rounding of those that are too large to move by so little.
            held = model._replace(x=x, objective=value, damping=np.where(is_coarse, 1e30 * columns**2 / value, 0.0))
            x = np.where(is_coarse, x, minimize(Batch(shards, "proof", meter), held, Accuracy(AIM)).point)
            value = _value_at(objective, x := _snapped(objective, model, x, columns, working), meter, precisely=True)
            excess = dual.excess(shards, "proof", objective.loss, model.terms, x)
    if excess > GAP * value / 2:  # then the rounding of the measurements themselves may be all that is left
        excess = max(excess - _loss_change(objective, 32 * EPSILON * size), 0.0)
    gap = excess / (value - excess) + UNSEEN if excess < value else math.nan
    return Descent(x, "stationary" if gap <= GAP else "", value=value, gap=gap)


def _value_at(objective: Objective, x: Floats, meter: Meter, precisely: bool = False) -> float:
    """The shards keep the rows there, for the proof."""
    meter.count(1)
    return total(objective.shards, _keep_values, x, objective.loss, precisely) + penalty(objective.regularizer, x)


def _loss_change(objective: Objective, residual: float) -> float:
    """Between a residual of 0 and one of that size."""
    loss = objective.loss
    return residual * max(loss.slope(residual), -loss.slope(-residual))


def _mean_size(rows: Rows) -> float:
    return rows.mean_of(lambda span: np.abs(rows.values[span]))


def _slopes_at(rows: Rows, direction: Floats) -> None:
    rows.model.s = rows.slopes_before + rows.model.curvatures * rows.jacobian.times(direction)


def _keep_values(shard: Shard, x: Floats, loss: Loss, precisely: bool) -> float:
    before, values = shard.kept["finish"], shard.values(0 * x if precisely else x)
    values = before.jacobian.precisely_added(values, x) if precisely else values
    rows = shard.kept["proof"] = Rows(before.jacobian, values, before.weights)
    return rows.mean_loss(loss)


def _snapped(objective: Objective, model: Model, x: Floats, columns: Floats, batch: Batch) -> Floats:
    """An interior point never quite reaches a kink or a bound. Those that nearly have are put on it, at no cost."""
    terms = model.terms
    zeros = np.where(terms.l1 > 0, 0.0, np.inf)
    places = np.array([zeros, terms.lower, terms.upper])
    nearest = places[np.abs(places - x).argmin(axis=0), np.arange(len(x))]
    distances = np.abs(nearest - x)
    effects = np.where(distances < np.inf, distances * columns, np.inf) / objective.measurement_size
    if not (effects <= SNAPS[0]).any():
        return x
    highest = objective.at(x) * (1 + GAP / 100)
    for snap in SNAPS:
        batch.count_pass()
        if objective.at(snapped := np.where(effects <= snap, nearest, x)) <= highest:
            return snapped
    return x


def stall_reason(state: Descent) -> str:
    if math.isfinite(state.gap):
        return f"Rounding keeps the proof from going further: the objective is within {state.gap:.1e} of the optimum."
    return "The steps gain nothing more, but no dual point was found that proves the solution optimal."


def rank_deficiency(objective: Objective, meter: Meter, only_if_cheap: bool) -> list[str]:
    problem = objective.problem
    batch = objective.linearize("finish", np.zeros(problem.size), meter)[0]
    batch.each(_weigh_equally)
    newton = Newton(batch, problem.size)
    if only_if_cheap and not newton.is_direct:
        return []
    newton.reweigh_rows()
    newton.set_diagonal(np.zeros(problem.size))
    if (rank := newton.factorized_rank()) == problem.size:
        return []
    counted = ", counting the intercept" if problem.edges[-1] < problem.size else ""
    return [f"A is rank deficient: rank {rank} of {problem.size}{counted}. The data do not determine the solution."]


def _weigh_equally(rows: Rows) -> None:
    rows.model_by(np.ones(len(rows.values)))
