"""Names for array types, and groups of arrays keyed like HDF5 paths."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Indices = NDArray[np.uint32]
Flags = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]

EPSILON = float(np.finfo(np.float64).eps)
LINE = 64  # bytes


def subgroup(arrays: Arrays, name: str) -> Arrays:
    prefix = name + "/"
    return {path.removeprefix(prefix): array for path, array in arrays.items() if path.startswith(prefix)}


def prefixed(name: str, arrays: dict[str, Any]) -> Arrays:
    """Copies of `arrays`, in the group `name`."""
    return {f"{name}/{path}": np.array(array) for path, array in arrays.items()}


def unpacked(arrays: Arrays) -> dict[str, Any]:
    """With each array of no dimensions as the number or text that it was saved from."""
    return {name: array if array.ndim else array.item() for name, array in arrays.items()}


def shape_text(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))


def typical(values: NDArray[Any]) -> float:
    """The median size of the entries that are not zero, or 1."""
    sizes = np.abs(values[values != 0])
    return float(np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]) if len(sizes) else 1.0


def empty_on_a_line(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """An array that begins on a cache line. Wide loads and stores take up to twice as long across two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + LINE, np.uint8)
    return room[-room.ctypes.data % LINE :][:size].view(dtype).reshape(shape)


def on_lines(rows: NDArray[Any]) -> NDArray[Any]:
    """A copy of a matrix, with columns of zeros added so that each row begins on a cache line."""
    width = rows.shape[1]
    copy = empty_on_a_line((len(rows), width + -width % (LINE // rows.itemsize)), rows.dtype)
    copy[:, :width], copy[:, width:] = rows, 0
    return copy
