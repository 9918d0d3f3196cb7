"""A run in progress. It advances in short stretches, so that its caller can draw, save and stop it."""

import math
from typing import Any

import numpy as np

from ..engine.cache import STOPWATCH
from ..engine.jit import Floats
from ..engine.simulate import RECORDED
from ..errors import InputError
from ..executors.base import LONGEST_STRETCH, Executor, Job
from ..problems.shard import Shard
from ..trace.result import Arrays, Result, Status, prefixed
from .auto import Auto
from .books import Books
from .components import is_feasible
from .experiment import Experiment
from .stages import stage_samples
from .stationarity import Stationarity
from .steps import step_lengths

STRETCH_SECONDS = 0.05
DIVERGENCE = 1e12  # times the objective at the start, or the loss of a typical measurement


def job_for(experiment: Experiment) -> Job:
    return Job(
        method=experiment.method,
        start=experiment.start,
        samples=experiment.model.samples,
        every=experiment.budget.every,
        target=experiment.target,
        observed=stage_samples(experiment) if experiment.spec.is_auto else 0,
        epoch=experiment.budget.epoch,
        needed=experiment.budget.iterations,
        patience=experiment.threshold if experiment.spec.safeguard.kind == "restart" else math.inf,
    )


class Run:
    def __init__(self, experiment: Experiment, executor: Executor, resumed: Result | None = None) -> None:
        self.experiment, self.executor, spec = experiment, executor, experiment.spec
        self.status: Status = "running"
        self.messages: list[str] = []
        self.books = books = Books(executor.workers, spec.batch, spec.delay.kind == "workers")
        self.auto = Auto(experiment, executor, lambda: books.delays.mean) if spec.is_auto else None
        self._lengths = (
            self.auto.stages.lengths if self.auto else step_lengths(spec.step, experiment.budget, experiment.eta)
        )
        self._stationarity = Stationarity(experiment) if spec.record.stationarity else None
        # Iterations for the next stretch. Nothing is known yet of the cost of a user's function.
        self.pace = 1 if spec.problem.kind == "custom" else max(1, 2**20 // (experiment.model.size * spec.batch))
        self._ceiling = math.inf
        if resumed:
            self._restore(resumed)
        else:
            self._record_here(check=is_feasible(experiment.method, experiment.start))
        typical_loss = experiment.method.loss.value(experiment.measurement_size)
        self._ceiling = DIVERGENCE * max(books.history.first("objective"), typical_loss)
        executor.prepare(books.iteration)

    def advance(self) -> None:
        books, budget, before = self.books, self.experiment.budget, self.books.iteration
        if self.auto and self.auto.is_finishing:
            began = STOPWATCH()
            books.add_full_batch_step(min(self.auto.finish_further(), budget.iterations - before))
            books.seconds += STOPWATCH() - began
        elif count := int(min(self.pace, budget.iterations - before, self.executor.supply, LONGEST_STRETCH)):
            # A row's stationarity takes long, so then a stretch has at most one.
            self._stretch(min(count, budget.every) if self._stationarity else count)
        if (
            self.status == "running"
            and books.iteration // budget.every > books.history.last("iteration") // budget.every
        ):
            self._record_here()
        if self.status == "running":
            self._review(books.iteration - before)

    def end(self, status: Status) -> None:
        """Stop here, with a last history row. When the budget ends, a target that this row meets still counts."""
        if self.auto and status == "budget":
            self.messages += self.auto.give_up()
        self.books.has_extra_row = self.books.history.last("iteration") != self.books.iteration
        if self.books.has_extra_row or status != "interrupted":
            self._record_here(check=status == "budget")
        if self.status == "running":
            self.status = status

    def save(self) -> Arrays:
        parts: dict[str, Any] = {"books": self.books, "executor": self.executor, "auto": self.auto}
        return {
            path: array for name, part in parts.items() if part for path, array in prefixed(name, part.save()).items()
        }

    def _restore(self, saved: Result) -> None:
        try:
            self.books.restore(saved, saved.group("checkpoint/books"))
            self.executor.restore(saved.group("checkpoint/executor"))
            if self.auto:
                self.auto.restore(saved.group("checkpoint/auto"))
        except (KeyError, ValueError, TypeError):
            raise InputError("the checkpoint is incomplete, or from another version of dprox.") from None

    def _review(self, iterations: int) -> None:
        """The endings that do not wait for a history row."""
        books, experiment, stop = self.books, self.experiment, self.experiment.spec.stop
        if not math.isfinite(self.executor.x.sum()):
            self.end("diverged")
            return
        if self.auto:
            began = STOPWATCH()
            self.auto.review(iterations)
            books.seconds += STOPWATCH() - began
        if self.auto and self.auto.is_done:
            self.end("budget" if experiment.has_target else "converged")
        elif books.iteration >= experiment.budget.iterations or books.seconds >= (stop.seconds or math.inf):
            self.end("budget")
        elif not self.executor.supply and not (self.auto and self.auto.is_finishing):
            self.messages.append("The replayed schedule ended before the budget.")
            self.end("budget")

    def _stretch(self, count: int) -> None:
        """Take iterations, and keep them up to the first history row that ends the run."""
        books, executor, every, began = self.books, self.executor, self.experiment.budget.every, STOPWATCH()
        before, log = books.iteration, executor.log
        stretch = executor.advance(self._lengths(before, count), every - before % every)
        taken, rows, books.skipped = len(stretch.delays), int(log.counters[RECORDED]), executor.skipped
        columns = self._judged(log.objectives[:rows], log.iterates[:rows]) if rows else {"objective": ()}
        offsets = every - before % every + every * np.arange(rows := len(columns["objective"]))
        kept = taken
        if self.status != "running":
            executor.x[:], books.skipped, kept = log.iterates[rows - 1], int(log.skips[rows - 1]), int(offsets[-1])
        books.add_stretch(stretch, log.rows, kept)
        spent = STOPWATCH() - began
        each = spent / max(taken, 1)
        self.pace = max(1, int(min(8 * count, STRETCH_SECONDS / each)))
        if rows:
            # The compiled loop reads no clock: its rows share out the stretch's time.
            columns |= {"iteration": before + offsets, "seconds": books.seconds + each * offsets}
            self._append(columns, log.iterates[:rows], None if stretch.times is None else stretch.times[offsets - 1])
        books.seconds += spent - each * (taken - kept)
        if self.experiment.spec.problem.kind == "custom":
            self.experiment.shards.each(Shard.raise_fault)

    def _record_here(self, check: bool = True) -> None:
        books, began, iterates = self.books, STOPWATCH(), self.executor.x[None]
        objective = self.experiment.objective(self.executor.x)
        if not math.isfinite(objective):
            self.experiment.shards.each(Shard.raise_fault)
        columns = self._judged(np.array([objective]), iterates, check)
        if books.history.last("iteration") == books.iteration:
            books.history.drop_last()
        books.seconds += (STOPWATCH() - began) * (books.iteration > 0)
        self._append(columns | {"iteration": [books.iteration], "seconds": [books.seconds]}, iterates)

    def _judged(self, objectives: Floats, iterates: Floats, check: bool = True) -> dict[str, Any]:
        """The columns of new rows, cut after the first row that ends the run. That sets the status."""
        experiment, columns = self.experiment, {"objective": objectives}
        diverged = ~(objectives <= self._ceiling) | np.isinf(objectives)
        reached = objectives <= experiment.target
        if experiment.model.truth is not None:
            columns["distance"] = experiment.distances(iterates)
            if experiment.spec.stop.distance is not None:
                reached |= columns["distance"] <= experiment.spec.stop.distance
        for row in np.flatnonzero(diverged | reached)[: int(check)]:
            self.status = "diverged" if diverged[row] else "converged"
            return {name: values[: row + 1] for name, values in columns.items()}
        return columns

    def _append(self, columns: dict[str, Any], iterates: Floats, clock: Floats | None = None) -> None:
        if self._stationarity:
            columns["stationarity"] = [self._stationarity.at(x) for x in iterates]
        self.books.add_rows(columns, clock)
