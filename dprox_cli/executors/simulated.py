import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Arrays, Floats, prefixed, subgroup
from ..delays.sampling import Sampler
from ..delays.schedule import Block, Schedule, Setting
from ..engine.cache import bind
from ..engine.lazy import Lazy, lazy_steps
from ..engine.matrices import for_one_thread
from ..engine.simulate import ITERATION, foresight_for, simulate
from ..engine.state import HEADER, aligned
from ..limits import require_memory
from ..problems.shard import Shard
from ..streams import Stream, Uniforms
from .base import Executor, Job, Stretch

# Samples planned at once: few at first, since a run may end early, then as many as stay in the cache.
FIRST_BLOCK, LARGEST_BLOCK = 2048, 16384


class Simulator(Executor):
    _lazy: Lazy | None = None

    def __init__(self, job: Job, shard: Shard, delays: Callable[[Setting], Schedule]) -> None:
        sampler = Sampler(job.sampling, job.samples, Uniforms(job.seed, Stream.SAMPLES), shard.weights)
        uniforms = Uniforms(job.seed, Stream.DELAYS)
        setting = Setting(sampler, uniforms, job.batch, job.epoch, job.needed, job.longest_delay, job.restarts)
        self._schedule = delays(setting)
        self.workers, self.has_virtual_clock = self._schedule.workers, self._schedule.has_virtual_clock
        super().__init__(job)
        self._start = aligned(job.start)
        self._make_room(shard)
        self._position = self._block_first = self._block_end = 0
        self._is_out_of_time = False

    def _make_room(self, shard: Shard) -> None:
        self._inner = for_one_thread(shard.inner)
        self._in_flight = self._zeros((self._schedule.slots, self.job.batch, HEADER + shard.inner.width()), float)
        self._lazy = lazy_steps(shard.inner, self.job.method, self.x, self.job.batch, shard.entries / shard.count)

    def _zeros(self, shape: tuple[int, ...], dtype: Any) -> Floats:
        size = math.prod(shape) * np.dtype(dtype).itemsize + 128.0 * self._schedule.slots * self.job.batch
        require_memory(size, "algorithm.batch and [delay]: the replies in flight")
        return np.zeros(shape, dtype)

    @property
    def x(self) -> Floats:
        return self._lazy.x if self._lazy else self.state.x

    @property
    def supply(self) -> float:
        return 0 if self._is_out_of_time else self._schedule.length - self._position

    def _prepare(self, iteration: int) -> None:
        self._plan()
        self._take = self._bind()

    def _bind(self) -> Callable[..., int]:
        """A function of a plan, where to begin in it, and step lengths. It returns how many iterations it took."""
        job = self.job
        arguments = (self._inner, job.method, job.gate, self.state, self._start, self._in_flight, self.log)
        loop = (*arguments, self._lazy, foresight_for(self._inner, job.method, job.batch))
        return partial(bind(simulate, *loop, self._block.plan, 0, self._start), *loop)

    def _advance(self, lengths: Floats) -> Stretch:
        if self._position == self._block_end:
            self._plan()
        plan, times, discarded, senders = self._block
        begin, count = self._position - self._block_first, min(len(lengths), self._block_end - self._position)
        if times is not None and times[begin + count - 1] > self.job.virtual_time:
            count = int(np.searchsorted(times[begin:], self.job.virtual_time, "right"))
        self._is_out_of_time, self.log.counters[ITERATION] = count == 0, self._position
        taken = self._take(plan, begin, lengths[:count]) if count else 0
        self._position += taken
        span = slice(begin, begin + taken)
        workers = None if senders is None else senders[span]
        times, discarded = None if times is None else times[span], None if discarded is None else discarded[span]
        return Stretch(plan.delays[span], workers, times, discarded)

    def _plan(self) -> None:
        samples = min(max(self._position * self.job.batch, FIRST_BLOCK), LARGEST_BLOCK)
        # Planning also costs time for each reply in flight, which a long block spreads out.
        count = max(samples // self.job.batch, 2 * self._schedule.slots)
        self._block: Block = self._schedule.block(self._position, count)
        self._block_first, self._block_end = self._position, self._position + len(self._block.plan.arrivals)

    def restart(self, x: Floats) -> None:
        super().restart(x)
        self._start[:] = x
        if self._lazy:
            self._lazy.restart(x)
        self._schedule.restart(self._position)
        self._block_end = self._position

    def _in_the_air(self) -> dict[str, Any]:
        return {"start": self._start, "in_flight": self._in_flight} | (self._lazy.books() if self._lazy else {})

    def save(self) -> Arrays:
        own = self._in_the_air() | {"position": np.array(self._position)}
        return super().save() | own | prefixed("schedule", self._schedule.save(self._position))

    def restore(self, saved: Arrays) -> None:
        super().restore(saved)
        for name, array in self._in_the_air().items():
            array[:] = saved[name]
        self._position = self._block_end = int(saved["position"])
        self._schedule.restore(subgroup(saved, "schedule"))
