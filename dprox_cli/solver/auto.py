"""The automatic step rule.

Each start has two phases. Stochastic steps, sized by the replies' residuals, run until those vanish or
stall. `Finisher` then takes over, and says whether the point is stationary. On a nonconvex problem a
stationary point with a poor fit may be a plateau, so it counts only when other starts arrive there too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from ..engine.jit import Floats
from ..executors.base import Executor
from ..problems.shard import linearized
from ..streams import Stream, generator
from ..trace.result import Arrays, prefixed, subgroup
from .components import prox
from .experiment import Experiment
from .finisher import EXACT_FIT, Finisher
from .residuals import Scales, measure_scales
from .starts import matched_to_data, random_direction

SHORTEST_STAGE = 512  # samples between changes of the step
PATIENCE = 8  # stages without progress before the steps are halved ...
LEAST_BOLDNESS = 0.2  # ... until they are this small
GOOD_FIT = 0.05
FINISHING_STEPS = 80  # for a start with a poor fit that no others agree with


def stage_samples(experiment: Experiment) -> int:
    return max(experiment.model.samples, SHORTEST_STAGE)


@dataclass
class Progress:
    """The rule's scalar state, all of which a checkpoint holds."""

    starts: int = 1
    is_finishing: bool = False
    length: float = 0.0
    stage_left: int = 0
    boldness: float = 1.0
    lowest_level: float = math.inf
    stalls: int = 0
    best_objective: float = math.inf
    agreeing: int = 0  # starts that ended at the best objective


class Auto:
    def __init__(self, experiment: Experiment, executor: Executor, delay_mean: Callable[[], float]) -> None:
        self.experiment, self.executor, self._delay_mean = experiment, executor, delay_mean
        self.progress, self.finisher, self.best = Progress(), Finisher(experiment), experiment.start.copy()
        self.is_done = False
        batch, freedom = experiment.spec.batch, experiment.model.freedom
        # A batch averages its samples' steps, and helps less as it nears the number of unknowns.
        self._gain = batch / (1 + (batch - 1) / freedom)
        self._stage = math.ceil(stage_samples(experiment) / self._gain)
        self._begin_at(experiment.start)

    def lengths(self, _: int, count: int) -> Floats:
        return np.full(min(count, self.progress.stage_left), self.progress.length)

    def finish_further(self) -> int:
        """One full-batch step. Returns its worth in iterations."""
        x, sweeps = self.finisher.step(self.executor.x.copy())
        self.executor.x[:] = x
        return sweeps * self.experiment.budget.epoch

    def review(self, iterations: int) -> None:
        """Called after each stretch or full-batch step."""
        if self.progress.is_finishing:
            self._review_finisher()
        else:
            self.progress.stage_left -= iterations
            if self.progress.stage_left == 0:
                self._review_stage()

    def _review_stage(self) -> None:
        progress, observed = self.progress, self.executor.log.observed
        scales = measure_scales(self.experiment, observed[:, 0], observed[:, 1], self.executor.x)
        progress.stalls += 1
        if scales.level < 0.9 * progress.lowest_level:
            progress.lowest_level, progress.stalls = scales.level, 0
        elif progress.stalls >= PATIENCE:
            progress.boldness, progress.stalls = progress.boldness / 2, 0
        progress.is_finishing = scales.is_exact or progress.boldness < LEAST_BOLDNESS
        self._size_steps(scales, observed[:, 0])

    def _size_steps(self, scales: Scales, values: Floats) -> None:
        experiment, method = self.experiment, self.experiment.method
        if method.prox_linear:
            # A step that overshoots is cut short at the model's kink, so only outliers make long steps harmful.
            far_share = np.count_nonzero(np.abs(values) > 6 * scales.level) / len(values)
            theta = 4 / (1 + 25 * far_share)
        else:
            theta = 0.5 / (1 + 2 * self._delay_mean() * self._gain / experiment.model.freedom)
        length = theta * scales.length
        if not method.prox_linear and method.loss.slope(2 * scales.level) > 1.5 * method.loss.slope(scales.level):
            # Where the loss curves, an explicit step must be stable on the steepest sample.
            length *= scales.norm2 / max(self.executor.log.observed[:, 1].max(), scales.norm2)
        length *= self.progress.boldness * self._gain * (1 - method.momentum)
        self.progress.length = length * np.polyval(
            method.kernel.phi_coefficients[::-1], np.linalg.norm(self.executor.x)
        )
        self.progress.stage_left = self._stage

    def _begin_at(self, x: Floats) -> None:
        at_start, observed = linearized(self.experiment.shards, x), self.executor.log.observed
        observed[:, 0], observed[:, 1] = (np.resize(part, len(observed)) for part in at_start[:2])
        self._size_steps(measure_scales(self.experiment, at_start.values, at_start.norms2, x), at_start.values)

    def _review_finisher(self) -> None:
        experiment, progress, verdict = self.experiment, self.progress, self.finisher.verdict
        is_promising = verdict.fit <= GOOD_FIT or (
            progress.agreeing > 1 and verdict.objective <= progress.best_objective + verdict.tolerance
        )
        is_hopeless = not is_promising and self.finisher.steps > FINISHING_STEPS
        if experiment.model.is_convex or not (verdict.is_final or is_hopeless):
            self.is_done = verdict.is_final
            return
        excess = verdict.objective - progress.best_objective
        if excess < -verdict.tolerance:
            progress.agreeing = 0
        if excess < 0:
            progress.best_objective, self.best = verdict.objective, self.executor.x.copy()
        progress.agreeing += bool(excess <= verdict.tolerance)
        if verdict.is_final and (excess <= verdict.tolerance or verdict.fit <= EXACT_FIT):
            self.is_done = verdict.fit <= EXACT_FIT or progress.agreeing >= (2 if verdict.fit <= GOOD_FIT else 4)
        if not self.is_done:
            self._restart()

    def _restart(self) -> None:
        experiment, model, old = self.experiment, self.experiment.model, self.progress
        self.progress = Progress(old.starts + 1, best_objective=old.best_objective, agreeing=old.agreeing)
        self.finisher = Finisher(experiment)
        x = random_direction(model, generator(experiment.spec.seed, Stream.START, old.starts))
        if old.starts % 2:  # every other start keeps what the first one knew
            x += experiment.start * (np.linalg.norm(x) / (np.linalg.norm(experiment.start) or 1.0))
        if model.is_quadratic:
            x = matched_to_data(x, experiment.shards)
        else:
            x *= (np.linalg.norm(self.best) or 1.0) / np.linalg.norm(x)
        x = prox(experiment.method, x, 0.0)
        self.executor.restart(x)
        self._begin_at(x)

    def give_up(self) -> list[str]:
        """The budget is spent: go back to the best point found, and say what is known of it."""
        if self.is_done:
            return ["The run reached a minimum without meeting the target."]
        if self.progress.best_objective < self.experiment.objective(self.executor.x):
            self.executor.x[:] = self.best
        if self.progress.starts > 1:
            return [f"The best of {self.progress.starts} starts is not confirmed by the others: it may be a plateau."]
        return []

    def save(self) -> Arrays:
        return vars(self.progress) | {"best": self.best} | prefixed("finisher", self.finisher.save())

    def restore(self, saved: Arrays) -> None:
        self.progress = Progress(**{field.name: saved[field.name].item() for field in fields(Progress)})
        self.best = saved["best"]
        self.finisher.restore(subgroup(saved, "finisher"))
