"""Whether a point of a nonconvex problem can be called the answer, and if not, why."""

from ..arrays import Floats
from ..finish.barriers import has_barriers
from ..finish.convex import rank_deficiency
from ..finish.objective import Objective
from ..meter import Meter
from ..streams import Stream, generator
from .evidence import Evidence
from .tuning import Tuning

UNCERTAIN = 1 / 3  # the relative error that noise leaves in a solution, from which it is not called the answer
ROUGH = 0.1  # a fit under which a smaller model is not known to be enough


def speaks_for_itself(evidence: Evidence, tuning: Tuning) -> bool:
    """Whether the fit is one that no plateau could have, so that other starts would tell nothing new."""
    problem, is_exact = evidence.problem, evidence.fit <= tuning.exact_fit
    if is_exact and not evidence.misfits:
        return True
    # A plateau can fit twice as many samples as there are unknowns: half with a wrong sign.
    if (
        not (is_exact or (evidence.fit <= tuning.good_fit and not problem.is_opaque))
        or evidence.distinct[0] <= (2 if is_exact else 3) * evidence.freedom
    ):
        return False
    if not evidence.has_narrow_rows:
        return True
    return (is_exact or not problem.has_escape) and evidence.fits_each_unknown and evidence.is_determined


def flaws(evidence: Evidence, first: Floats) -> list[str]:
    """What is wrong with this point, though another might be better."""
    problem, x = evidence.problem, evidence.x
    if evidence.explains_nothing:
        return ["The model explains nothing: a constant would predict the measurements as well."]
    if not problem.is_opaque:
        return []
    if len(idle := evidence.idle_parameters(first)):
        listed = ", ".join(f"x[{j}] = {x[j]:.4g}" for j in idle[:5])
        return [f"{listed} no longer {'has' if len(idle) == 1 else 'have'} any effect on the fit. Try another start."]
    if evidence.rank < problem.size:  # which a symmetry of the model would explain
        nearby = x * generator(0, Stream.SOLVER).lognormal(0, 0.1, len(x))
        if Evidence(evidence.objective, nearby, evidence.batch.meter, "nearby").rank > evidence.rank:
            return [
                "Some parameters have come to cancel each other, so the fit does not determine them. Try another start."
            ]
    return []


def ambiguities(evidence: Evidence, of_the_matrices: list[str]) -> list[str]:
    """Why the data cannot determine the solution, whatever the start."""
    problem, x = evidence.problem, evidence.x
    terms = evidence.objective.regularizer.convex_terms(x)
    if reasons := problem.ambiguities():
        return reasons
    if terms.ridge.any() or has_barriers(terms._replace(balls=())):  # the regularizer has a say as well
        return []
    if reasons := problem.diagnoses(evidence.distinct[1], x) + of_the_matrices:
        return reasons
    if not problem.is_opaque and evidence.fit**2 * evidence.freedom > UNCERTAIN**2 * (
        problem.samples - evidence.freedom
    ):
        return ["Too few measurements for residuals this large: the solution is largely noise."]
    if problem.is_suspect(x) and not evidence.fits_each_unknown:
        return ["A part of the solution fits only a few measurements, which may be outliers."]
    if evidence.freedom < problem.freedom and evidence.fit > ROUGH:
        return ["The fit is too rough to tell noise from a weak component that no start has found."]
    if not problem.is_opaque and evidence.has_narrow_rows and not evidence.is_determined:
        return ["The data do not determine the solution: a part of it can change, unseen by the rows that fit."]
    return []


def dependences(objective: Objective, rank: int, meter: Meter) -> list[str]:
    """Why a linear problem's minimizer is not the only one. `rank` is that of the latest Newton matrix."""
    problem = objective.problem
    is_full = rank == problem.size  # without barriers, that is the rank of the rows themselves
    if (few := problem.diagnoses(problem.samples)) or (is_full and not has_barriers(objective.terms)):
        return few
    return rank_deficiency(objective, meter, only_if_cheap=is_full)
