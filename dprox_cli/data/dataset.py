from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..errors import InputError
from ..limits import MAX_SAMPLES


class Part(NamedTuple):
    """Which of `parts` equal shares of the rows a process holds."""

    number: int = 0
    parts: int = 1

    def rows(self, samples: int) -> slice:
        if samples > MAX_SAMPLES:
            raise InputError(f"{samples:,} samples are too many; the limit is {MAX_SAMPLES:,}.")
        if samples < self.parts:
            raise InputError(f"delay.count: {self.parts} workers cannot share {samples} samples.")
        return slice(samples * self.number // self.parts, samples * (self.number + 1) // self.parts)


@dataclass(frozen=True)
class Dataset:
    """`arrays` holds the `rows` of each array, by its name in the spec, out of `samples` in all."""

    arrays: dict[str, Any]
    samples: int
    rows: slice
    truth: NDArray[Any] | None = None
    names: list[str] | None = None  # of the columns of A
    shape: tuple[int, ...] = ()  # of the image that the signal is, or of the matrix to complete
