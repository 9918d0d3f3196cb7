"""Tags. After its first WORK, a worker always owes the master exactly one REPLY."""

import time
from typing import Any

WORK, CANCEL, ASK, STOP, REPLY = range(5)
NOTHING = b""
SPIN_SECONDS, NAP_SECONDS = 2e-4, 3e-4


def wait_for_message(comm: Any, source: int, tag: int, deadline: float = float("inf")) -> bool:
    """MPI's own waits keep a core busy. This one naps, for waits that may be long. False at the deadline."""
    spin_until = time.perf_counter() + SPIN_SECONDS
    while not comm.Iprobe(source, tag):
        now = time.perf_counter()
        if now >= deadline:
            return False
        if now > spin_until:
            time.sleep(min(NAP_SECONDS, deadline - now))
    return True
