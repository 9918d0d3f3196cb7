"""Ctrl-C and SIGTERM. They end a command at once, except where there is work to save first."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

SIGNALS = (signal.SIGINT, signal.SIGTERM)


def handle_with(handler: Any) -> list[Any]:
    return [signal.signal(number, handler) for number in SIGNALS]


@contextmanager
def deferred() -> Iterator[Callable[[], bool]]:
    """Yields a function that tells whether a signal has come."""
    received: list[int] = []
    previous = handle_with(lambda number, _: received.append(number))
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in zip(SIGNALS, previous, strict=True):
            signal.signal(number, handler)
