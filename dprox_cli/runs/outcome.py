"""A run, finished or not, as a result."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import prefixed
from ..problems.base import Assessment
from ..trace.result import Result, Summary
from .assessment import assess
from .run import Run


class Heading(NamedTuple):
    """What a result says of where it came from."""

    spec: str
    inputs: dict[str, str]
    problem: str
    method: str


def summary_of(run: Run, heading: Heading, assessment: Assessment | None = None) -> Summary:
    experiment, books, problem = run.experiment, run.books, run.experiment.problem
    fit, noise, outliers, accuracy, measured, _ = assessment or Assessment()
    left_out = problem.given_rows - problem.samples // problem.samples_in_a_row
    threshold = experiment.safeguard.threshold
    # A policy that has judged the solution has said what the data cannot tell.
    diagnoses = [] if run.policy.ending else problem.diagnoses(problem.samples) + experiment.basis.diagnoses
    return Summary(
        status=run.status,
        iterations=books.iteration,
        skipped=books.skipped + books.discarded,
        objective=books.history.last("objective", run.backlog.waiting),
        distance=books.history.last("distance"),
        delay_mean=books.delays.mean,
        delay_max=books.delays.longest,
        seconds=books.seconds,
        problem=heading.problem,
        method=heading.method,
        samples=problem.samples,
        left_out=left_out,
        batch=experiment.batch,
        budget=experiment.budget.iterations,
        has_target=experiment.targets.are_set or run.policy.ends_by_itself,
        threshold=threshold if threshold < math.inf else math.nan,
        truth_objective=experiment.truth_objective,
        fit=fit,
        noise=noise,
        outlier_share=math.nan
        if outliers is None or measured is None
        else len(outliers) / int(np.count_nonzero(~np.isnan(measured))),
        accuracy=accuracy,
        starts=run.policy.starts,
        gap=run.gap,
        virtual_time=books.history.last("virtual_time"),
        message="\n".join([*problem.data_remarks, *diagnoses, *run.messages, *_separability(run, accuracy)]),
    )


def _separability(run: Run, accuracy: float) -> list[str]:
    """A loss that never reaches 0 has no minimizer when every label is right."""
    objective = run.experiment.objective
    if accuracy == 1 and objective.loss.value(-10.0) > 0 and objective.regularizer.flat_radius() == math.inf:
        return ["The classes are separable, so the coefficients grow without end. Add a regularizer."]
    return []


def result_of(run: Run, heading: Heading) -> Result:
    """An unfinished run's result holds a checkpoint."""
    run.backlog.clear()
    problem, objective, x = run.experiment.problem, run.experiment.objective, run.x
    has_ended = run.status in ("converged", "unconfirmed", "budget")
    assessment = (
        problem.assessed(objective.shards, x) or assess(objective, run.policy.noise_model() or objective, x)
        if has_ended
        else Assessment()
    )
    lottery = run.lottery if run.lottery and run.lottery.iteration else None
    optional = {
        "solution": problem.solution(x.copy()),
        "truth": None if problem.truth is None else problem.solution(problem.truth),
        "names": problem.names,
        "image_shape": problem.image_shape or None,
        "blocks": problem.blocks,
        "outliers": assessment.outliers,
        "random_iterate/solution": problem.solution(run.experiment.basis.to_user(lottery.x)) if lottery else None,
        "random_iterate/iteration": [lottery.iteration] if lottery else None,
        "measured": assessment.measured,
        "fitted": assessment.fitted,
    }
    arrays = (
        {path: np.asarray(array) for path, array in optional.items() if array is not None}
        | problem.notes
        | problem.companions(x)
        | run.books.arrays()
    )
    if run.status in ("running", "interrupted"):
        arrays |= prefixed("checkpoint", run.save())
    return Result(heading.spec, summary_of(run, heading, assessment), arrays, heading.inputs)
