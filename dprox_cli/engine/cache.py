"""Entry points from Python into compiled code, kept on disk between runs."""

import gc
import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from time import perf_counter
from typing import Any

import numba
from numba._dispatcher import compute_fingerprint
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from platformdirs import user_cache_dir

from .jit import OPTIONS, Function, register_components

DIGEST_BYTES = 12
COMPILED_SOURCES = ("engine/**/*.py", "regularizers/*.py", "problems/*/inner.py", "policies/gates.py")
KEPT_VERSIONS = 8
_HEX = "[0-9a-f]" * 2 * DIGEST_BYTES
_listeners: list[Callable[[str], None]] = []
_bound: dict[tuple[Any, bytes], Any] = {}
_binding = Lock()  # threads may want the same function at once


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
        with _binding:
            began = perf_counter()
            _bound[key] = _bound.get(key) or _specialize(function, tuple(map(numba.typeof, arguments)))
            STOPWATCH.paused += perf_counter() - began
    return _bound[key].entry_point


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    return bind(function, *arguments)(*arguments)


def announce_compiling(notice: Callable[[str], None]) -> None:
    """Have `notice` called once, if the engine has to be compiled."""
    _listeners[:] = [notice]


def _specialize(function: Any, signature: tuple[Any, ...]) -> Any:
    """Through a cache of our own, one checksummed file for each signature.

    Numba's misses edits to callees in other files, lets two processes mix up its index, and runs damaged code.
    """
    context = cpu_target.target_context
    identity = (function.__module__, function.__name__, signature, context.codegen().magic_tuple())
    root = os.environ.get("DPROX_CACHE_DIR") or user_cache_dir("dprox")
    path = Path(root, _source_digest(), f"{function.__name__}-{_digest(repr(identity).encode()).hex()}")
    with suppress(OSError):
        if content := _verified(path):
            with suppress(OSError):  # a read-only cache still serves
                os.utime(path)  # eviction goes by last use, and many systems keep no access times
            return CompileResult._rebuild(context, *pickle.loads(content))
    while _listeners:
        _listeners.pop()("Compiling for this kind of problem. Later runs start at once.")
    result = _compile(function, signature)
    _evict(path.parent)
    content, temporary = serialize.dumps(result._reduce()), path.with_suffix(f".{os.getpid()}")
    with suppress(OSError):  # a cache that cannot be written only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary.write_bytes(_digest(content) + content)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    return result


def _compile(function: Any, signature: tuple[Any, ...]) -> Any:
    register_components()
    dispatcher, was_collecting = numba.njit(**OPTIONS)(function), gc.isenabled()
    gc.disable()  # the compiler makes many objects and little garbage
    try:
        dispatcher.compile(signature)
    finally:
        if was_collecting:
            gc.enable()
    [result] = dispatcher.overloads.values()
    return result


def _verified(path: Path) -> bytes | None:
    """What an entry holds, if its checksum is right."""
    content = path.read_bytes()
    return content[DIGEST_BYTES:] if content[:DIGEST_BYTES] == _digest(content[DIGEST_BYTES:]) else None


def _evict(current: Path) -> None:
    """Delete the code of all but the versions that were used last.

    The folder may hold the user's files too, so only a checksum proves that a file is ours. No lock is needed:
    a process that loses an entry or its folder compiles again.
    """
    versions = []
    with suppress(OSError):
        for folder in set(current.parent.glob(_HEX)) - {current}:
            with suppress(OSError):
                entries = [path for path in folder.glob(f"*-{_HEX}") if path.is_file() and not path.is_symlink()]
                if entries and not folder.is_symlink():
                    versions.append((max(path.stat().st_mtime for path in entries), folder, entries))
    for _, folder, entries in sorted(versions, reverse=True)[KEPT_VERSIONS - 1 :]:
        with suppress(OSError):
            for path in filter(_verified, entries):
                path.unlink()
            folder.rmdir()  # fails unless it is empty


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:DIGEST_BYTES]


@cache
def _source_digest() -> str:
    package = Path(__file__).parents[1]
    sources = [path.read_bytes() for pattern in COMPILED_SOURCES for path in sorted(package.glob(pattern))]
    return _digest(b"".join(sources) + f"{sys.version}{numba.__version__}".encode()).hex()
