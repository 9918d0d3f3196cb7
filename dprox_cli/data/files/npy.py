"""NumPy's .npy and .npz, and SciPy's sparse .npz. Nothing is unpickled."""

from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from ...errors import InputError
from .common import NUMERIC, Stored, choose, refuse_name, require_memory


def read_npy(file: Path, name: str | None) -> Stored:
    refuse_name(file, name)
    with file.open("rb") as stream:
        if _header(stream)[1].hasobject:
            raise InputError(f"{file} holds pickled objects, which are never loaded. Save an array of numbers.")
    return Stored(npy.open_memmap(file, mode="r"))


def read_npz(file: Path, name: str | None) -> Stored:
    from zipfile import ZipFile

    with ZipFile(file) as archive:
        headers = {}
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as stream:
                    headers[member.removesuffix(".npy")] = _header(stream)
        if {"format", "shape", "data"} <= headers.keys() and headers["format"][1].kind in "SU":
            from scipy.sparse import load_npz

            refuse_name(file, name)
            for shape, dtype in headers.values():
                require_memory(file, shape, dtype.itemsize)
            return Stored(load_npz(file))
        name = choose(file, name, [key for key, (_, dtype) in headers.items() if dtype.kind in NUMERIC])
        shape, dtype = headers[name]
        require_memory(file, shape, dtype.itemsize)
        with archive.open(f"{name}.npy") as stream:
            return Stored(npy.read_array(stream, allow_pickle=False))


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    read = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read(stream)
    return shape, dtype
