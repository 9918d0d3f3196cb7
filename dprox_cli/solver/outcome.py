"""A run, finished or not, as a result."""

import math

import numpy as np

from ..trace.result import Result, Summary, prefixed
from .assessment import Assessment, assess
from .run import Run


def summary_of(run: Run, assessment: Assessment | None = None) -> Summary:
    experiment, books, model, spec = run.experiment, run.books, run.experiment.model, run.experiment.spec
    fit, outliers, accuracy = assessment or Assessment()
    is_unbounded = accuracy == 1 and spec.problem.loss == "logistic" and spec.regularizer.kind == "none"
    separable = ["The classes are separable, so the coefficients grow without end. Add a regularizer."] * is_unbounded
    return Summary(
        status=run.status,
        iterations=books.iteration,
        skipped=books.skipped,
        objective=books.history.last("objective"),
        distance=books.history.last("distance"),
        delay_mean=books.delays.mean,
        delay_max=books.delays.longest,
        seconds=books.seconds,
        problem=spec.problem.kind,
        method=spec.algorithm.name,
        samples=model.samples,
        batch=spec.batch,
        budget=experiment.budget.iterations,
        has_target=experiment.has_target or spec.is_auto,
        threshold=experiment.threshold if experiment.threshold < math.inf else math.nan,
        truth_objective=experiment.truth_objective,
        fit=fit,
        outlier_share=math.nan if outliers is None else len(outliers) / model.samples,
        accuracy=accuracy,
        starts=run.auto.starts if run.auto else 1,
        message="\n".join(experiment.diagnoses(run.auto.distinct if run.auto else None) + run.messages + separable),
    )


def result_of(run: Run, inputs: dict[str, str]) -> Result:
    """An unfinished run's result holds a checkpoint."""
    experiment, model, x = run.experiment, run.experiment.model, run.executor.x
    assessment = assess(experiment, x) if run.status in ("converged", "budget") else Assessment()
    optional = {
        "solution": model.solution(experiment.basis.to_user(x)),
        "truth": None if model.truth is None else model.solution(model.truth),
        "names": model.names,
        "image_shape": model.image_shape or None,
        "blocks": model.blocks,
        "outliers": assessment.outliers,
    }
    arrays = {path: np.array(array) for path, array in optional.items() if array is not None} | run.books.arrays()
    if run.status in ("running", "interrupted"):
        arrays |= prefixed("checkpoint", run.save())
    return Result(experiment.spec.as_toml(), summary_of(run, assessment), arrays, inputs)
