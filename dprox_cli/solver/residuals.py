"""Robust sizes of the residuals, from which the automatic rule takes all of its units."""

import math
from typing import NamedTuple

import numpy as np

from ..engine.jit import Floats
from .experiment import Experiment

ROUNDING = 2e-14  # relative to the terms that a residual is the difference of


class Scales(NamedTuple):
    level: float  # a typical residual, no smaller than `floor`
    floor: float  # residuals below this are rounding
    norm2: float  # the gradients' mean squared norm
    slope: float  # of the loss at a typical residual
    is_exact: bool

    @property
    def length(self) -> float:
        """The step that takes a typical residual to zero."""
        return self.level / (self.slope * self.norm2)


def residual_level(values: Floats, norms2: Floats, freedom: int) -> float:
    """A median of the residuals' sizes, leaving out empty rows and the share that the unknowns can always fit."""
    if not norms2.all() and norms2.any():
        values = values[norms2 != 0]
    rank = int(len(values) * (1 + min(freedom / len(values), 0.8)) / 2)
    return float(np.partition(np.abs(values), rank)[rank])


def measure_scales(experiment: Experiment, values: Floats, norms2: Floats, x: Floats) -> Scales:
    model, loss, norm2 = experiment.model, experiment.method.loss, float(norms2.mean()) or 1.0
    floor = ROUNDING * max(experiment.measurement_size, math.sqrt(norm2 * (x @ x)))
    level = residual_level(values, norms2, model.freedom * len(values) // model.samples)
    if model.classifies:  # margins have a unit of their own
        level = 1.0
    is_exact, level = level <= floor, max(level, floor)
    return Scales(level, floor, norm2, max(loss.slope(level), -loss.slope(-level)), is_exact)
