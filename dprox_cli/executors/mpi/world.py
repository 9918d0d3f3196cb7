"""Finding and joining an MPI world. Importing this does not start MPI."""

import os
from importlib.util import find_spec
from typing import Any

from ...errors import InputError

_LAUNCHER_SIZES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")


def launched_ranks() -> int:
    """How many processes mpiexec or srun started together with this one."""
    sizes = [os.environ.get(name, "") for name in _LAUNCHER_SIZES]
    return next((int(size) for size in sizes if size.isdecimal()), 1)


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
    if MPI.COMM_WORLD.size != launched_ranks():
        raise InputError(
            f"the launcher started {launched_ranks()} ranks, but {MPI.get_vendor()[0]} sees {MPI.COMM_WORLD.size}: "
            "they belong to different MPIs. Use the mpiexec of the MPI that mpi4py loads."
        )
    return MPI.COMM_WORLD
