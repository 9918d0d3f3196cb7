import math
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from mpi4py import MPI

from ...arrays import Floats
from ...engine.cache import bind
from ...engine.exchange import ANSWERED, FAILED, VOID, Desk, new_message, receive
from ...engine.explicit import Explicit
from ...engine.gate import Arrival
from ...engine.losses.piecewise import Piecewise
from ...engine.simulate import COUNTDOWN
from ...limits import require_memory
from ...problems.shard import ask_own
from ..base import LONGEST_STRETCH, Executor, Job, Stretch
from ..local import Merging
from .protocol import CANCEL, NOTHING, REPLY, WORK, LocalOrder, LocalReply, patiently
from .remote import Remote
from .worker import Worker

WAITING_SECONDS = 0.1  # that a stretch may last when workers are slowed on purpose


class Master(Executor):
    """Each worker has its own receive: over UCX, MPICH 5.0 loses messages that are awaited from any source."""

    def __init__(self, job: Job, remote: Remote, waits: list[float]) -> None:
        super().__init__(job)
        self._remote, self.workers, comm = remote, remote.count, remote.comm
        delays, discarded = np.zeros((2, LONGEST_STRETCH), np.int64)
        sources, workers = np.zeros(remote.count, np.int64), np.zeros(LONGEST_STRETCH, np.uint32)
        self._desk = Desk(np.zeros(2, np.int64), sources, job.longest_delay, delays, workers, discarded)
        self._cancelled = np.full(remote.count, VOID)  # the source at which each worker was last told to restart
        self._waits, self._naps, self._has_begun = waits, any(waits) or self.blends_replies, False
        self._arrived: list[int] = []  # workers whose replies wait to be applied
        orders, replies = self._buffers()
        remote.replies = [comm.Recv_init(reply, k + 1, REPLY) for k, reply in enumerate(replies)]
        remote.orders = [comm.Send_init(order, k + 1, WORK) for k, order in enumerate(orders)]

    def _buffers(self) -> tuple[list[Floats], list[Floats]]:
        """What is sent to each worker, and where its reply arrives."""
        size, batch, prox_linear = len(self.x), self.job.batch, self.job.method.prox_linear
        require_memory(
            8.0 * self.workers * (size * (batch if prox_linear else 1) + 4 * batch),
            "algorithm.batch: the workers' replies",
        )
        self._messages: list[Any] = [new_message(size, batch, prox_linear) for _ in range(self.workers)]
        return [self.x] * self.workers, [message.whole for message in self._messages]

    def _prepare(self, iteration: int) -> None:
        self._desk.counters[0] = iteration
        # One worker compiles, and the others find its code in the cache.
        arguments = (self.job, self._waits, iteration, self.blends_replies)
        self._remote.ask(Worker.get_ready, *arguments, only=0)
        self._receive = self._bind()
        self._remote.ask(Worker.get_ready, *arguments)

    def _bind(self) -> Callable[..., bool]:
        """A function of the step lengths, a message and its worker, which applies the message."""
        job, inner = self.job, Explicit(0, 0, np.zeros(0, np.int64), len(self.x))
        # A worker has applied the loss already if the method is a subgradient one.
        method = job.method if job.method.prox_linear else job.method._replace(loss=Piecewise(-1.0, 1.0, 0.0))
        arguments = (inner, method, job.gate, self.state, self.log, self._desk)
        return partial(bind(receive, *arguments, self.x, self._messages[0], 0), *arguments)

    def _advance(self, lengths: Floats) -> Stretch:
        desk, replies, arrived = self._desk, self._remote.replies, self._arrived
        if not self._has_begun:
            self._has_begun, desk.sources[:] = True, desk.counters[0]
            for worker in range(self.workers):
                self._send_x(worker)
        counters = desk.counters.data
        counters[1], wanted = 0, min(len(lengths), int(self.log.counters[COUNTDOWN]))
        desk.discarded[: wanted + 1] = 0
        deadline, restarts = perf_counter() + WAITING_SECONDS, self.job.restarts
        while counters[1] < wanted:
            # All that have arrived are served before any is served again, so that none starves.
            if not arrived and not self._naps:
                arrived += MPI.Request.Waitsome(replies)[::-1]
            elif not arrived and perf_counter() < deadline:
                arrived += patiently(MPI.Request.Testsome, replies, deadline=deadline)[::-1]
            if not arrived:
                break
            worker = arrived.pop()
            if not self._receive(lengths, self._messages[worker], worker):
                self._remote.each(ask_own, "raise_fault", self.job.rejects)
            self._send_x(worker)
            if restarts:
                self._cancel_late_workers()
        taken = counters[1]
        return Stretch(desk.delays[:taken], desk.workers[:taken], None, None if restarts else desk.discarded[:taken])

    def _send_x(self, worker: int) -> None:
        order = self._remote.orders[worker]
        order.Start()
        self._remote.replies[worker].Start()
        patiently(order.Test) if self._naps else order.Wait()

    def _cancel_late_workers(self) -> None:
        desk = self._desk
        for worker, source in enumerate(desk.sources.tolist()):
            if desk.counters[0] - source > desk.longest_delay and self._cancelled[worker] != source:
                self._cancelled[worker] = source
                self._remote.comm.Send(NOTHING, worker + 1, CANCEL)

    def restart(self, x: Floats) -> None:
        super().restart(x)
        self._desk.sources[:] = VOID


class LocalMaster(Master, Merging):
    """Of workers that take local steps."""

    blends_replies = True

    def _buffers(self) -> tuple[list[Floats], list[Floats]]:
        require_memory(2 * self.workers * self.x.nbytes, "delay.count: the workers' replies")
        self._turns, self._waiting = [0] * self.workers, list[int]()  # orders sent to each, and who is held back
        self._knobs: Floats = self.job.gate.rule.knobs  # type: ignore[attr-defined]
        self._orders = [LocalOrder.like(self.x, self._knobs) for _ in range(self.workers)]
        self._messages = [LocalReply.like(self.x, self.job.batch) for _ in range(self.workers)]
        return [order.whole for order in self._orders], [message.whole for message in self._messages]

    def _bind(self) -> Callable[..., bool]:
        return self._apply

    def _advance(self, lengths: Floats) -> Stretch:
        self._length = lengths[0]
        return super()._advance(lengths)

    def _apply(self, lengths: Floats, reply: LocalReply, worker: int) -> bool:
        desk = self._desk
        iteration, count = desk.counters.tolist()
        delay = iteration - int(desk.sources[worker])
        if reply.whole[0] == ANSWERED and desk.sources[worker] != VOID:
            if delay > desk.longest_delay:
                desk.discarded[count] += 1
            else:
                self.note(count, reply.rows[None], reply.observed)
                self.merge(reply.change, Arrival(iteration, delay, worker))
                desk.delays[count], desk.workers[count], desk.counters[:] = delay, worker, (iteration + 1, count + 1)
                self._length = lengths[min(count + 1, len(lengths) - 1)]
        return reply.whole[0] != FAILED

    def _send_x(self, worker: int) -> None:
        waiting, self._waiting = [worker, *self._waiting], []
        for own in waiting:
            if self.job.longest_lead < math.inf and self._turns[own] - min(self._turns) >= self.job.longest_lead:
                self._waiting.append(own)
            else:
                self._turns[own] += 1
                self._desk.sources[own] = self._desk.counters[0]
                self._send_order(own)

    def _send_order(self, worker: int) -> None:
        """From a buffer of the worker's own, so that others are served while it is on its way."""
        order, sending = self._orders[worker], self._remote.orders[worker]
        sending.Wait()  # the last one, which its reply shows to have arrived
        order.length[0], order.push[0], order.knobs[:], order.x[:] = self._length, self.push, self._knobs, self.x
        sending.Start()
        self._remote.replies[worker].Start()
