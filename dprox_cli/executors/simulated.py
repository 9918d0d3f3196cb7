import numpy as np

from ..delays import SCHEDULES
from ..delays.sampling import Sampler
from ..delays.schedule import Block, Setting
from ..engine.cache import bind
from ..engine.jit import Floats
from ..engine.problems import Problem
from ..engine.simulate import simulate
from ..engine.state import HEADER, aligned
from ..limits import require_memory
from ..spec.schema import Spec
from ..streams import Stream, Uniforms
from ..trace.result import Arrays, prefixed, subgroup
from .base import Executor, Job, Stretch

# Samples planned at once: few at first, since a run may end early, then as many as stay in the cache.
FIRST_BLOCK, LARGEST_BLOCK = 2048, 16384


class Simulator(Executor):
    def __init__(self, job: Job, spec: Spec, problem: Problem) -> None:
        self._batch = spec.batch
        sampler = Sampler(str(spec.algorithm.sampling), job.samples, Uniforms(spec.seed, Stream.SAMPLES))
        setting = Setting(sampler, Uniforms(spec.seed, Stream.DELAYS), spec.batch, job.epoch, job.needed, job.patience)
        self._schedule = SCHEDULES[spec.delay.kind](spec.delay, setting)
        self.workers = self._schedule.workers
        shape = (self._schedule.slots, spec.batch, HEADER + problem.width())
        require_memory(
            8.0 * shape[0] * shape[1] * (shape[2] + 16), "algorithm.batch and [delay]: the replies in flight"
        )
        super().__init__(job, spec)
        self._start, self._in_flight = aligned(job.start), np.zeros(shape)
        self._arguments = (problem, self.method, self.state, self._start, self._in_flight, self.log)
        self._position = self._block_first = self._block_end = 0

    @property
    def supply(self) -> float:
        return self._schedule.length - self._position

    def prepare(self, iteration: int) -> None:
        self._plan()
        self._simulate = bind(simulate, *self._arguments, self._block.plan, 0, self._start)

    def _advance(self, lengths: Floats) -> Stretch:
        if self._position == self._block_end:
            self._plan()
        plan, times = self._block
        begin = self._position - self._block_first
        taken = self._simulate(*self._arguments, plan, begin, lengths[: self._block_end - self._position])
        self._position += taken
        span = slice(begin, begin + taken)
        return Stretch(
            plan.delays[span],
            plan.arrivals[span] if self.workers else None,
            None if times is None else times[span],
        )

    def _plan(self) -> None:
        samples = min(max(self._position * self._batch, FIRST_BLOCK), LARGEST_BLOCK)
        # Planning also costs time for each reply in flight, which a long block spreads out.
        count = max(samples // self._batch, 2 * self._schedule.slots)
        self._block: Block = self._schedule.block(self._position, count)
        self._block_first, self._block_end = self._position, self._position + len(self._block.plan.arrivals)

    def restart(self, x: Floats) -> None:
        super().restart(x)
        self._start[:] = x
        self._schedule.restart(self._position)
        self._block_end = self._position

    def save(self) -> Arrays:
        own = {"start": self._start, "in_flight": self._in_flight, "position": np.array(self._position)}
        return super().save() | own | prefixed("schedule", self._schedule.save(self._position))

    def restore(self, saved: Arrays) -> None:
        super().restore(saved)
        self._start[:], self._in_flight[:] = saved["start"], saved["in_flight"]
        self._position = self._block_end = int(saved["position"])
        self._schedule.restore(subgroup(saved, "schedule"))
