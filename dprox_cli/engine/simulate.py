"""The simulator's loop.

Delays are known ahead, so each reply is computed while its iterate is current and kept until it is due.
That needs a few numbers for each reply in flight, and no old iterates.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices, Integers
from .gate import DROPPED, Arrival, StepPolicy
from .inner import InnerMap
from .jit import inlined
from .lazy import Lazy, catch_up, lazy_update, publish
from .matrices import CACHED_BYTES, ComplexDense, Dense
from .notes import WANTED, Notes, forget, new_notes
from .state import NORM2, ROW, VALUE, Method, State, write_reply
from .update import update
from .vectors import assign

SKIPPED, RECORDED, OBSERVED, COUNTDOWN, ITERATION = range(5)  # the last is that at which a stretch begins


class Plan(NamedTuple):
    """A block of iterations. Before its k-th, requests order[first[k]:first[k + 1]] are answered."""

    first: Indices
    order: Indices
    rows: Indices  # for each request, a batch of samples ...
    slots: Indices  # ... where its replies wait ...
    at_start: NDArray[np.bool_]  # ... and whether they are computed at the run's start instead of x
    arrivals: Indices  # for each iteration, the slot that it uses ...
    delays: Integers  # ... and how old that is


class Log(NamedTuple):
    """What a loop writes down."""

    counters: Integers
    observed: Floats  # c and <g, g> of the latest replies, for the automatic step rule
    rows: Indices  # the samples of each iteration, if the schedule is recorded
    has_workers: bool  # whether the slots are workers
    every: int
    skips: Integers  # for each history row ...
    iterates: Floats  # ... and its x


class Foresight(NamedTuple):
    lead: int  # requests between the next one and the one that is prefetched
    fuses: bool  # whether a move also takes the next product with x
    notes: Notes


def foresight_for(inner: Any, method: Method, batch: int) -> Foresight:
    """Fusing saves a pass over x where the rows are in the cache. Where they come from memory, it only stalls."""
    matrices = [part for part in inner if isinstance(part, Dense | ComplexDense)]
    is_one_product = len(matrices) == inner.width() == batch == 1
    only_moves = method.regularizer.is_radial() and not (method.momentum or method.kernel.is_curved())
    if is_one_product and only_moves and matrices[0].values.nbytes <= CACHED_BYTES:
        return Foresight(1, True, matrices[0].notes)
    # A step on a dense row lasts while the next arrives from memory. One on a few entries does not.
    return Foresight(0 if matrices else 8, False, new_notes())


@inlined
def observe(log: Log, replies: Floats, iteration: int, length: float) -> None:
    if length == DROPPED:
        log.counters[SKIPPED] += 1
    if len(log.rows) > 0:
        for j in range(len(replies)):
            log.rows[iteration, j] = replies[j, ROW]
    if len(log.observed) > 0:
        for j in range(len(replies)):
            cursor = log.counters[OBSERVED]
            log.observed[cursor, 0], log.observed[cursor, 1] = replies[j, VALUE], replies[j, NORM2]
            log.counters[OBSERVED] = cursor + 1 if cursor + 1 < len(log.observed) else 0


def simulate(
    inner: InnerMap,
    method: Method,
    gate: StepPolicy,
    state: State,
    start: Floats,
    in_flight: Floats,
    log: Log,
    lazy: Lazy | None,
    foresight: Foresight,
    plan: Plan,
    begin: int,
    lengths: Floats,
) -> int:
    """Take the plan's iterations from `begin`, one for each step length. Returns how many were taken."""
    batch, ahead, taken = plan.rows.shape[1], 0, len(lengths)
    for count in range(len(lengths)):
        k = begin + count
        for position in range(plan.first[k], plan.first[k + 1]):
            request = plan.order[position]
            z = state.x
            if plan.at_start[request]:
                z = start
                forget(foresight.notes)
            if lazy is not None:
                catch_up(lazy, inner, method, state, plan.rows[request, 0])
            for j in range(batch):
                write_reply(inner, plan.rows[request, j], z, in_flight[plan.slots[request], j])
        ahead = max(ahead + 1, int(plan.first[k + 1]))
        inner.prefetch(plan.rows[plan.order[min(ahead + foresight.lead, len(plan.order) - 1)], 0])
        replies = in_flight[plan.arrivals[k]]
        arrival = Arrival(log.counters[ITERATION] + count, plan.delays[k], int(plan.arrivals[k]) * log.has_workers)
        length = gate.step_length(lengths[count], arrival, replies)
        observe(log, replies, count, length)
        if lazy is None:
            if foresight.fuses:
                foresight.notes.rows[WANTED] = _next_row(method, plan, in_flight, k + 1)
            if update(inner, method, state, replies, plan.delays[k], length):
                forget(foresight.notes)
        else:
            lazy_update(lazy, inner, method, state, replies, plan.delays[k], length)
        log.counters[COUNTDOWN] -= 1
        if log.counters[COUNTDOWN] == 0 and _record(method, state, log, lazy):
            taken = count + 1
            break
    if lazy is not None:
        publish(lazy, method, state)
    forget(foresight.notes)
    return taken


@inlined
def _next_row(method: Method, plan: Plan, in_flight: Floats, k: int) -> int:
    """One that iteration k is likely to multiply with x: that of its delayed reply, or else of its first request."""
    if k < len(plan.delays) and plan.delays[k] > 0 and method.prox_linear:
        return int(in_flight[plan.arrivals[k], 0, ROW])
    return int(plan.rows[plan.order[min(plan.first[k], len(plan.order) - 1)], 0])


@inlined
def _record(method: Method, state: State, log: Log, lazy: Lazy | None) -> bool:
    """Keep x for a history row. True if there is no room for another."""
    row, x = log.counters[RECORDED], state.x
    if lazy is not None:
        publish(lazy, method, state)
        x = lazy.x
    log.skips[row] = log.counters[SKIPPED]
    assign(log.iterates[row], x)
    log.counters[RECORDED], log.counters[COUNTDOWN] = row + 1, log.every
    return row + 1 == len(log.skips)
