"""Growing columns, and a histogram of delays, whose memory does not depend on how they are filled."""

from array import array
from typing import Any

import numpy as np

from ..arrays import Arrays, Integers

EXACT_BITS = 10  # delays are counted exactly below 2^10, and rounded down to 10 significant bits above


class Columns:
    """Named columns that grow by appending, with no overhead for each row."""

    def __init__(self) -> None:
        self._columns: dict[str, array[Any]] = {}

    def extend(self, columns: dict[str, Any]) -> None:
        for name, values in columns.items():
            values = np.asarray(values)
            self._columns.setdefault(name, array(values.dtype.char)).frombytes(values.tobytes())

    def drop_last(self) -> None:
        for column in self._columns.values():
            column.pop()

    def fill_last(self, name: str, values: Any) -> None:
        if len(values):
            self._columns[name][-len(values) :] = array("d", values)

    def first(self, name: str) -> Any:
        return self._columns[name][0]

    def last(self, name: str, but: int = 0) -> Any:
        return self._columns[name][-1 - but] if self._columns.get(name) else np.nan

    def arrays(self) -> Arrays:
        return {name: np.array(column) for name, column in self._columns.items()}


class DelayTally:
    """The count, mean, maximum and histogram of the delays."""

    def __init__(self) -> None:
        self.bins = np.zeros(1, np.int64)
        self.total, self.longest = 0.0, 0

    @property
    def mean(self) -> float:
        return self.total / (int(self.bins.sum()) or 1)

    def add(self, delays: Integers) -> None:
        if not len(delays):
            return
        longest = int(delays.max())
        self.total, self.longest = self.total + int(delays.sum()), max(self.longest, longest)
        if longest >> EXACT_BITS:
            delays = delays.copy()
            long = np.flatnonzero(delays >> EXACT_BITS)
            dropped = (np.frexp(delays[long])[1] - EXACT_BITS).astype(np.int64)
            delays[long] = (dropped << (EXACT_BITS - 1)) + (delays[long] >> dropped)
        counts = np.bincount(delays, minlength=len(self.bins)) if longest else np.array([len(delays)])
        if len(counts) > len(self.bins):
            self.bins = np.pad(self.bins, (0, len(counts) - len(self.bins)))
        self.bins[: len(counts)] += counts

    def histogram(self) -> Arrays:
        used = np.flatnonzero(self.bins)
        dropped = np.maximum((used >> (EXACT_BITS - 1)) - 1, 0)
        return {"delay": (used - (dropped << (EXACT_BITS - 1))) << dropped, "count": self.bins[used]}

    def save(self) -> Arrays:
        return {"bins": self.bins, "total": np.array(self.total), "longest": np.array(self.longest)}

    def restore(self, saved: Arrays) -> None:
        self.bins, self.total, self.longest = saved["bins"], float(saved["total"]), int(saved["longest"])
