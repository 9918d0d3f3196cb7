"""The workers and their shards, as the master sees them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mpi4py import MPI
from mpi4py.util import pkl5

from ...engine.cache import STOPWATCH
from ...errors import Failure
from .protocol import ASK, CANCEL, NOTHING, STOP, patiently
from .worker import Worker
from .world import abort


class Remote:
    def __init__(self, comm: Any) -> None:
        self.comm, self.count = comm, comm.size - 1
        self._objects = pkl5.Intracomm(comm)  # plain pickles stop at 2 GiB
        self.is_asking = False
        # Persistent requests for each worker. Its receive is active while it owes a reply.
        self.orders: list[Any] = []
        self.replies: list[Any] = []

    def ask(self, action: Callable[..., Any], *arguments: Any, only: int | None = None) -> list[Any]:
        """action(worker, *arguments) on every worker, or on one."""
        comm, ranks = self.comm, range(1, self.count + 1) if only is None else [only + 1]
        self.is_asking = True
        for rank in ranks:
            comm.Send(NOTHING, rank, ASK)
            self._objects.send((action, arguments), rank, ASK)
        answers = [patiently(comm.Iprobe, rank, ASK) and self._objects.recv(source=rank, tag=ASK) for rank in ranks]
        self.is_asking = False
        outcomes, compiling = zip(*answers, strict=True)
        STOPWATCH.paused += max(compiling)
        for outcome in outcomes:
            if isinstance(outcome, Failure):
                raise outcome
        return list(outcomes)

    def each(self, question: Callable[..., Any], *arguments: Any, only: int | None = None) -> list[Any]:
        return self.ask(Worker.consult, question, arguments, only=only)

    def tell_all(self, tag: int) -> None:
        for rank in range(1, self.count + 1):
            self.comm.Send(NOTHING, rank, tag)


@contextmanager
def workers_of(comm: Any) -> Iterator[Remote]:
    """However the master's work ends, the workers are sent home."""
    remote = Remote(comm)
    try:
        yield remote
    except BaseException as error:
        if remote.is_asking:  # a worker may be waiting to take a question or to give its answer, and would hear no STOP
            abort(comm, error)
        raise
    finally:
        remote.tell_all(CANCEL)
        MPI.Request.Waitall(remote.replies + remote.orders)
        remote.tell_all(STOP)
        for request in remote.orders + remote.replies:
            request.Free()
