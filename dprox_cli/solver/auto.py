"""The automatic step rule.

Each start has two phases. Stochastic steps, sized by the replies' residuals, run until those vanish or
stall. `Finisher` then takes over, and says whether the point is stationary. On a nonconvex problem a
stationary point with a poor fit may be a plateau, so it counts only when other starts arrive there too.
"""

import math
from collections.abc import Callable

import numpy as np

from ..engine.jit import Floats
from ..executors.base import Executor
from ..problems.shard import linearized
from ..streams import Stream, generator
from ..trace.result import Arrays, prefixed, subgroup
from .components import prox
from .experiment import Experiment
from .finisher import EXACT_FIT, Finisher
from .stages import Stages
from .starts import another_start

GOOD_FIT, POOR_FIT = 0.05, 0.3
AGREEMENT = 0.6  # of all starts. Where there are many minima, a few starts meet on a poor one by chance.
FINISHING_STEPS = 80  # for a start with a poor fit that no others agree with


class Auto:
    def __init__(self, experiment: Experiment, executor: Executor, delay_mean: Callable[[], float]) -> None:
        self.experiment, self.executor = experiment, executor
        self.stages, self.finisher = Stages(experiment, executor, delay_mean), Finisher(experiment)
        self.best, self.best_objective = experiment.start, math.inf
        self.starts, self.agreeing = 1, 0  # all starts, and those that ended at the best objective
        self.is_done, self.distinct = False, experiment.model.samples  # samples, without repeats and empty rows

    @property
    def is_finishing(self) -> bool:
        return self.stages.progress.is_over

    def finish_further(self) -> int:
        """One full-batch step. Returns its worth in iterations."""
        self.executor.x[:], sweeps = self.finisher.step(self.executor.x.copy())
        return sweeps * self.experiment.budget.epoch

    def review(self, iterations: int) -> None:
        """Called after each stretch or full-batch step."""
        if not self.is_finishing:
            self.stages.review(iterations)
        elif self.experiment.model.is_convex:
            self.is_done = self.finisher.verdict.is_final
        else:
            self._review_start()

    def _review_start(self) -> None:
        is_final, objective, tolerance, fit = self.finisher.verdict
        is_best = objective <= self.best_objective + tolerance
        is_promising = fit <= GOOD_FIT or (is_best and self.agreeing > 1)
        if not is_final and (is_promising or self.finisher.steps <= FINISHING_STEPS):
            return
        self.agreeing = 1 if objective < self.best_objective - tolerance else self.agreeing + int(is_best)
        if objective < self.best_objective:
            self.best, self.best_objective = self.executor.x.copy(), objective
        needed = 2 if fit <= GOOD_FIT else 4 if fit <= POOR_FIT else 8
        is_confirmed = is_best and self.agreeing >= max(needed, AGREEMENT * self.starts)
        self.is_done = is_final and (is_confirmed or (fit <= EXACT_FIT and self._fit_is_evidence(fit)))
        if not self.is_done:
            self.executor.restart(self._next_start())
            self.stages.begin()
            self.starts, self.finisher = self.starts + 1, Finisher(self.experiment)

    def _fit_is_evidence(self, fit: float) -> bool:
        """A plateau can fit as many samples as there are unknowns, and with them all their repeats."""
        experiment, x = self.experiment, self.executor.x
        fitted = np.abs(linearized(experiment.shards, x).values) <= 30 * fit * experiment.measurement_size
        nearby = x * generator(0, Stream.SOLVER).lognormal(0, 1e-3, len(x))
        fingerprints = linearized(experiment.shards, nearby).norms2
        if experiment.model.is_quadratic:  # a user's distinct samples may well have gradients of one length
            self.distinct = len(np.unique(fingerprints[fingerprints > 0]))
        return bool(fitted.all()) or len(np.unique(fingerprints[fitted])) > 1.2 * experiment.model.freedom + 2

    def _next_start(self) -> Floats:
        experiment = self.experiment
        rng = generator(experiment.spec.seed, Stream.START, self.starts)
        if experiment.spec.problem.kind == "custom" and experiment.spec.start.kind == "file":
            # The user's start is all that is known of the function's domain, so signs and sizes stay close to it.
            return prox(experiment.method, experiment.start * rng.lognormal(0, 0.3, len(experiment.start)), 0.0)
        # Every other start keeps what the first one knew.
        x = another_start(experiment.model, experiment.shards, rng, experiment.start * (self.starts % 2), self.best)
        return prox(experiment.method, x, 0.0)

    def give_up(self) -> list[str]:
        """The run ends short of its goal: go back to the best point found, and say what is known of it."""
        if self.is_done:
            return ["The run reached a minimum without meeting the target."]
        if self.best_objective < self.experiment.objective(self.executor.x):
            self.executor.x[:] = self.best
        if self.starts > 1:
            return [f"The best of {self.starts} starts is not confirmed by the others: it may be a plateau."]
        advice = (
            " The columns may be nearly dependent: an intercept, or fewer of them, can help."
            * self.experiment.model.is_convex
        )
        return [f"The solution is not yet optimal; raise stop.epochs to go further.{advice}"]

    def save(self) -> Arrays:
        own = {name: getattr(self, name) for name in ("best", "best_objective", "starts", "agreeing", "distinct")}
        return own | prefixed("stages", vars(self.stages.progress)) | prefixed("finisher", self.finisher.save())

    def restore(self, saved: Arrays) -> None:
        self.best, self.best_objective = saved["best"], float(saved["best_objective"])
        self.starts, self.agreeing, self.distinct = (int(saved[name]) for name in ("starts", "agreeing", "distinct"))
        vars(self.stages.progress).update({name: value.item() for name, value in subgroup(saved, "stages").items()})
        self.finisher.restore(subgroup(saved, "finisher"))
