"""The rows that one process holds, and how to ask all processes the same question."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Protocol

import numpy as np

from .. import cores
from ..arrays import Flags, Floats, Integers, on_lines
from ..engine.cache import bind
from ..engine.gate import StepPolicy
from ..engine.inner import InnerMap
from ..engine.losses import Loss
from ..engine.matrices import for_one_thread
from ..engine.passes import NOTHING, linearize_all, sum_losses
from ..engine.state import Method
from .base import Problem
from .dataset import Dataset
from .jacobian import Implicit, Jacobian, explicit, sparse_work
from .stepper import RowStepper, Stepper

POOLED_ROWS = 2**15  # in all. Enough for a median to three digits.
POINTS_IN_A_PASS = 8  # at which a row is used while it is in the cache
SMALL_ENTRIES = 2**19  # a dense Jacobian this small is written out


class Linearization(NamedTuple):
    values: Floats  # c_i(x)
    norms2: Floats  # of their gradients
    coefficients: Floats  # of those, if they were kept
    gradient: Floats  # their weighted sum


class View(NamedTuple):
    """How the finishing solver sees the rows."""

    offset: float | None = None  # if given, in place of the one with which phase retrieval compares amplitudes
    has_even_columns: bool = False  # they are known to be about orthogonal and equally long


AS_STATED = View()


class Shard:
    notices: tuple[str, ...] = ()  # for the user, before the run

    def __init__(self, problem: Problem, dataset: Dataset) -> None:
        self.problem, self.dataset, self.rows = problem, dataset, dataset.rows
        self.count, self.entries = self.rows.stop - self.rows.start, problem.entries(dataset)
        self.weights = NOTHING if dataset.weights is None else dataset.weights
        work = self.entries if self._is_dense else sparse_work(self.count, self.entries)
        self.spans = cores.spans(self.count, 0 if problem.is_opaque else work)
        self.stated = self._inner_map()
        self._for_values = self.stated
        self.inner = self.stated  # what is iterated on: `stated`, perhaps in other variables
        self.kept: dict[str, Any] = {}  # between questions, by those who ask them

    def _inner_map(self) -> InnerMap:
        return self.problem.inner_map(self.dataset)

    def for_one_run(self) -> "Shard":
        """Shares the data, but nothing that a run sets."""
        own = copy(self)
        own.kept = {}
        return own

    @cached_property
    def representatives(self) -> Integers:
        """This shard's share of at most POOLED_ROWS rows, drawn by weight, from which robust sizes are taken."""
        return self.drawn(min(POOLED_ROWS / self.problem.samples, 1.0))

    def drawn(self, share: float) -> Integers:
        if not len(self.weights) and share == 1:
            return np.arange(self.count)
        cumulative = np.cumsum(self.weights) if len(self.weights) else None
        total = self.count if cumulative is None else cumulative[-1]
        count = max(round(total * share), 1)
        # One from each stratum, at a random place, since data can be periodic.
        places = (np.arange(count) + np.random.default_rng(0).random(count)) * (total / count)
        rows = places.astype(int) if cumulative is None else np.searchsorted(cumulative, places, "right")
        return rows.clip(max=self.count - 1)

    def seen(self, view: View, inner: Any = None) -> InnerMap:
        inner = inner or self.stated
        return inner if view.offset is None else inner._replace(offset=view.offset)

    def total_losses(self, loss: Loss, points: Floats, view: View) -> Floats:
        """At each of the user's points. The last answer is kept, since a history row often asks for it again."""
        key = (loss, view.offset, points.tobytes()) if len(points) == 1 and not self.problem.is_opaque else None
        if key is None or self.kept.get("last losses", [None])[0] != key:
            self.kept["last losses"] = key, self._total_losses(loss, points, view)
        return self.kept["last losses"][1]

    def _total_losses(self, loss: Loss, points: Floats, view: View) -> Floats:
        inner, size, lines = self.seen(view, self._for_values), points.shape[1], on_lines(points)
        run = bind(sum_losses, inner, loss, lines, size, 0, 0, self.weights, NOTHING, NOTHING)
        groups = -(-len(points) // (POINTS_IN_A_PASS if self._is_dense else 1))
        totals = np.zeros((len(self.spans), len(points)))

        def over(task: tuple[int, slice]) -> None:
            span, scratch = self.spans[task[0]], np.empty(inner.width() + 8)[: inner.width()]
            own = np.zeros(POINTS_IN_A_PASS + 8)  # away from other threads' sums
            for group in range(task[1].start, task[1].stop):
                some = slice(len(points) * group // groups, len(points) * (group + 1) // groups)
                run(inner, loss, lines[some], size, span.start, span.stop, self.weights, scratch, own)
                totals[task[0], some] = own[: some.stop - some.start]

        work = 0 if self.problem.is_opaque else groups * self.entries / len(self.spans)
        shares = cores.spans(groups, work, 2)
        cores.each(over, list(product(range(len(self.spans)), shares)))
        return sum(totals[1:], totals[0])

    @property
    def _is_dense(self) -> bool:
        return self.entries >= self.count * self.problem.size / 4

    def linearize(self, inner: InnerMap, x: Floats, weights: Floats = NOTHING, keep: bool = False) -> Linearization:
        values, norms2 = np.empty((2, self.count))
        coefficients = np.empty((self.count if keep else 1, inner.width()))
        run = bind(linearize_all, inner, x, 0, values, norms2, coefficients, weights, values)

        def over(span: slice) -> Floats:
            own, gradient = coefficients[span] if keep else coefficients.copy(), np.zeros(len(x) if len(weights) else 0)
            run(for_one_thread(inner), x, span.start, values[span], norms2[span], own, weights[span], gradient)
            return gradient

        return Linearization(values, norms2, coefficients, cores.summed(over, self.spans))

    def at(self, x: Floats, view: View = AS_STATED) -> Linearization:
        """At the user's x, with the coefficients. A point is often asked about again, so the last answer is kept."""
        if view.offset is not None and (derived := self.problem.recompared(self, x, view.offset)):
            return derived
        inner = self.seen(view)
        key = (getattr(inner, "offset", None), x.tobytes())
        if self.problem.is_opaque or self.kept.get("last point") != key:
            last = self.kept.pop("last answer", None)
            known = last.coefficients if last and self.problem.is_linear else None
            at = self.linearize(inner, x, keep=known is None)
            self.kept |= {"last point": key, "last answer": at if known is None else at._replace(coefficients=known)}
        return self.kept["last answer"]

    def values(self, x: Floats, view: View = AS_STATED) -> Floats:
        """At the user's x. They must not be changed."""
        return (self.linearize(self._for_values, x) if self.problem.is_opaque else self.at(x, view)).values

    def jacobian(self, at: Linearization) -> Jacobian:
        """Of the stated map, from a linearization whose coefficients were kept."""

        def gradients(rows: slice | Integers) -> Any:
            return self.problem.gradients(self.dataset, rows, at.coefficients[rows])

        if self.entries <= SMALL_ENTRIES or not self._is_dense:
            return explicit(gradients(slice(None)))
        return Implicit(self.stated, at.coefficients, self.problem.size, gradients)

    def stepper(self, method: Method, rule: StepPolicy, batch: int, lanes: int) -> Stepper:
        return RowStepper(self.inner, method, rule, self.problem.size, batch, lanes)

    def notices_of(self) -> list[str]:
        return list(self.notices)

    def measurements(self) -> tuple[Floats]:
        return (self.problem.measurements(self.dataset),)

    def is_blank(self, values: Floats, negligible: float, rows: slice | Integers = slice(None)) -> Flags:
        """Which rows measured 0 and are predicted as 0. The zero solution fits those, so they say little of a fit."""
        b = self.problem.measurements(self.dataset)
        return (b[rows] == 0) & (np.abs(values[rows]) < negligible) if len(b) else np.zeros(len(values[rows]), bool)

    def telling(self, at: Linearization, negligible: float) -> tuple[Floats, Floats]:
        """c and <g, g> of the representatives, where blank rows look like empty ones."""
        rows = self.representatives
        return at.values[rows], np.where(self.is_blank(at.values, negligible, rows), 0.0, at.norms2[rows])

    def is_finite(self) -> bool:
        """Whether the rows' squared norms can be represented."""
        return all(np.isfinite(part.norms2).all() for part in self.stated if hasattr(part, "norms2"))  # type: ignore[attr-defined]

    # Only a user's function can fail.

    @property
    def has_failed(self) -> bool:
        return False

    def try_at(self, x: Floats, rejects: bool) -> None:
        """Raise what goes wrong at a start. With `rejects`, leaving the function's domain is no error."""

    def raise_fault(self, rejects: bool) -> None:
        """Raise what has gone wrong in compiled code since this was last asked."""


class Shards(Protocol):
    """All rows, wherever they are. Answers are sums, n-vectors or pooled rows, so that they can cross a network."""

    count: int

    def each(self, question: Callable[..., Any], *arguments: Any, only: int | None = None) -> list[Any]:
        """question(shard, *arguments) for every shard at once, or for the one numbered `only`."""


class OneShard:
    count = 1

    def __init__(self, shard: Shard) -> None:
        self.shard = shard

    def each(self, question: Callable[..., Any], *arguments: Any, only: int | None = None) -> list[Any]:
        return [question(self.shard, *arguments)]


def total(shards: Shards, question: Callable[..., Any], *arguments: Any) -> Any:
    first, *others = shards.each(question, *arguments)
    return sum(others, first)


def pooled(shards: Shards, question: Callable[..., tuple[Floats, ...]], *arguments: Any) -> list[Any]:
    """`question` gives arrays with an entry for each of a shard's rows. These are the representatives' entries."""
    return [np.concatenate(parts) for parts in zip(*shards.each(_represented, question, arguments), strict=True)]


def _represented(shard: Shard, question: Callable[..., tuple[Floats, ...]], arguments: tuple[Any, ...]) -> list[Floats]:
    return [array[shard.representatives] if len(array) else array for array in question(shard, *arguments)]


def gathered(shards: Shards, question: Callable[..., tuple[Floats, ...]], *arguments: Any) -> list[Floats]:
    """As `pooled`, but with as many rows as there are. That is too much to send at every step."""
    return [np.concatenate(parts) for parts in zip(*shards.each(_by_weight, question, arguments), strict=True)]


def _by_weight(shard: Shard, question: Callable[..., tuple[Floats, ...]], arguments: tuple[Any, ...]) -> list[Floats]:
    rows = shard.drawn(1.0) if len(shard.weights) else slice(None)
    return [array[rows] for array in question(shard, *arguments)]


def ask_own(shard: Shard, name: str, *arguments: Any) -> Any:
    """A question that calls the shard's own method, which a kind of shard may override."""
    return getattr(shard, name)(*arguments)
