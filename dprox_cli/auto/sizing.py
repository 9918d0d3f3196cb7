"""Whether a model is needed at its full size, or a smaller one explains the data as well."""

from collections.abc import Callable

from ..arrays import Floats
from .evidence import Evidence


def is_plainly_needed(evidence: Evidence, smaller: Floats) -> bool:
    """So that the smaller model, of which that is the nearest point, need not be fitted."""
    loses_much = not _beside(evidence, smaller, "smaller").loses_little_to(evidence)
    return loses_much and not evidence.problem.is_suspect(evidence.x) and evidence.is_determined


def needed_instead(evidence: Evidence, larger: Floats, settle: Callable[[Floats], Floats]) -> Evidence | None:
    """The evidence for a larger model, unless the smaller one that has now been fitted is enough."""
    problem, richer = evidence.problem, _beside(evidence, larger, "richer")
    is_enough = evidence.loses_little_to(richer)
    # The larger model may have spent its further component on a few rows, and missed a weak one.
    if not evidence.scales.is_exact and (is_enough or problem.is_suspect(larger)):
        x = settle(problem.richer(evidence.batch.shards, evidence.x, evidence.scales.level))
        if not (problem.is_suspect(x) or evidence.loses_little_to(regrown := _beside(evidence, x, "regrown"))):
            return regrown
    return None if is_enough else richer


def _beside(evidence: Evidence, x: Floats, name: str) -> Evidence:
    return Evidence(evidence.objective, x, evidence.batch.meter, name)
