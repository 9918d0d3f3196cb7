"""A run in progress. It advances in short stretches, so that its caller can draw, save and stop it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Arrays, Floats, prefixed
from ..engine.cache import STOPWATCH
from ..engine.passes import is_feasible
from ..engine.simulate import RECORDED
from ..errors import Failure, InputError
from ..executors.base import LONGEST_STRETCH, Executor
from ..meter import Meter
from ..policies.base import Ending, Policy
from ..problems.shard import Shard, ask_own
from ..trace.result import Result, Status
from .backlog import Backlog
from .books import Books
from .experiment import Experiment
from .lottery import Lottery
from .stationarity import Stationarity
from .stopping import DIVERGENCE, first_ending

STRETCH_SECONDS = 0.05


class Abandoned(Exception):
    """A step on all samples was cut short, and nothing of it is kept."""


class Run:
    def __init__(
        self,
        experiment: Experiment,
        policy: Policy,
        executor: Executor,
        stationarity: Stationarity | None = None,
        lottery: Lottery | None = None,
        resumed: Result | None = None,
    ) -> None:
        self.experiment, self.policy, self.executor, self._stationarity = experiment, policy, executor, stationarity
        self.lottery = lottery
        self.status: Status = "running"
        self.messages: list[str] = []
        self.gap = math.nan
        self.books = books = Books(executor.workers, experiment.batch, executor.has_virtual_clock)
        # Iterations for the next stretch.
        self.pace = 1 if experiment.problem.is_opaque else max(1, 2**20 // (experiment.problem.size * experiment.batch))
        self.continuation: Arrays = {}  # what a run that used up its budget needs to go on under a larger one
        self._before_cut: Arrays = {}
        self._ceiling = None if policy.ends_by_itself else math.inf
        self.backlog = Backlog(experiment, books)
        policy.begin(executor)
        if resumed:
            self._restore(resumed)
        else:
            self._record_here(check=is_feasible(experiment.method, experiment.start))
        if not policy.ends_by_itself:
            typical_loss = experiment.method.loss.value(experiment.objective.measurement_size)
            self._ceiling = DIVERGENCE * max(books.history.first("objective"), typical_loss)
        if policy.is_stepping:
            executor.prepare(books.iteration)

    @property
    def notices(self) -> list[str]:
        """What the user should be told before it runs."""
        return [*self.experiment.shards.each(Shard.notices_of, only=0)[0], *self.policy.notices]

    @property
    def x(self) -> Floats:
        """In the user's variables."""
        point = self.policy.point()
        return self.experiment.basis.to_user(self.executor.x) if point is None else point

    def advance(self, should_stop: Callable[[], bool] = lambda: False) -> None:
        """`should_stop` is asked now and then during a long step. If it says yes, the run is as it was before."""
        budget, before = self.experiment.budget, self.books.iteration
        if not self.policy.is_stepping:
            if not self._work(should_stop):
                return
        elif count := int(min(self.pace, budget.iterations - before, self.executor.supply, LONGEST_STRETCH)):
            # Where a row takes long, a stretch has at most one.
            count = min(count, budget.every) if self._stationarity or self.backlog.is_used else count
            self._stretch(
                min(count, self.lottery.before(before - self.books.skipped, self.executor.x)) if self.lottery else count
            )
            if self.lottery:
                self.lottery.after(self.books.iteration - self.books.skipped, self.books.iteration)
        if self.status == "running":
            self._review()

    def end(self, status: Status) -> None:
        """Stop here, with a last history row. When the run can get no further, a target that this row meets counts."""
        is_short = status in ("budget", "unconfirmed")
        self.books.has_extra_row = self.books.history.last("iteration") != self.books.iteration
        if status == "budget" and not self.policy.ending:
            self.continuation = self.save() | self._before_cut
            self._note(self.policy.give_up())
        if self.books.has_extra_row or status != "interrupted":
            self._record_here(check=is_short)
        if self.status == "running":
            self.status = status
        elif self.status == "converged":
            self.messages.clear()

    def save(self) -> Arrays:
        parts: dict[str, Any] = {
            "books": self.books,
            "executor": self.executor,
            "policy": self.policy,
            "lottery": self.lottery,
        }
        return {
            path: array for name, part in parts.items() if part for path, array in prefixed(name, part.save()).items()
        }

    def _restore(self, saved: Result) -> None:
        try:
            self.books.restore(saved, saved.group("checkpoint/books"))
            self.executor.restore(saved.group("checkpoint/executor"))
            self.policy.restore(saved.group("checkpoint/policy"))
            if self.lottery:
                self.lottery.restore(saved.group("checkpoint/lottery"))
        except (KeyError, ValueError, TypeError):
            raise InputError("the checkpoint is incomplete, or from another version of dprox.") from None
        if (budget := self.experiment.budget.iterations) < saved.summary.iterations:
            raise InputError(
                f"stop: {budget:,} iterations are less than the {saved.summary.iterations:,} already taken."
            )

    def _review(self) -> None:
        """A history row if one is due, and the endings that do not wait for one."""
        books, experiment, every = self.books, self.experiment, self.experiment.budget.every
        if ending := self.policy.ending:
            self._note(ending)
            if experiment.targets.are_set and ending.is_confirmed:
                self.messages.append("The run reached a minimum without meeting the target.")
            self.end(
                "unconfirmed" if not ending.is_confirmed else "budget" if experiment.targets.are_set else "converged"
            )
            return
        if books.iteration // every > books.history.last("iteration") // every:
            self._record_here(may_wait=self.backlog.may_wait(books.iteration))
        if self.status != "running":
            return
        if not (self.policy.ends_by_itself or math.isfinite(self.executor.x.sum())):
            self.end("diverged")
        elif experiment.budget.is_spent(books.iteration, books.seconds, books.virtual_time):
            self.end("budget")
        elif self.policy.is_stepping and not self.executor.supply:
            if not self.executor.has_virtual_clock:
                self.messages.append("The replayed schedule ended before the budget.")
            self.end("budget")

    def _note(self, ending: Ending | None) -> None:
        if ending:
            self.messages, self.gap = self.messages + ending.messages, ending.gap

    def _work(self, should_stop: Callable[[], bool]) -> bool:
        """The policy's own step, in which a pass over all samples counts as an epoch. False if it was abandoned."""
        books, budget, began, before = self.books, self.experiment.budget, STOPWATCH(), prefixed("", self.policy.save())

        def pulse() -> bool:
            if should_stop():
                raise Abandoned
            return books.seconds + STOPWATCH() - began >= budget.seconds

        left = budget.iterations - books.iteration
        try:
            self.policy.work(meter := Meter(left / budget.epoch, pulse))
        except Abandoned:
            self.policy.restore({path[1:]: array for path, array in before.items()})
            return False
        if meter.is_spent:  # a larger budget takes the whole step again
            books.has_extra_row = True
            self._before_cut = {f"policy{path}": array for path, array in before.items()}
            self._before_cut |= prefixed("books", books.save())
        books.add_full_batch_step(min(max(math.ceil(meter.passes * budget.epoch), 1), left))
        books.seconds += STOPWATCH() - began
        return True

    def _stretch(self, count: int) -> None:
        """Take iterations, and keep them up to the first history row that ends the run."""
        books, executor, experiment = self.books, self.executor, self.experiment
        before, log, every = books.iteration, executor.log, experiment.budget.every
        executor.prepare(before)
        began = STOPWATCH()
        stretch = executor.advance(self.policy.lengths(before, count), every - before % every)
        taken, recorded, books.skipped = len(stretch.delays), int(log.counters[RECORDED]), executor.skipped
        points = experiment.to_user(log.iterates[:recorded])
        waits = recorded > 0 and self.backlog.may_wait(before + taken)
        objectives = None if waits else self._objectives_after_steps(points)
        columns = self._judged(objectives, points) if recorded else {}
        rows = len(columns.get("objective", ()))
        offsets, kept = every - before % every + every * np.arange(rows), taken
        if self.status != "running":
            executor.x[:], books.skipped, kept = log.iterates[rows - 1], int(log.skips[rows - 1]), int(offsets[-1])
        self.policy.raise_fault(before + kept)
        books.add_stretch(stretch, log.rows, kept)
        spent = STOPWATCH() - began
        each = spent / max(taken, 1)
        self.pace = max(1, int(min(8 * count, STRETCH_SECONDS / each)))
        if rows:
            # The compiled loop reads no clock: its rows share out the stretch's time.
            columns |= {"iteration": before + offsets, "seconds": books.seconds + each * offsets}
            self._append(columns, points[:rows], None if stretch.times is None else stretch.times[offsets - 1])
        books.seconds += each * kept if taken else spent
        if waits:
            self.backlog.add(points[0])
        if self.status == "running":
            began = STOPWATCH()
            self.policy.review(taken, books.delays.mean)
            books.seconds += STOPWATCH() - began

    def _objectives_after_steps(self, points: Floats) -> Floats:
        experiment, rejects = self.experiment, self.policy.ends_by_itself
        try:
            if experiment.problem.is_opaque:
                experiment.shards.each(ask_own, "raise_fault", rejects)
            return self.backlog.with_those(points, rejects) if len(points) else np.empty(0)
        except Failure:  # which is none if the user's function failed only after the target was met
            objectives = []
            for x in points:
                objectives.append(experiment.objective.at(x))
                if objectives[-1] <= experiment.target:
                    return np.array(objectives)
            raise

    def _record_here(self, check: bool = True, may_wait: bool = False) -> None:
        books, began, x = self.books, STOPWATCH(), self.x
        if not math.isnan(known := self.policy.ending.objective if self.policy.ending else math.nan):
            self.backlog.clear()
            objectives: Floats | None = np.array([known])
        else:
            objectives = None if may_wait else self.backlog.with_those(x[None], self.policy.ends_by_itself)
        columns = self._judged(objectives, x[None], check)
        if books.history.last("iteration") == books.iteration:
            books.history.drop_last()
        if books.iteration > 0:
            books.seconds += STOPWATCH() - began
        self._append(columns | {"iteration": [books.iteration], "seconds": [books.seconds]}, x[None])
        if objectives is None:
            self.backlog.add(x)

    def _judged(self, objectives: Floats | None, points: Floats, check: bool = True) -> dict[str, Any]:
        """The columns of new rows, cut after the first row that ends the run. That sets the status."""
        experiment, problem, ceiling = self.experiment, self.experiment.problem, self._ceiling
        if objectives is None:  # they are left to the backlog
            objectives, ceiling = np.full(len(points), np.nan), None
        columns = {"objective": objectives}
        if problem.truth is not None:
            columns["distance"] = problem.distances(points[: len(objectives)], problem.truth)
        if check and (ending := first_ending(columns, experiment.target, experiment.targets.distance, ceiling)):
            row, self.status = ending
            return {name: values[: row + 1] for name, values in columns.items()}
        return columns

    def _append(self, columns: dict[str, Any], points: Floats, clock: Floats | None = None) -> None:
        if self._stationarity:
            columns["stationarity"] = [self._stationarity.at(x) for x in points]
        self.books.add_rows(columns, clock)
