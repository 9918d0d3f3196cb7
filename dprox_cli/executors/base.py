from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..arrays import Arrays, Floats, Indices, Integers
from ..delays.sampling import Sampling
from ..engine.gate import Gate
from ..engine.simulate import COUNTDOWN, ITERATION, OBSERVED, RECORDED, SKIPPED, Log
from ..engine.state import Method, new_state
from ..limits import require_memory

LONGEST_STRETCH = 2**14
RECORD_BYTES = 2**20  # of iterates that a loop may collect before it returns


class Stretch(NamedTuple):
    """The iterations of one `advance`. Their samples and history rows are in the executor's log."""

    delays: Integers
    workers: Indices | None = None
    times: Floats | None = None  # on the virtual clock
    discarded: Integers | None = None  # replies before each, that came too late to be an iteration


class Job(NamedTuple):
    """What an executor needs to know about a run."""

    method: Method
    gate: Gate
    start: Floats
    samples: int
    batch: int  # samples in an iteration ...
    step_batch: int  # ... and in each of its steps
    lanes: int  # that share out an iteration's local steps
    sampling: Sampling
    seed: int
    every: int  # iterations between history rows
    observed: int  # how many of the latest replies to keep in `log.observed`
    longest_lead: float  # replies of local steps, by which a real worker may get ahead of the slowest
    keeps_schedule: bool
    epoch: int
    needed: int  # iterations that the run is sure to ask for, unless it meets a target
    longest_delay: float  # an older reply is no iteration ...
    restarts: bool  # ... since its worker starts again at once, or else since it is discarded when it comes
    virtual_time: float  # the budget on a virtual clock
    rejects: bool  # whether leaving a user's domain is no error


class Executor(ABC):
    workers = 0
    has_virtual_clock = False
    blends_replies = False  # whether each is scaled by its worker's share of the rows

    def __init__(self, job: Job) -> None:
        if job.method.prox_linear:
            require_memory(64.0 * job.step_batch, "algorithm.batch: the replies in flight")
        self.job, self.state = job, new_state(job.start, job.step_batch if job.method.prox_linear else 1)
        self._is_prepared = False
        self.push = 0.0  # a policy's own momentum, from each worker's reply of local steps to its next
        room = int(np.clip(RECORD_BYTES // job.start.nbytes, 1, 1024))
        scheduled = max(RECORD_BYTES // 16 // job.batch, 1) if job.keeps_schedule else 0
        self.log = Log(
            counters=np.zeros(5, np.int64),
            observed=np.zeros((job.observed, 2)),
            rows=np.empty((scheduled, job.batch), np.uint32),
            has_workers=self.workers > 0,
            every=job.every,
            skips=np.empty(room, np.int64),
            iterates=np.empty((room, len(job.start))),
        )

    @property
    def x(self) -> Floats:
        return self.state.x

    @property
    def supply(self) -> float:
        """How many more iterations it can take."""
        return np.inf

    @property
    def skipped(self) -> int:
        return int(self.log.counters[SKIPPED])

    def prepare(self, iteration: int) -> None:
        """Compile, after any `restore` and before the clock starts."""
        if not self._is_prepared:
            self._prepare(iteration)
            self._is_prepared = True

    @abstractmethod
    def _prepare(self, iteration: int) -> None: ...

    def advance(self, lengths: Floats, until_record: int) -> Stretch:
        """Take up to one iteration for each step length. The next history row is `until_record` away."""
        self.log.counters[RECORDED], self.log.counters[COUNTDOWN] = 0, until_record
        return self._advance(lengths[: len(self.log.rows) or None])

    @abstractmethod
    def _advance(self, lengths: Floats) -> Stretch: ...

    def restart(self, x: Floats) -> None:
        """Go on from another point, with no momentum and no replies in flight."""
        self.state.x[:] = self.state.previous[:] = x
        self.state.norm2[0] = x @ x
        self.log.counters[OBSERVED] = 0

    def save(self) -> Arrays:
        """Everything that a resumed run needs, as the live arrays."""
        state = {name: getattr(self.state, name) for name in ("x", "previous", "norm2")}
        return state | {"observed": self.log.observed, "counters": self.log.counters[:ITERATION]}

    def restore(self, saved: Arrays) -> None:
        for name, array in Executor.save(self).items():
            array[:] = saved[name]
