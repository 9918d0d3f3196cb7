"""The stochastic phase of an automatic run: after each stage, the step is sized from that stage's replies."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..engine.jit import Floats
from ..executors.base import Executor
from ..problems.shard import linearized
from .experiment import Experiment
from .residuals import Scales, measure_scales, residual_level

SHORTEST_STAGE = 512  # samples
# Stages without progress before the opening ends, and before the steps are halved. Only a nonconvex
# problem has plateaus that are worth waiting out.
OPENING_PATIENCE, CONVEX_PATIENCE, PATIENCE = 2, 1, 8
LEAST_BOLDNESS = 0.2


def stage_samples(experiment: Experiment) -> int:
    return max(experiment.model.samples, SHORTEST_STAGE)


@dataclass
class Progress:
    is_opening: bool  # long steps, on only the samples that nearly fit
    is_over: bool = False
    length: float = 0.0
    left: int = 0  # iterations of this stage
    boldness: float = 1.0
    lowest_level: float = math.inf
    stalls: int = 0
    turn: int = 0  # of `Model.reweighed`


class Stages:
    def __init__(self, experiment: Experiment, executor: Executor, delay_mean: Callable[[], float]) -> None:
        self.experiment, self.executor, self._delay_mean = experiment, executor, delay_mean
        batch = experiment.spec.batch
        # A batch averages its samples' steps, and helps less as it nears the number of unknowns.
        self._gain = batch / (1 + (batch - 1) / experiment.model.freedom)
        self.begin()

    def begin(self) -> None:
        """At the executor's point. Until replies come, all samples stand in for them."""
        experiment, spec = self.experiment, self.experiment.spec
        is_sharp = spec.problem.loss == "absolute" and not experiment.model.is_convex
        # Unless every sample sees every unknown, leaving some out lets their unknowns lag.
        is_sharp &= bool(experiment.model.segments) and experiment.basis.is_white
        self.progress = Progress(is_opening=is_sharp and spec.batch == 1 and spec.algorithm.prox_linear)
        self._observe_all()
        self._size_steps(self._scales())

    def _observe_all(self) -> None:
        observed, (values, norms2, _) = self.executor.log.observed, linearized(self.experiment.shards, self.executor.x)
        observed[:, 0], observed[:, 1] = np.resize(values, len(observed)), np.resize(norms2, len(observed))

    def lengths(self, _: int, count: int) -> Floats:
        return np.full(min(count, self.progress.left), self.progress.length)

    def review(self, iterations: int) -> None:
        progress = self.progress
        progress.left -= iterations
        if progress.left:
            return
        scales, patience = self._scales(), CONVEX_PATIENCE if self.experiment.model.is_convex else PATIENCE
        progress.stalls += 1
        if scales.level < 0.9 * progress.lowest_level:
            progress.lowest_level, progress.stalls = scales.level, 0
        elif progress.is_opening and progress.stalls >= OPENING_PATIENCE:
            progress.is_opening, progress.stalls, progress.lowest_level = False, 0, math.inf
        elif progress.stalls >= patience:
            progress.boldness, progress.stalls = progress.boldness / 2, 0
        progress.is_over = scales.is_exact or progress.boldness < LEAST_BOLDNESS
        if self.experiment.spec.regularizer.kind == "none" and not (progress.is_over and progress.turn == 0):
            turn = 0 if progress.is_over else progress.turn + 1
            if (x := self.experiment.model.reweighed(self.executor.x, turn)) is not None:
                progress.turn = turn
                self.executor.restart(x)
                self._observe_all()
                scales = self._scales()
        self._size_steps(scales)

    def _scales(self) -> Scales:
        values, norms2 = self.executor.log.observed.T
        return measure_scales(self.experiment, values, norms2, self.executor.x)

    def _size_steps(self, scales: Scales) -> None:
        method, model, progress, log = self.experiment.method, self.experiment.model, self.progress, self.executor.log
        values, norms2 = log.observed.T
        log.reach[0] = math.inf
        if progress.is_opening:
            distances = values / np.sqrt(np.maximum(norms2, 1e-300))
            log.reach[0] = 2 * residual_level(distances, norms2, model.freedom * len(values) // model.samples)
            theta = 1e12  # every step that is taken goes all the way to its kink
        elif method.prox_linear:
            # A step that overshoots is cut short at the model's kink, so only outliers make long steps harmful.
            theta = 4 / (1 + 25 * np.count_nonzero(np.abs(values) > 6 * scales.level) / len(values))
        else:
            theta = 0.5 / (1 + 2 * self._delay_mean() * self._gain / model.freedom)
            if method.loss.slope(2 * scales.level) > 1.5 * method.loss.slope(scales.level):
                # Where the loss curves, an explicit step must be stable on the steepest sample.
                theta *= scales.norm2 / max(norms2.max(), scales.norm2)
        phi = np.polyval(method.kernel.phi_coefficients[::-1], np.linalg.norm(self.executor.x))
        progress.length = theta * progress.boldness * self._gain * (1 - method.momentum) * phi * scales.length
        progress.left = math.ceil(len(values) / self._gain)
