"""How long a run may be, and how often it records."""

import math
from typing import NamedTuple

from ..errors import InputError
from ..limits import MAX_HISTORY_ROWS, MAX_ITERATIONS, require_memory
from ..spec.schema import Spec

# The auto rule ends a run by itself. Its default budget only bounds the wait on problems that it cannot solve.
AUTO_EPOCHS, AUTO_SAMPLES = 4000, 4_000_000


class Budget(NamedTuple):
    iterations: int  # K
    epoch: int  # in iterations
    every: int
    memory: int  # bytes that the history and the schedule can reach


def plan_budget(spec: Spec, samples: int) -> Budget:
    stop, epoch = spec.stop, -(-samples // spec.batch)
    epochs = stop.epochs or max(AUTO_EPOCHS, AUTO_SAMPLES / samples)
    # Rounded first, so that 0.1 epochs of 300 samples are 30 iterations and not 31.
    iterations = stop.iterations or max(math.ceil(round(epochs * samples / spec.batch, 6)), 1)
    if iterations > MAX_ITERATIONS:
        raise InputError(f"stop.epochs gives {iterations:.3g} iterations; the limit is {MAX_ITERATIONS:.0e}.")
    every = spec.record.every or epoch
    if (rows := iterations // every + 2) > MAX_HISTORY_ROWS + 2:
        raise InputError(
            f"the history would have {rows:,} rows; the limit is {MAX_HISTORY_ROWS:,}. "
            f"Set record.every to at least {-(-iterations // MAX_HISTORY_ROWS)}."
        )
    history, schedule = 48 * rows, spec.record.schedule * iterations * (8 + 4 * spec.batch)
    # Saving holds two more copies for a moment.
    require_memory(3 * history, "record.every: the history")
    require_memory(3 * schedule, "record.schedule: the schedule")
    return Budget(iterations, epoch, every, history + schedule)
