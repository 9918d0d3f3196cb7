"""The rows that one process holds, and how to ask all processes the same question."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..data.dataset import Part
from ..data.generators import Source
from ..engine.cache import call
from ..engine.jit import Floats, Integers
from ..engine.losses import Loss
from ..engine.passes import evaluate, linearize_all
from ..engine.problems import Problem
from ..engine.state import HEADER
from ..spec.inputs import Files
from ..spec.schema import Spec
from . import MODELS
from .base import Model
from .custom import user_function


class Linearization(NamedTuple):
    values: Floats  # c_i(x)
    norms2: Floats  # of their gradients
    gradient: Floats  # the weighted sum of those


class Shard:
    def __init__(self, spec: Spec, part: Part = Part()) -> None:  # noqa: B008
        kind = MODELS[spec.problem.kind]
        if isinstance(spec.data, Files):
            self.dataset = kind.read(spec.problem, spec.data, part)
        else:
            self.dataset = kind.generate(spec.problem, Source(spec.data, spec.seed, part))
        self.rows = self.dataset.rows
        self.count = self.rows.stop - self.rows.start
        self.model = kind(spec.problem, self.dataset)  # type: ignore[call-arg]
        self.matrices = self.model.matrices(self.dataset)
        self.stated = self.model.compile(self.matrices, self.dataset)
        self.problem = self.stated  # what is iterated on: `stated`, perhaps in other variables

    def for_one_run(self) -> "Shard":
        """Shares the data, but not what a run may set: `problem` and `replies`."""
        return copy(self)

    @cached_property
    def replies(self) -> Floats:
        """Room for a reply to every sample, which full-batch steps keep between questions."""
        return np.empty((self.count, HEADER + self.problem.width()))

    def total_loss(self, loss: Loss, x: Floats) -> float:
        return call(evaluate, self.problem, loss, x, self.count, np.empty(self.problem.width()))

    def linearize(self, x: Floats, weights: Floats | None = None) -> Linearization:
        """`weights` has an entry for every sample, also for those of other shards."""
        weights = np.zeros(self.count) if weights is None else weights[self.rows]
        return linearize(self.problem, x, np.arange(self.count), weights, np.empty((1, HEADER + self.problem.width())))

    def targets(self) -> Floats:
        """b, which a custom problem need not have."""
        return self.dataset.arrays.get("b", np.empty(0))

    def energies(self) -> Floats:
        return self.model.energies(self.problem)

    def is_finite(self) -> bool:
        """Whether the rows' squared norms can be represented."""
        return all(np.isfinite(part.norms2).all() for part in self.stated if hasattr(part, "norms2"))  # type: ignore[attr-defined]

    def describe(self) -> tuple[Model, list[str]]:
        """The model, and what the user should be told about it."""
        function = user_function(self.dataset)
        return self.model, [function.notice] if function and function.notice else []

    def try_function(self, x: Floats) -> None:
        if function := user_function(self.dataset):
            function.try_at(x)

    def raise_fault(self) -> None:
        if function := user_function(self.dataset):
            function.raise_fault()


def linearize(problem: Problem, x: Floats, order: Integers, weights: Floats, replies: Floats) -> Linearization:
    headers, gradient = np.empty((2, len(order))), np.zeros(len(x))
    call(linearize_all, problem, x, order, weights, replies, headers, gradient)
    return Linearization(headers[0], headers[1], gradient)


class Shards(Protocol):
    """All rows, wherever they are."""

    count: int

    def each(self, question: Callable[..., Any], *arguments: Any, only: int | None = None) -> list[Any]:
        """question(shard, *arguments) for every shard in order, or for the one numbered `only`."""


class OneShard:
    count = 1

    def __init__(self, shard: Shard) -> None:
        self.shard = shard

    def each(self, question: Callable[..., Any], *arguments: Any, only: int | None = None) -> list[Any]:
        return [question(self.shard, *arguments)]


def joined(parts: list[Linearization]) -> Linearization:
    if len(parts) == 1:
        return parts[0]
    values, norms2, gradients = zip(*parts, strict=True)
    return Linearization(np.concatenate(values), np.concatenate(norms2), np.sum(gradients, axis=0))


def linearized(shards: Shards, x: Floats, weights: Floats | None = None) -> Linearization:
    return joined(shards.each(Shard.linearize, x, weights))


def gathered(shards: Shards, question: Callable[[Shard], Floats]) -> Floats:
    return np.concatenate(shards.each(question))
