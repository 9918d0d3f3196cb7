"""What a loop tells a dense matrix about the steps to come, so that a move does some of their work in the same pass."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Integers
from .jit import inlined

# The row that a move prefetches; that whose product with the moved x it takes; and that whose product is at hand.
AHEAD, WANTED, KNOWN = range(3)
NONE = -1


class Notes(NamedTuple):
    """Whoever sets WANTED must `forget` before x changes other than by a move, or another vector is multiplied."""

    rows: Integers
    product: Floats


def new_notes() -> Notes:
    lines = np.zeros(16, np.int64)  # shared with no other thread
    lines[[WANTED, KNOWN]] = NONE
    return Notes(lines[:3], lines[3:4].view(float))


@inlined
def forget(notes: Notes) -> None:
    notes.rows[WANTED] = notes.rows[KNOWN] = NONE
