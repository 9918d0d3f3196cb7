"""The user's files as a dataset."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..limits import require_memory
from ..spec.fields import ArrayRef
from ..spec.inputs import Files
from . import files
from .dataset import Dataset, Part


def read(ref: ArrayRef, key: str, **options: Any) -> Any:
    columns = (ref.columns[0], ref.columns[1]) if ref.columns else None
    try:
        return files.read_array(
            Path(ref.file), ref.name, transpose=ref.transpose, row=ref.row, columns=columns, **options
        )
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def read_dense(ref: ArrayRef, key: str) -> NDArray[Any]:
    """A small array, in double precision and free of its file."""
    array = read(ref, key)
    require_memory(16 * np.prod(array.shape, dtype=float), key)
    array = array if isinstance(array, np.ndarray) else array.toarray()
    return np.array(array, dtype=np.result_type(array.dtype, np.float64), ndmin=1)


def read_vector(ref: ArrayRef, key: str) -> NDArray[np.float64]:
    array = read_dense(ref, key)
    if array.size != max(array.shape):
        hint = "Pick a column by `name` or `columns`, or a row by `row`."
        raise InputError(f"{key}: {ref.file} holds a {shape_text(array.shape)} array, not a vector. {hint}")
    if np.iscomplexobj(array) and array.imag.any():
        raise InputError(f"{key}: {ref.file} holds complex numbers, where real ones are needed.")
    return np.ascontiguousarray(array.real.ravel())


def shape_text(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))


def measurements(data: Files, part: Part, *, labels: bool = False) -> Dataset:
    """The matrices and b that `data` names. With `labels`, b is two classes, returned as -1 and 1."""
    names = None
    if data.table or data.libsvm:
        source = data.table or data.libsvm or ""
        table = files.read_table(Path(source), data.target, data.features) if data.target else None
        matrix, b, names = table or files.read_libsvm(Path(source))
        matrices = {"A": _own_rows(matrix, part.rows(len(b)))}
    else:
        assert data.b
        source, b = data.b.file, read_vector(data.b, "data.b")
        refs = {name: ref for name in "AUV" if (ref := getattr(data, name))}
        matrices = {name: _matrix(ref, f"data.{name}", source, len(b), part) for name, ref in refs.items()}
    rows = part.rows(len(b))
    b = _signs(b, source) if labels else b
    return Dataset({**matrices, "b": np.array(b[rows])}, len(b), rows, read_truth(data), names)


def read_truth(data: Files) -> NDArray[Any] | None:
    return read_dense(data.truth, "data.truth") if data.truth else None


def _matrix(ref: ArrayRef, key: str, b_file: str, samples: int, part: Part) -> Any:
    rows = part.rows(samples)
    matrix = read(ref, key, check_rows=rows)
    matrix = matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or matrix.shape[0] != samples:
        hint = " Add transpose = true to its reference." if matrix.shape[1:] == (samples,) else ""
        raise InputError(
            f"{key} ({ref.file}) is {shape_text(matrix.shape)}, but data.b ({b_file}) has {samples} entries: "
            f"it must be a matrix with a row for each.{hint}"
        )
    return _own_rows(matrix, rows)


def _own_rows(matrix: Any, rows: slice) -> Any:
    """A copy lets the other rows be freed. Those of a memory-mapped file are never read."""
    if rows == slice(0, matrix.shape[0]):
        return matrix
    return matrix[rows] if isinstance(matrix, np.memmap) else matrix[rows].copy()


def _signs(labels: NDArray[np.float64], source: str) -> NDArray[np.float64]:
    classes = np.unique(labels)
    if set(classes) <= {-1.0, 1.0}:
        return labels
    if len(classes) != 2:
        shown = ", ".join(f"{label:g}" for label in classes[:5]) + ", ..." * (len(classes) > 5)
        raise InputError(f"{source}: classification needs two classes, but the labels are {shown}.")
    return np.where(labels == classes[1], 1.0, -1.0)
