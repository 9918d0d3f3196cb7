"""Limits that are checked before anything is allocated."""

import os

from .errors import InputError

MAX_ITERATIONS = 10**15
MAX_HISTORY_ROWS = 10**8
MAX_SAMPLES = 2**32 - 1
_ALWAYS_FITS = 2**28


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def size_text(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if size < 999.5 or unit == "TB":
            break
        size /= 1000
    return f"{size:.3g} {unit}"


def fits_in_memory(size: float) -> bool:
    if size <= _ALWAYS_FITS:
        return True
    import psutil

    return bool(size <= psutil.virtual_memory().total)


def require_memory(size: float, what: str) -> None:
    if not fits_in_memory(size):
        raise InputError(f"{what} would take {size_text(size)}, more than this machine's memory.")
