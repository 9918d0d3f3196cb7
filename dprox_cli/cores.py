"""Sharing a pass over many rows among threads.

How rows are cut into spans depends only on the size of the work, and results are combined in order. So the number of
threads never changes a bit.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import reduce
from itertools import pairwise
from operator import iadd
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

SPAN_ENTRIES = 2**19  # less work than this does not pay for waking a thread
MOST_SPANS = 16
_helpers: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("helpers", default=None)


@contextmanager
def using(cores: int) -> Iterator[None]:
    """Outside of this, all work stays on the calling thread."""
    with ThreadPoolExecutor(max(cores - 1, 1), "dprox") as pool:
        token = _helpers.set((pool, cores - 1) if cores > 1 else None)
        try:
            yield
        finally:
            _helpers.reset(token)


def spans(rows: int, entries: float, most: int = MOST_SPANS) -> list[slice]:
    """Equal shares of `rows` rows that hold `entries` in all. Their number is a power of two."""
    count = 1 << max(int(min(entries / SPAN_ENTRIES, most, rows)).bit_length() - 1, 0)
    return [slice(*ends) for ends in pairwise(rows * k // count for k in range(count + 1))]


def each(work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """[work(item) for item in items], on the caller's thread and on the helpers."""
    if len(items) < 2 or (helpers := _helpers.get()) is None:
        return [work(item) for item in items]
    pool, count = helpers
    waiting, outcomes = iter(range(len(items))), {}

    def take_turns() -> None:
        token = _helpers.set(None)  # a helper that waited for helpers could wait for itself
        try:
            for k in waiting:
                outcomes[k] = work(items[k])
        finally:
            _helpers.reset(token)

    started = [pool.submit(copy_context().run, take_turns) for _ in range(min(count, len(items) - 1))]
    take_turns()
    for future in started:
        if not future.cancel():
            future.result()
    return [outcomes[k] for k in range(len(items))]


def summed(work: Callable[[Item], Any], items: Sequence[Item]) -> Any:
    """The outcomes of `each`, added in order. The first is added to in place, so it must be the work's own."""
    return reduce(iadd, each(work, items))


def available() -> int:
    helpers = _helpers.get()
    return 1 + helpers[1] if helpers else 1


def together(work: Callable[[int], Any], count: int) -> None:
    """work(0), ..., work(count - 1), each on a thread of its own, so that they may wait for each other."""
    helpers = _helpers.get()
    started = [helpers[0].submit(work, k) for k in range(1, count)] if helpers else []
    work(0)
    for future in started:
        future.result()
