"""Everything about a run that is settled before its first iteration."""

import math
from functools import cached_property

import numpy as np

from ..engine.jit import Floats
from ..errors import InputError
from ..problems.shard import Shard, Shards, gathered, linearized
from ..spec.schema import Spec
from ..streams import Stream, generator
from .basis import Basis
from .budget import plan_budget
from .components import Variables, build_method, penalty, prox, safeguard_threshold
from .conditioning import condition
from .starts import starting_point, typical


class Experiment:
    """Iterates are in the working variables of `basis`."""

    def __init__(self, spec: Spec, shards: Shards) -> None:
        self.spec, self.shards = spec, shards
        self.model, self.notices = shards.each(Shard.describe, only=0)[0]
        model = self.model
        self.budget = plan_budget(spec, model.samples)
        self.threshold, self.eta = safeguard_threshold(spec, self.budget.iterations)
        if not all(shards.each(Shard.is_finite)):
            raise InputError("data: the values are too large to square in double precision. Rescale them.")
        self.basis = condition(model, shards, spec.regularizer.kind) if spec.is_auto else Basis(model)
        start = starting_point(spec.start, model, shards, self.basis, generator(spec.seed, Stream.START))
        self.variables = Variables(model.edges, self.basis.stretch(), float(np.linalg.norm(self.basis.to_user(start))))
        self.method = build_method(spec, model, shards, self.variables, self.threshold)
        self.start = start if spec.start.kind == "file" else prox(self.method, start, 0.0)
        shards.each(Shard.try_function, self.start)
        self.truth_objective = math.nan if model.truth is None else self.objective(self.basis.to_working(model.truth))

    @property
    def target(self) -> float:
        """The objective at which the run has converged."""
        stop = self.spec.stop
        targets = [stop.objective, stop.truth_ratio and stop.truth_ratio * self.truth_objective]
        return max((target for target in targets if target is not None), default=-math.inf)

    @property
    def has_target(self) -> bool:
        return self.target > -math.inf or self.spec.stop.distance is not None

    def diagnoses(self, distinct: int | None = None) -> list[str]:
        """`distinct` counts the samples that tell something new, if that is known."""
        return self.model.diagnoses(distinct or self.model.samples) + self.basis.diagnoses

    @cached_property
    def measurement_size(self) -> float:
        b = gathered(self.shards, Shard.targets)
        if self.spec.problem.kind != "custom":
            return typical(b)
        # A user's c need not be in the units of b. Too small a size only makes the verdicts more cautious.
        values, norms2, _ = linearized(self.shards, self.start)
        at_start = max(typical(values), typical(np.sqrt(norms2 * np.mean(self.start**2))))
        return min(at_start, typical(b) if len(b) else math.inf)

    def objective(self, x: Floats) -> float:
        losses = sum(self.shards.each(Shard.total_loss, self.method.loss, x))
        return losses / self.model.samples + penalty(self.method, x)

    def distances(self, iterates: Floats) -> Floats:
        assert self.model.truth is not None
        if self.basis.factors:
            iterates = np.array([self.basis.to_user(x) for x in iterates])
        return self.model.distances(iterates, self.model.truth)
