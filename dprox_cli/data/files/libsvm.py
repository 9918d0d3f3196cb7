"""LIBSVM text: a label, then index:value pairs, on each line."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from .common import Table, first_bad, read_bytes, reading


def read_libsvm(file: Path) -> Table:
    """A CSR matrix and its labels. Indices start at 1, unless the file uses 0 somewhere."""
    from scipy.sparse import csr_array

    with reading(file, "LIBSVM text"):
        lines = read_bytes(file).splitlines()
        try:
            matrix, target = _parse(lines)
        except (ValueError, OverflowError):
            at = _first_bad_line(lines)
            raise InputError(
                f"{file}, line {at + 1}: expected a label, then index:value pairs with increasing indices "
                f"and finite values, but found {repr(lines[at][:60])[1:]}{'...' * (len(lines[at]) > 60)}."
            ) from None
        if not matrix.nnz:
            raise InputError(f"{file} has no index:value pairs, so it is not LIBSVM data.")
    return Table(csr_array(matrix), target, None)


def _parse(lines: list[bytes]) -> tuple[Any, np.ndarray]:
    from sklearn.datasets import load_svmlight_file

    matrix, target = load_svmlight_file(BytesIO(b"\n".join(lines)), zero_based="auto")
    if first_bad(matrix) or first_bad(target):
        raise ValueError("not finite")
    return matrix, target


def _first_bad_line(lines: list[bytes]) -> int:
    """scikit-learn does not say where it failed; bisection finds out for the price of one more reading."""
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            _parse(lines[low:middle])
            low = middle
        except (ValueError, OverflowError):
            high = middle
    return low
