"""The program that each locally launched rank runs. See `launcher` for the other end."""

import os
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Client
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from ..errors import Failure
from ..executors.mpi.world import join
from ..trace.result import Result, Summary
from .interrupts import handle_with
from .single import drive, start_engine


class Parent:
    """An observer in another process."""

    def __init__(self, address: str) -> None:
        self.connection = Client(address)
        self.connection.send(int(os.environ["PMI_RANK"]))
        self.inbox: SimpleQueue[Any] = SimpleQueue()
        self.stop = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                message = self.connection.recv()
                self.stop.set() if message == "stop" else self.inbox.put(message)
        _release_shared_memory()
        os._exit(0)

    def notice(self, text: str) -> None:
        self.connection.send(("notice", text))

    def progress(self, summary: Summary) -> None:
        self.connection.send(("progress", summary))

    def save(self, result: Result) -> None:
        self.connection.send(("save", result))
        self.inbox.get()  # waiting lets checkpoints be paced by their true cost


def _release_shared_memory() -> None:
    """MPICH removes its segment's name only on a clean exit. Ranks that have mapped it no longer need that."""
    with suppress(OSError):
        for line in Path("/proc/self/maps").read_text().splitlines():
            if (name := line.split()[-1]).startswith("/dev/shm/mpich"):
                Path(name).unlink(missing_ok=True)


def main() -> None:
    handle_with(signal.SIG_IGN)
    parent = Parent(sys.argv[1])
    try:
        comm = join()
        comm.Barrier()
        _release_shared_memory()
        _take_part(comm, parent)
    except Failure as failure:
        parent.connection.send(("raise", failure))
    except Exception as error:
        parent.connection.send(("raise", Failure(f"an MPI rank failed: {type(error).__name__}: {error}")))
    threading.Event().wait()  # for the parent to hang up, since leaving first would look like a crash


def _keep_to_own_core(worker: int, workers: int) -> None:
    """With a worker for each core, the system may put two on one core, and the waiting master on another."""
    if hasattr(os, "sched_getaffinity") and len(usable := sorted(os.sched_getaffinity(0))) == workers:
        os.sched_setaffinity(0, {usable[worker]})


def _take_part(comm: Any, parent: Parent) -> None:
    from ..adapter.runs import run_on_ranks
    from ..executors.mpi.remote import Remote
    from ..executors.mpi.worker import Worker

    start_engine(parent.notice)
    if comm.rank > 0:
        _keep_to_own_core(comm.rank - 1, comm.size - 1)
        Worker(comm).serve()
    else:
        order = parent.inbox.get()
        drive(run_on_ranks(order.spec, Remote(comm), order.resumed), order, parent, parent.stop.is_set)
        parent.connection.send(("done", None))


if __name__ == "__main__":
    main()
