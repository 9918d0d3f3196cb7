"""How well a solution fits, judged without a truth."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers
from ..finish.objective import Objective
from ..finish.residuals import OUTLIER_CUT, residual_level
from ..problems.base import Assessment, Problem
from ..problems.shard import POOLED_ROWS, Shard, View


def assess(objective: Objective, noise_model: Objective, x: Floats) -> Assessment:
    """Outliers stand out from the residuals of `noise_model`, which are equally spread on all rows."""
    problem, shards = objective.problem, objective.shards
    measured, fitted = map(np.concatenate, zip(*shards.each(_readings, x), strict=True))
    lined_up: dict[str, Any] = {"measured": _lined_up(problem, measured), "fitted": _lined_up(problem, fitted)}
    if problem.classifies:
        weights = np.concatenate(shards.each(_weights))
        return Assessment(
            accuracy=float(np.average(measured * fitted > 0, weights=weights if len(weights) else None)), **lined_up
        )
    level = even_level = _level(objective, x)
    if noise_model.view.offset != objective.view.offset:
        even_level = _level(noise_model, x)
    samples = np.concatenate(shards.each(_beyond, max(OUTLIER_CUT * even_level, noise_model.negligible)))
    outliers = samples if problem.samples_in_a_row == 1 else np.unique(samples // problem.samples_in_a_row)
    some = np.arange(0, len(measured), (len(measured) - len(outliers)) // POOLED_ROWS + 1)
    some = some[~np.isin(some, outliers, kind="table")]
    inliers = np.abs(measured[some] - fitted[some])
    unfitted = max(1 - problem.freedom_at(x) / problem.samples, 1 / problem.samples)
    noise = math.sqrt(np.mean(inliers**2) / unfitted) if len(inliers) else math.nan
    outliers = outliers if problem.kept is None else problem.kept[outliers]
    return Assessment(level / objective.measurement_size, noise, outliers, **lined_up)


def _lined_up(problem: Problem, values: NDArray[Any]) -> NDArray[Any]:
    if problem.kept is None:
        return values
    whole = np.full(problem.given_rows, np.nan, values.dtype)
    whole[problem.kept] = values
    return whole


def _level(objective: Objective, x: Floats) -> float:
    parts = objective.shards.each(_keep_residuals, x, objective.view, objective.negligible)
    values, norms2 = map(np.concatenate, zip(*parts, strict=True))
    return residual_level(values, norms2, objective.problem.freedom_at(x) / objective.problem.samples)


def _readings(shard: Shard, x: Floats) -> tuple[NDArray[Any], NDArray[Any]]:
    return shard.problem.readings(shard, x)


def _weights(shard: Shard) -> Floats:
    return shard.weights


def _keep_residuals(shard: Shard, x: Floats, view: View, negligible: float) -> tuple[Floats, Floats]:
    at = shard.at(x, view)
    shard.kept["residuals"] = at.values
    return shard.telling(at, negligible)


def _beyond(shard: Shard, cut: float) -> Integers:
    return shard.rows.start + np.flatnonzero(np.abs(shard.kept["residuals"]) > cut)
