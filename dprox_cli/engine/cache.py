"""Entry points from Python into compiled code, kept on disk between runs."""

import hashlib
import os
import types
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

import numba
from numba._dispatcher import compute_fingerprint
from numba.core import event
from platformdirs import user_cache_dir

from .jit import OPTIONS, Function

_bound: dict[tuple[Any, bytes], Any] = {}


class Stopwatch:
    """A clock that stands still while code is compiled or loaded."""

    paused = 0.0

    def __call__(self) -> float:
        return perf_counter() - self.paused


STOPWATCH = Stopwatch()


def bind(function: Function, *arguments: Any) -> Function:
    """`function`, compiled for the types of `arguments`.

    The result does not check types again, so call it with those types only.
    """
    key = (function, compute_fingerprint(arguments))  # a hundred times quicker than `typeof`
    if key not in _bound:
        began = perf_counter()
        _bound[key] = _specialize(function, tuple(map(numba.typeof, arguments)))
        STOPWATCH.paused += perf_counter() - began
    return _bound[key]


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    return bind(function, *arguments)(*arguments)


def announce_compiling(notice: Callable[[str], None]) -> None:
    """Have `notice` called once, if anything has to be compiled."""

    class Listener(event.Listener):
        announced = False

        def on_start(self, _: Any) -> None:
            if not self.announced:
                self.announced = True
                notice("Compiling for this kind of problem. Later runs start at once.")

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Listener())


@cache
def _source_digest() -> str:
    """Numba's cache misses edits to callees in other files, so names carry a digest of all sources."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


def _specialize(function: Any, signature: tuple[Any, ...]) -> Any:
    # Numba's index takes no lock. With one index for each signature, processes cannot mix up entries.
    copy = types.FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ += "_" + hashlib.sha256(f"{_source_digest()}{signature}".encode()).hexdigest()[:20]
    return compile_cached(numba.njit(**OPTIONS)(copy), signature, _source_digest())


def compile_cached(dispatcher: Any, signature: tuple[Any, ...], folder: str) -> Any:
    """Compile through the disk cache. A cache that is damaged or cannot be written only costs time."""
    root = os.environ.get("DPROX_CACHE_DIR") or user_cache_dir("dprox")
    numba.config.CACHE_DIR = str(Path(root, folder))
    with suppress(RuntimeError):  # no folder is writable
        dispatcher.enable_caching()
    try:
        return dispatcher.compile(signature)
    except numba.core.errors.NumbaError:
        raise
    except Exception:
        with suppress(OSError):
            dispatcher._cache.flush()
            return dispatcher.compile(signature)
        dispatcher._cache.disable()
        return dispatcher.compile(signature)
