"""From a spec and its rows to a run."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..auto.conditioning import condition
from ..auto.starts import inside_domain
from ..auto.tuning import Tuning
from ..engine.gate import Gate
from ..engine.passes import prox
from ..engine.regularizers.ball import ball
from ..engine.state import Method
from ..errors import InputError
from ..executors.base import Executor, Job
from ..executors.local import LocalSimulator
from ..executors.simulated import Simulator
from ..finish.barriers import has_barriers
from ..limits import require_memory
from ..policies.gates import Safeguard
from ..problems.base import Problem
from ..problems.basis import Basis
from ..problems.shard import OneShard, Shard, Shards, ask_own
from ..runs.experiment import Experiment
from ..runs.lottery import Lottery
from ..runs.outcome import Heading
from ..runs.run import Run
from ..runs.stationarity import Stationarity
from ..runs.stopping import Targets
from ..spec import inputs, methods
from ..spec.schema import Spec
from ..trace.result import Result
from .delays import schedule_of
from .parts import Sizes, budget_of, kernel_of, loss_of, regularizer_of, safeguard_threshold, start_of
from .problems import load_shard
from .steps import FRAME_TUNING, chosen_sizes, policy_of

TUNING = Tuning()
BYTES_FOR_AN_UNKNOWN = 400  # the vectors that a run keeps beside the data


def simulated_run(
    spec: Spec, shard: Shard | None = None, resumed: Result | None = None, tuning: Tuning = TUNING
) -> Run:
    """`shard` may hold the spec's data already."""
    own = shard.for_one_run() if shard else load_shard(spec)

    def executor(job: Job, is_local: bool) -> Executor:
        delays = partial(schedule_of, spec.delay, spec.algorithm.batch * job.batch // job.step_batch)
        return (LocalSimulator if is_local else Simulator)(job, own, delays)

    return _run(spec, OneShard(own), executor, resumed, tuning)


def run_on_ranks(spec: Spec, remote: Any, resumed: Result | None) -> Run:
    """The master's side of a run on MPI. `remote` is its workers."""
    from ..executors.mpi.master import LocalMaster, Master
    from ..executors.mpi.worker import Worker

    if not isinstance(delay := spec.delay, methods.Mpi):
        raise InputError(f'{spec.origin}: started on {remote.count + 1} MPI ranks, but delay.kind is not "mpi".')
    if (count := delay.count) not in (None, remote.count):
        raise InputError(f"{spec.origin}: delay.count = {count} needs {count + 1} ranks, not {remote.count + 1}.")
    remote.ask(Worker.load, partial(load_shard, spec))
    return _run(
        spec,
        remote,
        lambda job, is_local: (LocalMaster if is_local else Master)(job, remote, delay.wait),
        resumed,
        TUNING,
    )


def heading_of(spec: Spec, inputs: dict[str, str]) -> Heading:
    return Heading(spec.as_toml(), inputs, spec.problem.kind, spec.algorithm.name)


def _run(
    spec: Spec, shards: Shards, executor_for: Callable[[Job, bool], Executor], resumed: Result | None, tuning: Tuning
) -> Run:
    problem, row_entries = shards.each(_facts, only=0)[0]
    sizes = chosen_sizes(spec, problem, row_entries, shards.count, tuning)
    experiment = _experiment(spec, shards, problem, row_entries, sizes, tuning)
    policy, budget, record = policy_of(spec, experiment, shards.count, tuning), experiment.budget, spec.record
    job = Job(
        method=experiment.method,
        gate=Gate(policy.gate, experiment.safeguard),
        start=experiment.start,
        samples=experiment.problem.samples,
        batch=sizes.batch,
        step_batch=sizes.step_batch,
        lanes=sizes.lanes,
        sampling=spec.algorithm.sampling or "iid",
        seed=spec.seed,
        every=budget.every,
        observed=policy.observed,
        longest_lead=policy.longest_lead,
        keeps_schedule=record.schedule,
        epoch=budget.epoch,
        needed=budget.iterations,
        longest_delay=experiment.safeguard.threshold
        if isinstance(spec.safeguard, methods.Restart | methods.Ringmaster)
        else math.inf,
        restarts=isinstance(spec.safeguard, methods.Restart),
        virtual_time=budget.virtual_time,
        rejects=policy.ends_by_itself,
    )
    stationarity = Stationarity(experiment.objective, record.rho, record.accuracy) if record.stationarity else None
    executor = executor_for(job, sizes.local_steps > 1 or problem.has_frames)
    return Run(
        experiment, policy, executor, stationarity, Lottery(spec.seed) if record.random_iterate else None, resumed
    )


def _facts(shard: Shard) -> tuple[Any, ...]:
    return shard.problem, shard.entries / shard.count


def _experiment(
    spec: Spec, shards: Shards, problem: Problem, row_entries: float, sizes: Sizes, tuning: Tuning
) -> Experiment:
    if not problem.has_frames:
        require_memory(BYTES_FOR_AN_UNKNOWN * problem.size, f"data: {problem.size:,} unknowns")
    budget = budget_of(
        spec,
        problem.samples,
        sizes.batch,
        FRAME_TUNING.epochs if problem.has_frames else tuning.budget(problem.samples),
    )
    threshold, _ = safeguard_threshold(spec, budget.iterations)
    if not all(shards.each(ask_own, "is_finite")):
        raise InputError("data: the values are too large to square in double precision. Rescale them.")
    terms = regularizer_of(spec.regularizer, problem.edges, problem.size).convex_terms(np.zeros(problem.size))
    may_rotate = not has_barriers(terms._replace(balls=()))
    if problem.is_complex and not may_rotate:
        raise InputError(f'regularizer.kind = "{spec.regularizer.kind}" needs a real signal: set problem.real = true.')
    basis = Basis(problem)
    if spec.is_auto and not problem.is_linear:
        basis = condition(problem, shards, may_rotate, bool(terms.balls) or terms.ridge.any(), tuning)
    start = start_of(spec, problem, shards, basis)
    regularizer = regularizer_of(
        spec.regularizer, problem.edges, problem.size, float(np.linalg.norm(basis.to_user(start)))
    )
    in_steps = regularizer.stretched(basis.stretch()) if basis.factors else regularizer
    if (
        spec.is_auto
        and row_entries < problem.size / 10
        and terms.has_penalty
        and not has_barriers(terms._replace(l1=0 * terms.l1))
    ):
        # A penalty would make each step touch every unknown. The finishing steps bring it in.
        in_steps = ball(math.inf, problem.edges, np.ones(problem.size))
    algorithm = spec.algorithm
    method = Method(
        loss_of(spec.problem),
        in_steps,
        kernel_of(spec.kernel, problem, shards),
        algorithm.prox_linear,
        algorithm.momentum,
    )
    start = start if isinstance(spec.start, inputs.FileStart) else prox(method, start, 0.0)
    shards.each(ask_own, "try_at", start, spec.is_auto)
    safeguard = Safeguard(threshold, isinstance(spec.safeguard, methods.Scale))
    targets = Targets(spec.stop.objective, spec.stop.truth_ratio, spec.stop.distance)
    experiment = Experiment(
        shards,
        problem,
        row_entries,
        regularizer,
        basis,
        method,
        start,
        safeguard,
        sizes.batch,
        sizes.step_batch,
        spec.seed,
        budget,
        targets,
    )
    return replace(experiment, start=inside_domain(experiment)) if spec.is_auto and problem.is_opaque else experiment
