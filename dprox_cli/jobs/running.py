"""`dprox run`: choosing where a run executes, and keeping its file up to date."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from .. import cores
from ..errors import Failure, InputError
from ..executors.mpi.world import abort, join, launched_ranks
from ..limits import usable_cores
from ..report.progress import RunDisplay
from ..spec.identity import input_digests
from ..spec.schema import Spec
from ..trace import hdf5
from ..trace.destination import Destination
from ..trace.result import Result, Status
from . import interrupts
from .single import Order, drive, resumable, start_engine


@contextmanager
def leading() -> Iterator[Any]:
    """Under a user's launcher, rank 0 gets the workers and the other ranks serve and exit. Otherwise None."""
    if launched_ranks() == 1:
        yield None
        return
    comm = join()
    try:
        from ..executors.mpi.remote import workers_of
        from ..executors.mpi.worker import Worker

        if comm.rank > 0:
            interrupts.handle_with(signal.SIG_IGN)  # the master decides
            start_engine(lambda _: None)
            Worker(comm).serve()
    except BaseException as error:
        abort(comm, error)
    if comm.rank > 0:
        sys.exit(0)
    with workers_of(comm) as remote:
        yield remote


class _Recorder:
    def __init__(self, destination: Destination, display: RunDisplay) -> None:
        self.notice, self.progress, self._destination = display.notice, display.progress, destination
        self.last: Result | None = None

    def save(self, result: Result) -> None:
        self.last = None  # if this fails, the file stays as it is
        self._destination.write(hdf5.encode(result))
        self.last = result

    def mark(self, status: Status, message: str) -> Result:
        """Turn the last checkpoint into the run's end."""
        assert self.last
        self.save(replace(self.last, summary=replace(self.last.summary, status=status, message=message)))
        return self.last


def run_to_file(
    spec: Spec, destination: Destination, display: RunDisplay, resume: bool, remote: Any, jobs: int | None
) -> Result:
    order = Order(spec, input_digests(spec), keeps_continuation=True)
    if resume and destination.path.exists():
        saved = hdf5.read_run(destination.path)
        if not (resumed := resumable(saved, order, str(destination.path))):
            display.notice("This run has ended already.")
            return saved
        order = replace(order, resumed=resumed)
    recorder = _Recorder(destination, display)
    try:
        return _execute(order, recorder, remote, jobs)
    except KeyboardInterrupt:
        if not recorder.last:
            raise
        return recorder.mark("interrupted", "")
    except Failure as failure:
        if recorder.last:
            return recorder.mark("failed", str(failure))
        if isinstance(failure, InputError) and not str(failure).startswith(spec.origin):
            raise InputError(f"{spec.origin}: {failure}") from None
        raise


def _execute(order: Order, recorder: _Recorder, remote: Any, jobs: int | None) -> Result:
    if order.spec.delay.kind == "mpi" and not remote:
        from .launcher import run_locally

        with interrupts.deferred() as should_stop:
            return run_locally(order, recorder, should_stop)
    from ..adapter.runs import run_on_ranks, simulated_run

    start_engine(recorder.notice)
    with cores.using(1 if remote else jobs or usable_cores()):
        spec, resumed = order.spec, order.resumed
        run = run_on_ranks(spec, remote, resumed) if remote else simulated_run(spec, resumed=resumed)
        with interrupts.deferred() as should_stop:
            return drive(run, order, recorder, should_stop)
