"""Types and checks that the readers share."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ... import cores, limits
from ...errors import InputError, suggestion

NUMERIC = "biufc"  # NumPy's dtype kinds
BLOCK = 1 << 20  # entries checked at a time


class Table(NamedTuple):
    """Features and a target, with a row for each of the file's. Rows of weight 0 hold nothing of meaning."""

    matrix: Any  # dense or CSR
    target: np.ndarray
    names: list[str] | None = None
    weights: np.ndarray | None = None
    notes: Mapping[str, np.ndarray] = {}  # what it takes to read new rows in the same way
    remarks: tuple[str, ...] = ()


class Dialect(NamedTuple):
    """What the user says about a text file or a workbook. The rest is found from its content."""

    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    skip: int | None = None
    sheet: str | None = None

    @classmethod
    def of(cls, *tables: Mapping[str, Any]) -> Dialect:
        """Each key from the first of a spec's `tables` that sets it."""
        return cls(*(next((t[key] for t in tables if t.get(key) is not None), None) for key in cls._fields))


UNSAID = Dialect()


class Stored(NamedTuple):
    """A dense or sparse array as its file holds it."""

    array: Any
    explain: Callable[[int, int], str] | None = None  # the format's own account of a bad entry


@contextmanager
def reading(file: Path, kind: str) -> Iterator[None]:
    """Report any failure inside as a fault of `file`: on damaged input, libraries raise almost anything."""
    try:
        if file.is_dir():
            raise InputError(f"{file} is a folder, not a file.")
        if not file.exists():
            beside = [path.name for path in file.parent.glob("*")]
            hint = suggestion(file.name, beside)
            raise InputError(f"{file} does not exist.{' ' + hint if hint.startswith('Did') else ''}")
        if file.is_file() and not file.stat().st_size:
            raise InputError(f"{file} is empty.")
        yield
    except (InputError, ImportError):
        raise
    except MemoryError as error:
        raise InputError(f"{file} does not fit in memory.") from error
    except PermissionError as error:
        raise InputError(f"{file} cannot be opened: permission denied.") from error
    except Exception as error:
        detail = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise InputError(
            f"{file} cannot be read as {kind}; it may be cut short, damaged or in another format ({detail})."
        ) from error


@contextmanager
def releasing() -> Iterator[None]:
    """Decorates a reader. Arrow would keep the memory that it parsed in for the rest of the run."""
    yield
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()


def require_memory(file: Path | str, shape: Sequence[int], itemsize: int = 8) -> None:
    """Refuse an array from its declared size: the allocation may succeed and get the process killed later."""
    described = f"{file} declares an array of {' x '.join(map(str, shape))} entries, which"
    limits.require_memory(math.prod(map(int, shape)) * itemsize, described)


def choose(file: Path, name: str | None, names: Collection[str]) -> str:
    """The array that `name` means among a file's numeric arrays."""
    if not names:
        raise InputError(f"{file} holds no array of numbers.")
    if name is None and len(names) > 1:
        listed = ", ".join(list(names)[:30]) + (", ..." if len(names) > 30 else "")
        raise InputError(f'{file} holds several arrays: {listed}. Pick one with name = "...".')
    if name is not None and name not in names:
        # A struct or group, or a field without its struct, is a likelier slip than a misspelling.
        nested = [full for full in names if name in full.replace("/", ".").split(".")]
        hint = f"Choose from: {', '.join(nested[:30])}." if nested else suggestion(name, names)
        raise InputError(f"{file} has no array of numbers named '{name}'. {hint}")
    return next(iter(names)) if name is None else name


def refuse_name(file: Path, name: str | None) -> None:
    if name is not None:
        raise InputError(f'{file} holds one array, which has no name. Remove name = "{name}".')


def first_bad(array: Any, allow_missing: bool = False) -> tuple[int, int, complex] | None:
    """Row, column and value of the first non-finite entry of a C-ordered or CSR array."""
    dense = isinstance(array, np.ndarray)
    values = array.reshape(-1) if dense else array.data

    def first_in(start: int) -> int:
        block = values[start : start + BLOCK]
        is_good = ~np.isinf(block) if allow_missing else np.isfinite(block)
        return values.size if is_good.all() else start + int(is_good.argmin())

    if (at := min(cores.each(first_in, range(0, values.size, BLOCK)), default=0)) == values.size:
        return None
    if dense:
        return *divmod(at, array.size // len(array)), values[at]
    return int(np.searchsorted(array.indptr, at, "right")) - 1, int(array.indices[at]), values[at]


def read_bytes(file: Path) -> bytes:
    """The content of a text format that collections often publish compressed."""
    import bz2
    import codecs
    import gzip
    import lzma

    unpack: Any = {".gz": gzip.decompress, ".bz2": bz2.decompress, ".xz": lzma.decompress, ".zip": _unzip}
    return unpack.get(file.suffix.lower(), bytes)(file.read_bytes()).removeprefix(codecs.BOM_UTF8)


def _unzip(content: bytes) -> bytes:
    from io import BytesIO
    from zipfile import ZipFile

    with ZipFile(BytesIO(content)) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
        if len(members) != 1:
            raise ValueError(f"it holds {len(members)} files, not one")
        return archive.read(members[0])
