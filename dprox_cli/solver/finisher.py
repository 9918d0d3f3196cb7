"""The end of an automatic run: full-batch steps until the optimality conditions hold."""

import math
from typing import NamedTuple

import numpy as np

from ..engine.jit import Floats
from ..trace.result import Arrays
from .components import penalty, prox
from .experiment import Experiment
from .full_batch import FullBatch
from .residuals import measure_scales

TOLERANCE = 1e-6
# Small problems go on for more digits while that costs next to nothing.
FINE_TOLERANCE, SPARE_SAMPLES, SPARE_STEPS = 1e-11, 30_000, 150
SWEEPS = 2
SHORTEST, FIRST_LENGTH, ADJUSTMENT = 8.0, 15.0, 1.3


class Verdict(NamedTuple):
    is_final: bool
    objective: float
    tolerance: float  # objectives this close are the same
    fit: float


class Finisher:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.batch = FullBatch(experiment.shards, experiment.method, experiment.model.samples)
        self.length, self.steps, self.spare_steps = 0.0, 0, 0

    def step(self, x: Floats) -> tuple[Floats, int]:
        """Judge x, in `verdict`. Returns the next point, which is x if that is final, and the sweeps made."""
        experiment, method, model = self.experiment, self.experiment.method, self.experiment.model
        here = self.batch.linearize(x, shuffle=self.steps)
        scales = measure_scales(experiment, here.values, here.norms2, x)
        unit = scales.length * model.freedom
        # A linear model of a nonlinear map holds only for moves that are small beside x.
        longest = unit * max(experiment.measurement_size / scales.level, 1.0) * (1e8 if model.is_convex else 1.0)
        self.length = min(max(self.length or FIRST_LENGTH * unit, SHORTEST * unit), longest)

        losses, gaps = self.batch.losses_and_gaps(here.values)
        omega = penalty(method, x)
        objective, rounding = losses.mean() + omega, scales.floor * scales.slope
        # Huge outliers would make any gap look small beside the objective itself.
        size = np.minimum(losses, 20 * scales.level * scales.slope).mean() + omega + rounding / TOLERANCE
        gap = gaps.mean() / size
        move = x - prox(method, x - self.length * here.gradient, self.length)
        imbalance = np.linalg.norm(move) / (self.length * math.sqrt(scales.norm2) * scales.slope)
        is_feasible = np.allclose(x, prox(method, x, 0.0), rtol=1e-12, atol=0)
        error = math.inf if not is_feasible else 0.0 if objective <= rounding else max(gap, imbalance)

        self.steps += 1
        self.spare_steps += error <= TOLERANCE or self.spare_steps > 0
        is_spent = scales.is_exact or self.spare_steps > min(SPARE_STEPS, SPARE_SAMPLES / model.samples)
        is_final = error <= (TOLERANCE if is_spent else FINE_TOLERANCE)
        self.verdict = Verdict(is_final, objective, 10 * TOLERANCE * size, scales.level / experiment.measurement_size)
        if is_final:
            return x, 1
        # Longer steps balance the gradients sooner, and shorter ones close the gap sooner.
        if imbalance > 5 * gap:
            self.length *= ADJUSTMENT
        elif imbalance < gap / 20:
            self.length /= ADJUSTMENT
        return self.batch.ascend(x - self.length * here.gradient, self.length, SWEEPS), SWEEPS

    def save(self) -> Arrays:
        return {"slopes": self.batch.slopes, "numbers": np.array([self.length, self.steps, self.spare_steps])}

    def restore(self, saved: Arrays) -> None:
        self.batch.slopes, (length, steps, spare_steps) = saved["slopes"], saved["numbers"].tolist()
        self.length, self.steps, self.spare_steps = length, int(steps), int(spare_steps)
