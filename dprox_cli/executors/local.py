"""Replies that are the result of local steps: a change of x, which the master adds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Floats, Indices
from ..engine.gate import DROPPED, Arrival
from ..engine.passes import prox
from ..engine.simulate import COUNTDOWN, OBSERVED, SKIPPED, Plan
from ..problems.shard import Shard
from .base import Executor
from .simulated import Simulator


class Merging(Executor):
    """The master's side. Momentum and the safeguard act on whole replies, and the regularizer within them."""

    def merge(self, change: Floats, arrival: Arrival) -> None:
        state, method = self.state, self.job.method
        share = self.job.gate.safeguard.step_length(1.0, arrival, change)
        if share == DROPPED:
            self.log.counters[SKIPPED] += 1
            state.previous[:] = state.x
            return
        self.extrapolate(method.momentum)
        np.add(state.x, change if share == 1 else share * change, out=state.x)
        if method.regularizer.flat_radius() < np.inf:
            state.x[:] = prox(method, state.x, 0.0)

    def extrapolate(self, momentum: float) -> None:
        if momentum:
            x, previous = self.state.x, self.state.previous
            previous[:], x[:] = x, x + momentum * (x - previous)

    def note(self, count: int, rows: Indices | Floats, observed: Floats) -> None:
        """The samples of this stretch's iterations from `count` on."""
        log = self.log
        if len(log.rows):
            log.rows[count : count + len(rows)] = rows
        if room := len(log.observed):
            first = (int(log.counters[OBSERVED]) + max(len(observed) - room, 0)) % room
            latest = observed[-room:]
            before_end = min(len(latest), room - first)
            log.observed[first : first + before_end] = latest[:before_end]
            log.observed[: len(latest) - before_end] = latest[before_end:]
            log.counters[OBSERVED] = (first + len(latest)) % room


class LocalSimulator(Simulator, Merging):
    """A reply takes the length that is planned when it is begun."""

    def _make_room(self, shard: Shard) -> None:
        job, size = self.job, len(self.job.start)
        self._shard, self._is_delayed = shard, self._schedule.is_delayed
        slots = self._schedule.slots if self._is_delayed else 0
        # A reply in flight: its change, then what it observed.
        self._in_flight = self._zeros((slots, size + 2 * job.batch), job.start.dtype)
        self._rows_in_flight = np.zeros((slots, job.batch), np.uint32)

    def _bind(self) -> Callable[..., int]:
        self._stepper = self._shard.stepper(self.job.method, self.job.gate.rule, self.job.step_batch, self.job.lanes)
        return self._take_delayed if self._is_delayed else self._take_in_place

    def _take_in_place(self, plan: Plan, begin: int, lengths: Floats) -> int:
        """With no delay, each reply's request is its own iteration's."""
        momentum = self.push or self.job.method.momentum
        count = 1 if momentum else min(len(lengths), int(self.log.counters[COUNTDOWN]))
        rows = plan.rows[plan.order[plan.first[begin] : plan.first[begin + count]]]
        self.extrapolate(momentum)
        self.note(0, rows, self._stepper.steps(self.x, rows, lengths[:count]))
        return count

    def _take_delayed(self, plan: Plan, begin: int, lengths: Floats) -> int:
        size, taken = len(self.x), min(len(lengths), int(self.log.counters[COUNTDOWN]))
        for count, k in enumerate(range(begin, begin + taken)):
            for request in plan.order[plan.first[k] : plan.first[k + 1]]:
                z, slot = self._start if plan.at_start[request] else self.x, plan.slots[request]
                reply, self._rows_in_flight[slot] = self._in_flight[slot], plan.rows[request]
                reply[:size] = z
                reply[size:] = self._stepper.steps(
                    reply[:size], plan.rows[request][None], lengths[count : count + 1]
                ).ravel()
                reply[:size] -= z
            reply = self._in_flight[slot := plan.arrivals[k]]
            self.note(count, self._rows_in_flight[slot][None], reply[size:].reshape(-1, 2))
            self.merge(reply[:size], Arrival(self._position + count, int(plan.delays[k]), 0))
        return taken

    def _in_the_air(self) -> dict[str, Any]:
        return super()._in_the_air() | {"rows_in_flight": self._rows_in_flight}
