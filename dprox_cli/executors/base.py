from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..engine.jit import Floats, Integers
from ..engine.simulate import COUNTDOWN, OBSERVED, RECORDED, SKIPPED, Indices, Log
from ..engine.state import Method, new_state
from ..spec.schema import Spec
from ..trace.result import Arrays

LONGEST_STRETCH = 2**14
RECORD_BYTES = 2**20  # of iterates that a loop may collect before it returns


class Stretch(NamedTuple):
    """The iterations of one `advance`. Their samples and history rows are in the executor's log."""

    delays: Integers
    workers: Indices | None = None
    times: Floats | None = None  # on the virtual clock


class Job(NamedTuple):
    """What an executor needs to know about a run."""

    method: Method
    start: Floats
    samples: int
    every: int
    target: float  # an objective worth returning early for
    observed: int  # how many of the latest replies to keep in `log.observed`
    epoch: int
    needed: int
    patience: float  # the delay beyond which workers restart


class Executor(ABC):
    workers = 0

    def __init__(self, job: Job, spec: Spec) -> None:
        self.method, self.state = job.method, new_state(job.start, spec.batch if job.method.prox_linear else 1)
        room = int(np.clip(RECORD_BYTES // job.start.nbytes, 1, 1024))
        self.log = Log(
            counters=np.zeros(4, np.int64),
            observed=np.zeros((job.observed, 2)),
            reach=np.array([np.inf]),
            rows=np.empty((spec.record.schedule * max(RECORD_BYTES // 16 // spec.batch, 1), spec.batch), np.uint32),
            every=job.every,
            samples=job.samples,
            target=job.target,
            objectives=np.empty(room),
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

    @abstractmethod
    def prepare(self, iteration: int) -> None:
        """Compile, after any `restore` and before the clock starts."""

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
        return state | {name: getattr(self.log, name) for name in ("counters", "observed", "reach")}

    def restore(self, saved: Arrays) -> None:
        for name, array in Executor.save(self).items():
            array[:] = saved[name]
