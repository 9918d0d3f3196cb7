"""Finding and joining an MPI world. Importing this does not start MPI."""

import os
import sys
from functools import cache
from importlib.util import find_spec
from typing import Any

from ...errors import InputError

# What launchers tell a rank, as (size, rank), the innermost first. PMIx tells no size.
_OWN = [("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"), ("MPI_LOCALNRANKS", "PMI_RANK")]
_ANY = [("PMI_SIZE", "PMI_RANK"), ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"), ("PMIX_RANK", "PMIX_RANK")]


def _claim() -> tuple[int, int] | None:
    """The size, or 0 if it is not told, and the rank that the environment claims for this process."""
    env = os.environ
    # The shell of `srun --pty` inherits a rank's variables, but is no rank. A launcher started from it sets its own.
    is_shell = "SLURM_PTY_PORT" in env and not env.get("PMIX_NAMESPACE", "").startswith("prterun")
    for size, rank in _OWN + ([] if is_shell else _ANY):
        if env.get(size, "").isdecimal():
            told = env.get("PMI_SIZE" if size == "MPI_LOCALNRANKS" else size, "")
            number = int(env[rank]) if env.get(rank, "").isdecimal() else 0
            return int(told) if told.isdecimal() and size != rank else 0, number
    return None


@cache
def launched_ranks() -> int:
    """How many processes this one can work with. A variable can be left over, so MPI itself has the last word."""
    if (claim := _claim()) is None or claim[0] == 1:
        return 1
    size = join().size if find_spec("mpi4py") else 1
    if size == 1 and claim[1] > 0:  # or each of the launcher's processes would do all of the work
        require_mpi()
        raise _mismatch(claim[0])
    return size


def require_no_other_world() -> None:
    """Before starting ranks of our own: the user's may be there already, out of this MPI's sight."""
    if (claim := _claim()) and claim[0] > 1:
        raise _mismatch(claim[0])


def _mismatch(claimed: int) -> InputError:
    return InputError(
        f"the launcher started {claimed or 'several'} ranks, but mpi4py sees only this one: they belong to different "
        "MPIs. Use the mpiexec of the MPI that mpi4py loads."
    )


def require_mpi() -> None:
    if find_spec("mpi4py") is None:
        raise InputError(
            "MPI needs the extra dprox-cli[mpi]. In a checkout of dprox, install it with: pip install '.[mpi]'"
        )


def join() -> Any:
    """The world's communicator."""
    require_mpi()
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(f"mpi4py found no MPI library ({error}). Install one with: pip install mpich") from None
    return MPI.COMM_WORLD


def abort(comm: Any, error: BaseException) -> None:
    """A rank that only exited would wait for the others in MPI's last call, while they wait for it."""
    print(f"Error: MPI rank {comm.rank} failed: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
    comm.Abort(1)
