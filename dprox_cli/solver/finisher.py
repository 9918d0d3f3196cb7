"""The end of an automatic run: full-batch steps until the optimality conditions hold."""

import math
from typing import NamedTuple

import numpy as np

from ..engine.jit import Floats
from ..trace.result import Arrays
from .components import is_feasible, penalty, prox
from .experiment import Experiment
from .full_batch import FullBatch
from .residuals import measure_scales

# Tolerances for the relative duality gap, and for the mean gradient relative to one sample's.
# Noise leaves a nonconvex problem many minima that differ by more than the tight ones.
# In white variables a small gradient cannot hide a long valley.
TIGHT, NOISY, WHITE = (3e-6, 1.5e-6), (1e-4, 1e-5), (4e-6, 4e-5)
EXACT_FIT = 1e-3  # no plateau fits this well
# Small problems go on for up to five more digits while that costs next to nothing.
SPARE_DIGITS, SPARE_SAMPLES, SPARE_STEPS = 5, 20_000, 150
SWEEPS, LEAST_SWEPT = 2, 200
SHORTEST, FIRST_LENGTH, ADJUSTMENT = 5.0, 15.0, 1.3


class Verdict(NamedTuple):
    is_final: bool
    objective: float
    tolerance: float  # objectives this close are the same
    fit: float


class Finisher:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, model = experiment, experiment.model
        self.batch = FullBatch(experiment.shards, experiment.method, model.samples)
        is_white = experiment.basis.is_white and not model.classifies
        self._tolerances = (WHITE if is_white else TIGHT) if model.is_convex else NOISY
        self._spare = min(SPARE_STEPS, SPARE_SAMPLES // model.samples) if model.is_convex else 0
        self.length, self.steps, self.spare_steps = 0.0, 0, 0
        self.sums = np.zeros(model.size + model.samples + 1)  # of x, the slopes and 1, since the last average

    def step(self, x: Floats) -> tuple[Floats, int]:
        """Judge x, in `verdict`. Returns the next point, which is x if that is final, and the sweeps made."""
        experiment, method, model = self.experiment, self.experiment.method, self.experiment.model
        here = self.batch.linearize(x, shuffle=self.steps)
        scales = measure_scales(experiment, here.values, here.norms2, x)
        unit, fit = scales.length * model.freedom, scales.level / experiment.measurement_size
        # A linear model of a nonlinear map holds only for moves that are small beside x.
        longest = unit * max(1 / fit, 1.0) * (1e8 if model.is_convex else 2.0)
        self.length = min(max(self.length or FIRST_LENGTH * unit, SHORTEST * unit), longest)

        losses, gaps = self.batch.losses_and_gaps(here.values)
        omega, gap, rounding = penalty(method, x), gaps.mean(), scales.floor * scales.slope
        gap_tolerance, imbalance_tolerance = TIGHT if fit <= EXACT_FIT else self._tolerances
        # Losses are clipped, because huge outliers would make any gap look small.
        size = np.minimum(losses, 100 * scales.level * scales.slope).mean() + omega + rounding / gap_tolerance
        move = x - prox(method, x - self.length * here.gradient, self.length)
        # A gradient that is small only because a valley is narrow proves nothing.
        hidden = np.linalg.norm(experiment.basis.whitened(move)) * imbalance_tolerance / WHITE[1]
        imbalance = max(np.linalg.norm(move), hidden) / (self.length * math.sqrt(scales.norm2) * scales.slope)
        objective = losses.mean() + omega
        excess = 0.0 if objective <= rounding else max(gap / size / gap_tolerance, imbalance / imbalance_tolerance)

        self.steps += 1
        self.spare_steps += bool(excess <= 1 or self.spare_steps)
        wants_more = not scales.is_exact and self.spare_steps < self._spare
        is_final = excess <= 10.0 ** (-SPARE_DIGITS * wants_more) and is_feasible(method, x)
        self.verdict = Verdict(is_final, objective, 10 * gap_tolerance * size, fit)
        if is_final:
            return x, 1
        if imbalance > imbalance_tolerance and (fit <= EXACT_FIT or not model.is_convex):
            # A few unknowns may lag far behind an otherwise exact fit, and need steps of their own size.
            size = max(size, np.minimum(losses, experiment.measurement_size * scales.slope).mean())
        # Longer steps balance the gradients sooner, and shorter ones close the gap sooner.
        if imbalance > 8 * gap / size:
            self.length *= ADJUSTMENT
        elif imbalance < gap / size / 12:
            self.length /= ADJUSTMENT
        sweeps = max(SWEEPS, LEAST_SWEPT // model.samples)
        return self._averaged(self.batch.ascend(x - self.length * here.gradient, self.length, sweeps)), sweeps

    def _averaged(self, x: Floats) -> Floats:
        """The points circle a vertex of a piecewise linear loss. Now and then, go on from their centre."""
        self.sums += np.concatenate([x, self.batch.slopes, [1]])
        if self.sums[-1] < max(8, self.steps / 4):
            return x
        x, self.batch.slopes = np.split(self.sums[:-1] / self.sums[-1], [len(x)])
        self.sums[:] = 0
        return prox(self.experiment.method, x, 0.0)

    def save(self) -> Arrays:
        numbers = np.array([self.length, self.steps, self.spare_steps])
        return {"slopes": self.batch.slopes, "sums": self.sums, "numbers": numbers}

    def restore(self, saved: Arrays) -> None:
        self.batch.slopes, self.sums = saved["slopes"], saved["sums"]
        length, steps, spare_steps = saved["numbers"].tolist()
        self.length, self.steps, self.spare_steps = length, int(steps), int(spare_steps)
