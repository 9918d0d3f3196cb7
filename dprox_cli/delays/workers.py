"""A simulated cluster: asynchronous workers, and the synchronous baseline on the same clock."""

from copy import deepcopy
from typing import Any

import numpy as np

from ..engine.cache import call
from ..engine.clock import EVERYONE, IDLE, REQUESTS, Clock, new_clock, run_clock
from ..engine.jit import Floats
from ..engine.simulate import Plan
from ..streams import Uniforms
from ..trace.result import Arrays
from .fixed import Constant
from .schedule import Block, Schedule, Setting


def cluster(options: Any, setting: Setting) -> Schedule:
    return Synchronous(options, setting) if options.synchronous else Asynchronous(options, setting)


def _paces(options: Any) -> Floats:
    """Each worker's mean compute time."""
    paces = options.mean_time / np.resize(options.speeds, options.count)
    paces[options.count - options.stragglers :] *= options.slowdown
    return paces


def _durations(options: Any, uniforms: Uniforms, first: int, count: int) -> Floats:
    """Compute times of mean 1."""
    if options.times == "fixed":
        return np.ones(count)
    survival = 1 - uniforms.at(first, count)
    return (
        -np.log(survival)
        if options.times == "exponential"
        else (1 - 1 / options.tail) * survival ** (-1 / options.tail)
    )


class Asynchronous(Schedule):
    """Rows are drawn in the order in which workers begin their replies."""

    def __init__(self, options: Any, setting: Setting) -> None:
        super().__init__(options, setting)
        self.slots = self.workers = options.count
        self._paces, self._clock = _paces(options), new_clock(options.count)
        self._earlier, self._earlier_at = self._clock, 0

    def block(self, first: int, count: int) -> Block:
        self._earlier, self._earlier_at = deepcopy(self._clock), first
        return self._run(self._clock, count)

    def restart(self, at: int) -> None:
        self._clock = self._clock_at(at)
        self._clock.counters[IDLE] = EVERYONE
        self._earlier, self._earlier_at = self._clock, at

    def save(self, at: int) -> Arrays:
        return self._clock_at(at)._asdict()

    def restore(self, saved: Arrays) -> None:
        self._earlier = self._clock = deepcopy(Clock(**saved))
        self._earlier_at = -1

    def _clock_at(self, at: int) -> Clock:
        clock = deepcopy(self._earlier)
        if at > self._earlier_at >= 0:
            self._run(clock, at - self._earlier_at, self._room)
        return clock

    def _run(self, clock: Clock, count: int, room: int = 0) -> Block:
        self._room = room = room or count + 2 * self.workers
        first, setting, options = int(clock.counters[REQUESTS]), self.setting, self.options
        plan = Plan(
            first=np.zeros(count + 1, np.uint32),
            order=np.arange(room, dtype=np.uint32),
            rows=setting.sampler.batches(first, room, setting.batch),
            slots=np.empty(room, np.uint32),
            at_start=np.zeros(room, bool),
            arrivals=np.empty(count, np.uint32),
            delays=np.empty(count, np.int64),
        )
        durations, times = _durations(options, setting.uniforms, first, room), np.empty(count)
        done = call(run_clock, clock, self._paces, options.update_time, setting.patience, durations, plan, times)
        return Block(plan._replace(arrivals=plan.arrivals[:done], delays=plan.delays[:done]), times[:done])


class Synchronous(Constant):
    """No delays, and each iteration lasts as long as its slowest worker."""

    def __init__(self, options: Any, setting: Setting) -> None:
        super().__init__(options, setting)
        self._paces, self._times, self._first = _paces(options), np.zeros(1), 0

    def block(self, first: int, count: int) -> Block:
        workers = self.options.count
        durations = _durations(self.options, self.setting.uniforms, first * workers, count * workers)
        rounds = (durations.reshape(count, workers) * self._paces).max(axis=1) + self.options.update_time
        self._times, self._first = np.cumsum(np.append(self._time_at(first), rounds)), first
        return super().block(first, count)._replace(times=self._times[1:])

    def save(self, at: int) -> Arrays:
        return {"time": np.array([self._time_at(at)]), "at": np.array(at)}

    def restore(self, saved: Arrays) -> None:
        self._times, self._first = saved["time"], int(saved["at"])

    def _time_at(self, at: int) -> float:
        return float(self._times[at - self._first])
