"""How well a solution fits, judged without a truth."""

import math
from typing import NamedTuple

import numpy as np

from ..engine.jit import Floats, Integers
from ..problems.shard import linearized
from .experiment import Experiment
from .residuals import residual_level

OUTLIER_CUT = 3 * 1.4826  # three standard deviations, in medians of a normal residual's size
NEGLIGIBLE = 1e-6  # a residual this far below a typical measurement is no outlier


class Assessment(NamedTuple):
    fit: float = math.nan
    outliers: Integers | None = None
    accuracy: float = math.nan


def assess(experiment: Experiment, x: Floats) -> Assessment:
    model, (values, norms2, _) = experiment.model, linearized(experiment.shards, x)
    if model.classifies:
        at_zero = linearized(experiment.shards, 0 * x).values
        return Assessment(accuracy=float(np.mean(values < at_zero)))
    level, size = residual_level(values, norms2, model.freedom), experiment.measurement_size
    return Assessment(level / size, np.flatnonzero(np.abs(values) > max(OUTLIER_CUT * level, NEGLIGIBLE * size)))
