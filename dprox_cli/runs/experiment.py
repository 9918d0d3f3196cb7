"""Everything about a run that is settled before its first iteration."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, typical
from ..engine.regularizers import Regularizer
from ..engine.state import Method
from ..finish.objective import Objective
from ..policies.gates import Safeguard
from ..problems.base import Problem
from ..problems.basis import Basis
from ..problems.shard import Shard, Shards, pooled
from .stopping import Budget, Targets


@dataclass
class Experiment:
    shards: Shards
    problem: Problem
    row_entries: float  # on average, leaving out known zeros
    regularizer: Regularizer  # for the user's variables
    basis: Basis
    method: Method  # for the working variables, as `start` is
    start: Floats
    safeguard: Safeguard
    batch: int  # samples in an iteration ...
    step_batch: int  # ... and in each of its steps
    seed: int
    budget: Budget
    targets: Targets

    @cached_property
    def objective(self) -> Objective:
        size = self._measurement_size()
        return Objective(self.shards, self.problem, self.method.loss, self.regularizer, size)

    def _measurement_size(self) -> float:
        if self.problem.has_frames:  # whose start is scaled to the data
            return float(np.linalg.norm(self.start)) / math.sqrt(len(self.start)) or 1.0
        [b] = pooled(self.shards, Shard.measurements)
        if not self.problem.is_opaque:
            return typical(b)
        # A user's c need not be in the units of b. Too small a size only makes the verdicts more cautious.
        values, changes = pooled(self.shards, _values_and_changes, self.start)
        at_start = max(typical(values[np.isfinite(values)]), typical(changes[np.isfinite(changes)]))
        return min(at_start, typical(b) if len(b) else math.inf)

    @cached_property
    def truth_objective(self) -> float:
        return math.nan if self.problem.truth is None else self.objective.at(self.problem.truth)

    @cached_property
    def target(self) -> float:
        """The objective at which the run has converged."""
        return self.targets.lowest_wanted(self.truth_objective)

    def to_user(self, iterates: Floats) -> Floats:
        return np.array([self.basis.to_user(x) for x in iterates]) if self.basis.factors else iterates


def _values_and_changes(shard: Shard, x: Floats) -> tuple[Floats, Floats]:
    """c, and how much it would change if an entry of x doubled."""
    at = shard.at(x)
    shard.raise_fault(rejects=True)
    return at.values, np.abs(at.coefficients * x).max(axis=1)
