"""HDF5 datasets, named by their paths."""

from pathlib import Path
from typing import Any

import numpy as np

from .common import NUMERIC, Stored, choose, require_memory

PARTS = ("real", "imag")  # MATLAB's complex type; h5py decodes only its own, (r, i)


def read(file: Path, name: str | None) -> Stored:
    import h5py

    with h5py.File(file, "r") as root:
        # A direct look-up also follows links, which visit() passes over.
        if not (name and is_numeric(root.get(name))):
            paths: list[str] = []
            root.visit(paths.append)
            name = choose(file, name and name.strip("/"), [path for path in paths if is_numeric(root[path])])
        return Stored(load(file, root[name]))


def is_numeric(node: Any) -> bool:
    if getattr(node, "shape", None) is None:
        return False
    return node.dtype.kind in NUMERIC or node.dtype.names == PARTS


def load(file: Path, dataset: Any) -> np.ndarray:
    require_memory(file, dataset.shape, dataset.dtype.itemsize)
    values = np.asarray(dataset[()])
    if values.dtype.names != PARTS:
        return values
    joined = np.empty(values.shape, np.complex64 if values.dtype["real"].char == "f" else np.complex128)
    joined.real, joined.imag = values["real"], values["imag"]
    return joined
