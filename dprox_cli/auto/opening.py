"""The stochastic steps of an automatic run: after each stage, the step is sized from that stage's replies."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..executors.base import Executor
from ..finish.residuals import OUTLIER_CUT, Scales, residual_level
from ..policies.gates import Planned
from ..problems.shard import Shard, pooled
from ..runs.experiment import Experiment
from .tuning import Tuning

ALL_THE_WAY = 1e12  # a length with which every prox-linear step ends on its kink


def stage_samples(experiment: Experiment) -> int:
    """An epoch. Linear problems have no plateaus to get past, so there a few samples for each unknown are enough."""
    problem = experiment.problem
    return min(problem.samples, 4 * problem.size) if problem.is_linear else problem.samples


@dataclass
class Progress:
    is_trimmed: bool  # long steps, on only the samples that nearly fit
    is_over: bool = False
    length: float = 0.0
    left: int = 0  # iterations of this stage
    halvings: int = 0
    lowest_level: float = math.inf
    stalls: int = 0
    turn: int = 0  # of `Problem.rebalanced`


class Opening:
    def __init__(self, experiment: Experiment, executor: Executor, gate: Planned, tuning: Tuning) -> None:
        self.experiment, self.executor, self.gate, self.tuning = experiment, executor, gate, tuning
        batch = experiment.step_batch
        # A batch averages its samples' steps, and helps less as it nears the number of unknowns.
        self._gain = batch / (1 + (batch - 1) / experiment.problem.freedom)
        # Unless every sample sees every unknown, leaving some out lets their unknowns lag.
        self.sees_all = (
            bool(experiment.problem.segments) and experiment.basis.is_white and not experiment.problem.is_linear
        )
        self.progress = Progress(is_trimmed=False, is_over=True)

    def begin(self) -> None:
        """At the executor's point. Until replies come, all samples stand in for them."""
        experiment, method = self.experiment, self.experiment.method
        lo, hi, mu = method.loss.quadratic_conjugate()
        is_sharp = mu == 0 and -lo == hi > 0 and method.prox_linear and experiment.step_batch == 1
        self.progress = Progress(is_trimmed=is_sharp and self.sees_all)
        self._observe_all()
        self._size_steps(self._scales(), 0.0)

    def lengths(self, count: int) -> Floats:
        return np.full(min(count, self.progress.left), self.progress.length)

    def review(self, iterations: int, mean_delay: float) -> None:
        progress, tuning, problem = self.progress, self.tuning, self.experiment.problem
        progress.left -= iterations
        if progress.left:
            return
        if not (np.isfinite(self.executor.log.observed).all() and np.isfinite(self.executor.x).all()):
            progress.is_over = True
            return
        scales = self._scales()
        progress.stalls += 1
        if scales.level < tuning.progress * progress.lowest_level:
            progress.lowest_level, progress.stalls = scales.level, 0
        elif self._is_down_to_noise(scales):
            progress.halvings = tuning.halvings + 1
        elif progress.is_trimmed and progress.stalls >= tuning.stalls:
            progress.is_trimmed, progress.stalls, progress.lowest_level = False, 0, math.inf
        elif progress.stalls >= tuning.stalls or problem.is_linear:
            progress.halvings, progress.stalls = progress.halvings + 1, 0
        progress.is_over = scales.is_exact or progress.halvings > (0 if problem.is_linear else tuning.halvings)
        if self.experiment.method.regularizer.flat_radius() == math.inf and not (
            progress.is_over and progress.turn == 0
        ):
            turn = 0 if progress.is_over else progress.turn + 1
            if (x := problem.rebalanced(self.executor.x, turn)) is not None:
                progress.turn = turn
                self.executor.restart(x)
                self._observe_all()
                scales = self._scales()
        self._size_steps(scales, mean_delay)

    def _is_down_to_noise(self, scales: Scales) -> bool:
        """Rather than held up by outliers or a plateau, which more steps may get past."""
        problem, tuning = self.experiment.problem, self.tuning
        is_good = scales.level <= tuning.good_fit * self.experiment.objective.measurement_size
        values, norms2 = self.executor.log.observed.T
        # Noise that grows with the reading is even in the distances to the kinks.
        distances = _kink_distances(values, norms2)
        far = min(np.mean(sizes > OUTLIER_CUT * np.median(sizes)) for sizes in np.abs([values, distances]))
        has_few = far <= tuning.few_outliers * max(1 - 4 * problem.freedom / problem.samples, 0.4)
        return bool(is_good and has_few and not self.progress.turn)

    def _observe_all(self) -> None:
        observed = self.executor.log.observed
        values, norms2 = pooled(self.experiment.shards, _replies, self.executor.x)
        chosen = np.linspace(0, len(values), len(observed), endpoint=False).astype(int)
        observed[:, 0], observed[:, 1] = values[chosen], norms2[chosen]

    def _scales(self) -> Scales:
        values, norms2 = self.executor.log.observed.T
        return self.experiment.objective.scales(values, norms2, self.executor.x)

    def _size_steps(self, scales: Scales, mean_delay: float) -> None:
        method, problem, progress, tuning = self.experiment.method, self.experiment.problem, self.progress, self.tuning
        values, norms2 = self.executor.log.observed.T
        norm2, self.gate.knobs[0] = float(norms2.mean()) or 1.0, math.inf
        if progress.is_trimmed:
            distances = _kink_distances(values, norms2)
            self.gate.knobs[0] = tuning.trim * residual_level(distances, norms2, problem.freedom / problem.samples)
            multiple = ALL_THE_WAY
        elif method.prox_linear:
            multiple = 1.0
        else:
            multiple = tuning.subgradient_length / (1 + 2 * mean_delay * self._gain / problem.freedom)
            if method.loss.curvature(scales.level):  # then an explicit step must be stable on the steepest sample
                multiple *= norm2 / max(norms2.max(), norm2)
        phi = np.polyval(method.kernel.phi_coefficients[::-1], np.linalg.norm(self.executor.x))
        to_zero = scales.level / (scales.slope * norm2)
        progress.length = float(multiple / 2**progress.halvings * self._gain * (1 - method.momentum) * phi * to_zero)
        progress.left = math.ceil(len(values) / (self._gain * (self.experiment.batch // self.experiment.step_batch)))


def _kink_distances(values: Floats, norms2: Floats) -> Floats:
    return values / np.sqrt(np.maximum(norms2, 1e-300))


def _replies(shard: Shard, x: Floats) -> tuple[Floats, Floats]:
    at = shard.at(x) if shard.inner is shard.stated else shard.linearize(shard.inner, x)
    shard.raise_fault(rejects=True)
    return at.values, at.norms2
