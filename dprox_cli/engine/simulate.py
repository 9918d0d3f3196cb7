"""The simulator's loop.

Delays are known ahead, so each reply is computed while its iterate is current and kept until it is due.
That needs a few numbers for each reply in flight, and no old iterates.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices, Integers
from .gate import DROPPED, Arrival, StepPolicy
from .inner import InnerMap
from .jit import inlined
from .lazy import Lazy, catch_up, lazy_update, publish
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
    lead: int,
    plan: Plan,
    begin: int,
    lengths: Floats,
) -> int:
    """Take the plan's iterations from `begin`, one for each step length. Returns how many were taken.

    `lead` requests lie between the next one and the one that is prefetched.
    """
    batch, ahead, taken = plan.rows.shape[1], 0, len(lengths)
    for count in range(len(lengths)):
        k = begin + count
        for position in range(plan.first[k], plan.first[k + 1]):
            request = plan.order[position]
            z = start if plan.at_start[request] else state.x
            if lazy is not None:
                catch_up(lazy, inner, method, state, plan.rows[request, 0])
            for j in range(batch):
                write_reply(inner, plan.rows[request, j], z, in_flight[plan.slots[request], j])
        ahead = max(ahead + 1, int(plan.first[k + 1]))
        inner.prefetch(plan.rows[plan.order[min(ahead + lead, len(plan.order) - 1)], 0])
        replies = in_flight[plan.arrivals[k]]
        arrival = Arrival(log.counters[ITERATION] + count, plan.delays[k], int(plan.arrivals[k]) * log.has_workers)
        length = gate.step_length(lengths[count], arrival, replies)
        observe(log, replies, count, length)
        if lazy is None:
            update(inner, method, state, replies, plan.delays[k], length)
        else:
            lazy_update(lazy, inner, method, state, replies, plan.delays[k], length)
        log.counters[COUNTDOWN] -= 1
        if log.counters[COUNTDOWN] == 0 and _record(method, state, log, lazy):
            taken = count + 1
            break
    if lazy is not None:
        publish(lazy, method, state)
    return taken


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
