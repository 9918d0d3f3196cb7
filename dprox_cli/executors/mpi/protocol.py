"""Tags. A worker answers each WORK with exactly one REPLY."""

import time
from collections.abc import Callable
from typing import Any

WORK, CANCEL, ASK, STOP, REPLY = range(5)
NOTHING = b""
SPIN_SECONDS, NAP_SECONDS = 2e-4, 3e-4


def patiently(poll: Callable[..., Any], *arguments: Any, deadline: float = float("inf")) -> Any:
    """Poll until the result is true, or the deadline. MPI's own waits keep a core busy; this one naps."""
    spin_until = time.perf_counter() + SPIN_SECONDS
    while not (result := poll(*arguments)) and (now := time.perf_counter()) < deadline:
        if now > spin_until:
            time.sleep(min(NAP_SECONDS, deadline - now))
    return result
