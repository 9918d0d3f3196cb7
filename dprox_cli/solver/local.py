"""A simulated run in this process."""

from ..executors.simulated import Simulator
from ..problems.shard import OneShard, Shard
from ..spec.schema import Spec
from ..trace.result import Result
from .experiment import Experiment
from .run import Run, job_for


def simulated_run(spec: Spec, shard: Shard | None = None, resumed: Result | None = None) -> Run:
    """`shard` may hold the spec's data already."""
    shard = shard.for_one_run() if shard else Shard(spec)
    experiment = Experiment(spec, OneShard(shard))
    return Run(experiment, Simulator(job_for(experiment), spec, shard.problem), resumed)
