"""From [step] and [algorithm] to a policy, and to how much work a reply is."""

import inspect
import math

from ..auto.frames import FrameAuto
from ..auto.policy import Auto
from ..auto.tuning import FrameTuning, Tuning
from ..data.code import load_function
from ..errors import InputError
from ..policies import fixed, published
from ..policies.base import Policy
from ..policies.functions import Function
from ..policies.gates import FACTS
from ..policies.theory import Constants, constants_of
from ..problems.base import Problem
from ..problems.frames.problem import Frames
from ..runs.experiment import Experiment
from ..spec import methods
from ..spec.schema import Spec
from .parts import Sizes, safeguard_threshold, sizes_of

FEW_UNKNOWNS = 30  # with so few, a second-order step on a user's function costs no more than an epoch
FRAME_TUNING = FrameTuning()


def chosen_sizes(spec: Spec, problem: Problem, row_entries: float, workers: int, tuning: Tuning) -> Sizes:
    """The auto rule takes local steps where cores or real workers gain by them, unless the spec counts steps."""
    algorithm, is_mpi = spec.algorithm, isinstance(spec.delay, methods.Mpi)
    counts_steps = spec.stop.iterations or spec.record.every or spec.record.schedule or spec.safeguard.kind != "none"
    is_plain = spec.is_auto and algorithm.batch == 1 and not algorithm.momentum and not counts_steps
    if algorithm.local_steps or not is_plain or not (is_mpi or isinstance(spec.delay, methods.NoDelay)):
        return sizes_of(spec, algorithm.local_steps or 1)
    if isinstance(problem, Frames):
        if problem.probe is None:
            return sizes_of(spec, 1)
        is_large = problem.optics.pixels >= FRAME_TUNING.least_lane_pixels and not is_mpi
        lanes = min(problem.samples // FRAME_TUNING.least_lane_frames, 4) if is_large else 1
        lanes = 1 << max(lanes.bit_length() - 1, 0)
        return sizes_of(spec, math.ceil(problem.samples / FRAME_TUNING.pushes / workers), lanes)
    is_free = (
        spec.regularizer.kind == "none"
        and spec.kernel.kind == "euclidean"
        and not (problem.is_linear or problem.is_opaque)
    )
    if not is_free or row_entries < tuning.least_row or row_entries * problem.samples < tuning.least_entries:
        return sizes_of(spec, 1)
    lanes = 1 if is_mpi else 4 if problem.size < 8000 else 8
    in_flight = tuning.in_flight_on_ranks if is_mpi else tuning.in_flight
    steps = max(int(in_flight * problem.freedom * min(row_entries / problem.size, 1) / (lanes * workers)), 1)
    return sizes_of(spec, steps * lanes, lanes) if steps > 1 else sizes_of(spec, 1)


def theorem_constants(spec: Spec, experiment: Experiment) -> Constants:
    step = spec.step
    assert isinstance(step, methods.TheoryStep)
    return constants_of(experiment.objective, spec.algorithm.prox_linear, step.modulus, step.rho)


def policy_of(spec: Spec, experiment: Experiment, workers: int, tuning: Tuning) -> Policy:
    """`workers` counts the real ones, if there are any."""
    budget, problem, loss, delay = experiment.budget, experiment.problem, experiment.method.loss, spec.delay
    eta = safeguard_threshold(spec, budget.iterations)[1]
    # A steady delay d is what d + 1 equal workers have.
    workers = getattr(delay, "count", None) or max(
        workers, 1 + round(getattr(delay, "mean", getattr(delay, "value", 0)))
    )
    constants = {"workers": float(workers), "budget": float(budget.iterations)}
    match step := spec.step:
        case methods.AutoStep() if isinstance(problem, Frames):
            is_chosen = experiment.batch > experiment.step_batch and not spec.algorithm.local_steps
            return FrameAuto(experiment, FRAME_TUNING, is_chosen and isinstance(delay, methods.NoDelay | methods.Mpi))
        case methods.AutoStep():
            is_plain = isinstance(delay, methods.NoDelay) and problem.is_opaque and problem.size <= FEW_UNKNOWNS
            learns_noise = spec.problem.loss is None
            may_recompare = learns_noise and getattr(spec.problem, "compare", None) is None
            return Auto(experiment, tuning, not is_plain, learns_noise, may_recompare)
        case methods.PaperStep():
            return fixed.papers_rule(step.alpha, step.offset, budget.iterations, eta)
        case methods.TheoryStep():
            return fixed.papers_rule(step.alpha, theorem_constants(spec, experiment).offset, budget.iterations, eta)
        case methods.ConstantStep():
            return fixed.Constant(step.gamma)
        case methods.GeometricStep():
            return fixed.Geometric(step.gamma, step.decay, step.period or budget.epoch)
        case methods.InverseSqrtStep():
            return fixed.InverseSqrt(step.gamma)
        case methods.DelayAdaptiveStep():
            return Function(
                published.delay_adaptive, "step", {"workers": step.workers or workers, "gamma": step.gamma}, loss
            )
        case methods.PolyakStep():
            return Function(published.polyak, "step", step.model_dump(exclude={"rule"}), loss)
        case methods.CustomStep():
            function = load_function(step.file, step.function, "step")
            taken = inspect.signature(function).parameters
            for name in [name for name in step.parameters if name not in taken or name in (*constants, *FACTS)]:
                why = "is given by dprox" if name in taken else f"is not a parameter of {step.function} in {step.file}"
                raise InputError(f"step.parameters.{name} {why}.")
            return Function(function, step.file, constants | step.parameters, loss)
