"""A run in progress. It advances in short stretches, so that its caller can draw, save and stop it."""

import math
from collections.abc import Callable

import numpy as np

from ..engine.cache import STOPWATCH
from ..engine.jit import Floats
from ..engine.simulate import RECORDED
from ..executors.base import LONGEST_STRETCH, Executor, Job, Stretch
from ..problems.shard import Shard
from ..trace.result import Result, Status, Summary, prefixed
from .assessment import Assessment, assess
from .auto import Auto, stage_samples
from .components import is_feasible
from .experiment import Experiment
from .history import Columns, DelayTally
from .stationarity import Stationarity
from .steps import step_lengths

STRETCH_SECONDS = 0.05
DIVERGENCE = 1e12  # times the objective at the start or at 0


def job_for(experiment: Experiment) -> Job:
    spec, budget = experiment.spec, experiment.budget
    return Job(
        method=experiment.method,
        start=experiment.start,
        samples=experiment.model.samples,
        every=budget.every,
        target=experiment.target,
        observed=stage_samples(experiment) if spec.is_auto else 0,
        epoch=budget.epoch,
        needed=budget.iterations,
        threshold=experiment.threshold,
    )


class Run:
    def __init__(self, experiment: Experiment, executor: Executor, resumed: Result | None = None) -> None:
        self.experiment, self.executor, spec = experiment, executor, experiment.spec
        self.status: Status = "running"
        self.iteration, self.skipped, self.seconds, self.virtual_time = 0, 0, 0.0, 0.0
        self.history, self.schedule, self.tally = Columns(), Columns(), DelayTally()
        self.replies = np.zeros(executor.workers, np.int64)
        self.messages: list[str] = []
        self._has_extra_row = False  # a last row that a resumed run must not keep
        self.auto = Auto(experiment, executor, lambda: self.tally.mean) if spec.is_auto else None
        self._lengths: Callable[[int, int], Floats] = (
            self.auto.lengths if self.auto else step_lengths(spec.step, experiment.budget, experiment.eta)
        )
        self._stationarity = Stationarity(experiment) if spec.record.stationarity else None
        self._stretch = max(1, 2**20 // (experiment.model.size * spec.batch)) if spec.problem.kind != "custom" else 1
        sizes = [experiment.objective(x) for x in (experiment.start, 0 * experiment.start)]
        self._ceiling = DIVERGENCE * max([size for size in sizes if 0 < size < math.inf], default=1.0)
        if resumed:
            self._restore(resumed)
        executor.prepare(self.iteration)
        if not resumed:
            self._record_here(check=is_feasible(experiment.method, experiment.start))

    def advance(self) -> None:
        experiment, began = self.experiment, STOPWATCH()
        limit, every = min(experiment.budget.iterations, self.executor.length), experiment.budget.every
        before, left = self.iteration, int(limit - self.iteration)
        if left and self.auto and self.auto.progress.is_finishing:
            self.iteration += min(self.auto.finish_further(), left)
            self.seconds += STOPWATCH() - began
        elif left:
            lengths = self._lengths(before, min(self._stretch, left, LONGEST_STRETCH))
            self._absorb(self.executor.advance(lengths, every - before % every), began)
        if self.status != "running":
            return
        if self.iteration // every > self.history.last("iteration") // every:
            self._record_here()
        if self.status == "running" and not math.isfinite(self.executor.x.sum()):
            self.end("diverged")
        if self.status == "running" and self.auto:
            began = STOPWATCH()
            self.auto.review(self.iteration - before)
            self.seconds += STOPWATCH() - began
            if self.auto.is_done:
                self.end("budget" if experiment.has_target else "converged")
        if self.status == "running" and (
            self.iteration >= limit or self.seconds >= (experiment.spec.stop.seconds or math.inf)
        ):
            if limit < experiment.budget.iterations and self.iteration >= limit:
                self.messages.append("The replayed schedule ended before the budget.")
            self.end("budget")

    def end(self, status: Status) -> None:
        """Stop here, with a last history row. A target that this row meets still counts."""
        if self.auto and status == "budget":
            self.messages += self.auto.give_up()
        self._has_extra_row = self.history.last("iteration") != self.iteration
        self._record_here(check=status == "budget")
        if self.status == "running":
            self.status = status

    def _absorb(self, stretch: Stretch, began: float) -> None:
        """Take in a stretch, up to the first history row that ends the run."""
        log, every, taken = self.executor.log, self.experiment.budget.every, len(stretch.delays)
        self.skipped, rows = self.executor.skipped, int(log.counters[RECORDED])
        offsets = every - self.iteration % every + every * np.arange(rows)
        distances = self._distances(log.iterates[:rows])
        kept = self._rows_until_end(log.objectives[:rows], distances)
        spent = STOPWATCH() - began
        if taken >= min(self._stretch, LONGEST_STRETCH) // 4 or spent > STRETCH_SECONDS:
            self._stretch = max(1, int(taken * min(8, STRETCH_SECONDS / spent)))
        if self.status != "running":
            self.executor.x[:], self.skipped = log.iterates[kept - 1], int(log.skips[kept - 1])
            spent, taken = spent * offsets[kept - 1] / taken, int(offsets[kept - 1])
        began, offsets = STOPWATCH() - spent, offsets[:kept]
        self.tally.add(stretch.delays[:taken])
        if stretch.workers is not None:
            self.replies += np.bincount(stretch.workers[:taken], minlength=len(self.replies))
        if len(log.rows):
            self.schedule.extend({"delays": stretch.delays[:taken], "rows": log.rows[:taken]})
        spent = STOPWATCH() - began
        if kept:
            # The compiled loop reads no clock: its rows share out the stretch's time.
            seconds = self.seconds + spent * offsets / taken
            times = None if stretch.times is None else stretch.times[offsets - 1]
            self._append(self.iteration + offsets, log.objectives[:kept], seconds, distances, times, log.iterates)
        self.iteration, self.seconds = self.iteration + taken, self.seconds + spent
        if stretch.times is not None:
            self.virtual_time = float(stretch.times[taken - 1])
        if self.experiment.spec.problem.kind == "custom":
            self.experiment.shards.each(Shard.raise_fault)

    def _record_here(self, check: bool = True) -> None:
        began, iterates = STOPWATCH(), self.executor.x[None]
        objectives, distances = (
            np.array([self.experiment.objective(self.executor.x)]),
            self._distances(iterates),
        )
        if not math.isfinite(objectives[0]):
            self.experiment.shards.each(Shard.raise_fault)
        if check:
            self._rows_until_end(objectives, distances)
        if self.history.last("iteration") == self.iteration:
            self.history.drop_last()
        self.seconds += (STOPWATCH() - began) * (self.iteration > 0)
        times = [self.virtual_time] if self.experiment.spec.delay.kind == "workers" else None
        self._append([self.iteration], objectives, [self.seconds], distances, times, iterates)

    def _distances(self, iterates: Floats) -> Floats | None:
        return None if self.experiment.model.truth is None or not len(iterates) else self.experiment.distances(iterates)

    def _rows_until_end(self, objectives: Floats, distances: Floats | None) -> int:
        """Apply the stopping rules to new rows, and return how many of them stay."""
        diverged, reached = (
            ~(objectives <= self._ceiling) | np.isinf(objectives),
            objectives <= self.experiment.target,
        )
        if distances is not None and (wanted := self.experiment.spec.stop.distance) is not None:
            reached |= distances <= wanted
        for row in np.flatnonzero(diverged | reached)[:1]:
            self.status = "diverged" if diverged[row] else "converged"
            return int(row) + 1
        return len(objectives)

    def _append(self, iterations, objectives, seconds, distances, times, iterates) -> None:  # type: ignore[no-untyped-def]
        count = len(objectives)
        columns = {
            "iteration": iterations,
            "objective": objectives,
            "seconds": seconds,
            "virtual_time": times,
        }
        columns["distance"] = None if distances is None else distances[:count]
        if self._stationarity:
            columns["stationarity"] = [self._stationarity.at(x) for x in iterates[:count]]
        self.history.extend({name: values for name, values in columns.items() if values is not None})

    def summary(self, assessment: Assessment = Assessment()) -> Summary:  # noqa: B008
        experiment, model = self.experiment, self.experiment.model
        return Summary(
            status=self.status,
            iterations=self.iteration,
            skipped=self.skipped,
            objective=self.history.last("objective"),
            distance=self.history.last("distance"),
            delay_mean=self.tally.mean,
            delay_max=self.tally.longest,
            seconds=self.seconds,
            problem=experiment.spec.problem.kind,
            method=experiment.spec.algorithm.name,
            samples=model.samples,
            batch=experiment.spec.batch,
            budget=experiment.budget.iterations,
            has_target=experiment.has_target or experiment.spec.is_auto,
            threshold=experiment.threshold if experiment.threshold < math.inf else math.nan,
            truth_objective=experiment.truth_objective,
            fit=assessment.fit,
            outlier_share=math.nan if assessment.outliers is None else len(assessment.outliers) / model.samples,
            accuracy=assessment.accuracy,
            starts=self.auto.progress.starts if self.auto else 1,
            message="\n".join(experiment.diagnoses + self.messages),
        )

    def result(self, inputs: dict[str, str]) -> Result:
        experiment, model, x = self.experiment, self.experiment.model, self.executor.x
        is_finished = self.status in ("converged", "budget")
        assessment = assess(experiment, x) if is_finished else Assessment()
        schedule = self.schedule.arrays()
        optional = {
            "solution": model.solution(experiment.basis.to_user(x)),
            "truth": None if model.truth is None else model.solution(model.truth),
            "names": model.names,
            "image_shape": model.image_shape or None,
            "blocks": model.blocks,
            "outliers": assessment.outliers,
            "workers/replies": self.replies if len(self.replies) else None,
            "schedule/delays": schedule.get("delays"),
            "schedule/rows": schedule["rows"].reshape(-1, experiment.spec.batch) if schedule else None,
        }
        arrays = {path: np.array(array) for path, array in optional.items() if array is not None}
        arrays |= prefixed("history", self.history.arrays()) | prefixed("delays", self.tally.histogram())
        if not is_finished and self.status != "diverged":
            arrays |= prefixed("checkpoint/executor", self.executor.save())
            arrays |= prefixed("checkpoint/tally", self.tally.save())
            arrays |= prefixed("checkpoint/auto", self.auto.save() if self.auto else {})
            arrays["checkpoint/virtual_time"] = np.array(self.virtual_time)
            arrays["checkpoint/has_extra_row"] = np.array(self._has_extra_row)
        return Result(experiment.spec.as_toml(), self.summary(assessment), arrays, inputs)

    def _restore(self, saved: Result) -> None:
        self.iteration, self.skipped, self.seconds = (
            saved.summary.iterations,
            saved.summary.skipped,
            saved.summary.seconds,
        )
        self.virtual_time = float(saved.arrays["checkpoint/virtual_time"])
        self.executor.restore(saved.group("checkpoint/executor"))
        self.tally.restore(saved.group("checkpoint/tally"))
        if self.auto:
            self.auto.restore(saved.group("checkpoint/auto"))
        self.history.extend(saved.history)
        if saved.arrays["checkpoint/has_extra_row"]:
            self.history.drop_last()
        self.schedule.extend(saved.group("schedule"))
        self.replies += saved.arrays.get("workers/replies", 0)
