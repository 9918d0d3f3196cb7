"""Random streams. Each use of randomness has its own, so changing one setting leaves the other draws alone."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Stream(IntEnum):
    DATA = 0
    START = 1
    SAMPLES = 2
    DELAYS = 3
    SOLVER = 4


def generator(seed: int, stream: Stream, *part: int) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(stream, *part))))


class Uniforms:
    """An endless sequence of uniform numbers that can be read anywhere, so chunking cannot change a run."""

    def __init__(self, seed: int, stream: Stream, *part: int) -> None:
        self._generator = generator(seed, stream, *part)
        self._position = 0

    def at(self, first: int, count: int) -> NDArray[np.float64]:
        if first != self._position:
            # A double takes one draw, and the period is 2^128, so going back is going far forward.
            self._generator.bit_generator.advance((first - self._position) % 2**128)  # type: ignore[attr-defined]
        self._position = first + count
        return self._generator.random(count)
