from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import numpy as np
from mpi4py import MPI

from ...engine.cache import STOPWATCH, bind
from ...engine.exchange import VOID, Desk, new_message, receive
from ...engine.jit import Floats
from ...engine.losses.piecewise import Piecewise
from ...engine.problems.explicit import Explicit
from ...engine.simulate import COUNTDOWN
from ...errors import Failure
from ...limits import require_memory
from ...problems.shard import Shard
from ...spec.schema import Spec
from ..base import LONGEST_STRETCH, Executor, Job, Stretch
from .protocol import ASK, CANCEL, NOTHING, REPLY, STOP, WORK, wait_for_message
from .worker import Worker

WAITING_SECONDS = 0.1  # that a stretch may last when workers are slowed on purpose


class Remote:
    """The workers' shards, as the master sees them."""

    def __init__(self, comm: Any) -> None:
        self.comm, self.count = comm, comm.size - 1
        self.owing: set[int] = set()  # workers with a reply to come
        self.inbox = np.empty(0)

    def ask(self, action: Callable[..., Any], *arguments: Any, only: int | None = None) -> list[Any]:
        ranks = range(1, self.count + 1) if only is None else [only + 1]
        for rank in ranks:
            self.comm.Send(NOTHING, rank, ASK)
            self.comm.send((action, arguments), rank, ASK)
        answers = [wait_for_message(self.comm, rank, ASK) and self.comm.recv(source=rank, tag=ASK) for rank in ranks]
        outcomes, compiling = zip(*answers, strict=True)
        STOPWATCH.paused += max(compiling)
        for outcome in outcomes:
            if isinstance(outcome, Failure):
                raise outcome
        return list(outcomes)

    def each(self, question: Callable[..., Any], *arguments: Any, only: int | None = None) -> list[Any]:
        return self.ask(Worker.consult, question, arguments, only=only)


@contextmanager
def workers_of(comm: Any) -> Iterator[Remote]:
    """However the master's work ends, the workers are sent home."""
    remote = Remote(comm)
    try:
        yield remote
    finally:
        for worker in remote.owing:
            comm.Send(NOTHING, worker + 1, CANCEL)
        for worker in remote.owing:
            comm.Recv(remote.inbox, worker + 1, REPLY)
        for rank in range(1, comm.size):
            comm.Send(NOTHING, rank, STOP)


class Master(Executor):
    def __init__(self, job: Job, spec: Spec, remote: Remote) -> None:
        size = len(job.start)
        require_memory(8.0 * size * (spec.batch if job.method.prox_linear else 1), "algorithm.batch: one reply")
        super().__init__(job, spec)
        self._remote, self.workers = remote, remote.count
        self._message = new_message(size, spec.batch, job.method.prox_linear)
        remote.inbox = self._message.whole
        patience = job.threshold if spec.safeguard.kind == "restart" else np.inf
        delays, workers = np.zeros(LONGEST_STRETCH, np.int64), np.zeros(LONGEST_STRETCH, np.uint32)
        self._desk = Desk(np.zeros(2, np.int64), np.zeros(remote.count, np.int64), patience, delays, workers)
        self._cancelled = np.full(remote.count, VOID)  # the source at which each worker was last told to restart
        self._is_slowed = any(getattr(spec.delay, "wait", ()))
        # A worker has applied the loss already if the method is a subgradient one.
        method = job.method if job.method.prox_linear else job.method._replace(loss=Piecewise(-1.0, 1.0, 0.0))
        self._arguments = (Explicit(0, 0, 0, size), method, self.state, self.log, self._desk, self._message)

    def prepare(self, iteration: int) -> None:
        # One worker compiles, and the others find its code in the cache.
        self._remote.ask(Worker.get_ready, self.method, iteration, only=0)
        self._receive = bind(receive, *self._arguments, self.x)
        self._remote.ask(Worker.get_ready, self.method, iteration)
        comm = self._remote.comm
        self._receiving = comm.Recv_init(self._remote.inbox, MPI.ANY_SOURCE, REPLY)
        self._orders = [comm.Send_init(self.x, worker + 1, WORK) for worker in range(self.workers)]

    def _advance(self, lengths: Floats) -> Stretch:
        remote, desk, orders = self._remote, self._desk, self._orders
        for worker in set(range(self.workers)) - remote.owing:
            self._send(worker)
            remote.owing.add(worker)
        counters, arguments = desk.counters.data, (*self._arguments, lengths)
        counters[1], wanted = 0, min(len(lengths), int(self.log.counters[COUNTDOWN]))
        receiving, apply = self._receiving, self._receive
        deadline, restarts = perf_counter() + WAITING_SECONDS, desk.patience < np.inf
        while counters[1] < wanted:
            if self._is_slowed and not self._reply_comes_by(deadline):
                break
            receiving.Start()
            receiving.Wait()
            if (worker := apply(*arguments)) < 0:
                remote.owing.remove(int(self._message.envelope[0]))
                remote.each(Shard.raise_fault)
            orders[worker].Start()
            orders[worker].Wait()
            if restarts:
                self._cancel_late_workers()
        return Stretch(desk.delays[: counters[1]], desk.workers[: counters[1]])

    def _send(self, worker: int) -> None:
        self._desk.sources[worker] = self._desk.counters[0]
        self._orders[worker].Start()
        self._orders[worker].Wait()

    def _reply_comes_by(self, deadline: float) -> bool:
        return perf_counter() < deadline and wait_for_message(self._remote.comm, MPI.ANY_SOURCE, REPLY, deadline)

    def _cancel_late_workers(self) -> None:
        desk = self._desk
        for worker, source in enumerate(desk.sources.tolist()):
            if desk.counters[0] - source > desk.patience and self._cancelled[worker] != source:
                self._cancelled[worker] = source
                self._remote.comm.Send(NOTHING, worker + 1, CANCEL)

    def restart(self, x: Floats) -> None:
        super().restart(x)
        self._desk.sources[:] = VOID
