"""Delays, and perhaps samples, that were recorded earlier."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..data.user import read_vector
from ..engine.jit import Integers
from ..engine.simulate import Indices
from ..errors import InputError
from ..trace import hdf5
from ..trace.result import Result
from .schedule import DelaySequence, Setting


class Replay(DelaySequence):
    def __init__(self, options: Any, setting: Setting) -> None:
        super().__init__(options, setting)
        ref = options.file
        self._rows: Indices | None = None
        delays = self._from_trace(Path(ref.file)) if not ref.name and _is_trace(ref.file) else self._from_array()
        ages = np.arange(len(delays))
        self._delays, self.length = np.minimum(delays, ages).astype(np.int64), len(delays)
        self.look_ahead(int(self._delays[self._delays < ages].max(initial=0)))

    def delays(self, first: int, count: int) -> Integers:
        delays = _padded(self._delays, first, count)
        # After a restart, what went back to the first start goes back to the new one.
        return np.where(delays > self.horizon, first + np.arange(count), delays)

    def rows(self, first: int, count: int) -> Indices:
        return super().rows(first, count) if self._rows is None else _padded(self._rows, first, count)

    def _from_array(self) -> Any:
        ref = self.options.file
        delays = read_vector(ref, "delay.file")
        for k in np.flatnonzero((delays < 0) | (delays % 1 != 0))[:1]:
            raise InputError(f"delay.file: {ref.file}: entry {k + 1} is {delays[k]:g}, not a whole number from 0 up.")
        if len(delays) < self.setting.needed:
            raise InputError(
                f"delay.file: {ref.file} holds {len(delays)} delays, but the run takes {self.setting.needed} "
                "iterations. Lower stop.iterations."
            )
        return delays

    def _from_trace(self, path: Path) -> Any:
        trace = hdf5.read(path)
        if not isinstance(trace, Result) or "schedule/delays" not in trace.arrays:
            raise InputError(f"delay.file: {path} holds no schedule. Record a run with record.schedule = true.")
        recorded, wanted = trace.summary, (self.setting.sampler.samples, self.setting.batch)
        if (recorded.samples, recorded.batch) != wanted:
            raise InputError(
                f"delay.file: {path} was recorded with {recorded.samples} samples and batch {recorded.batch}, "
                f"but this run has {wanted[0]} and {wanted[1]}."
            )
        self._rows = trace.arrays["schedule/rows"].astype(np.uint32)
        if self._rows.max(initial=0) >= recorded.samples or trace.arrays["schedule/delays"].min(initial=0) < 0:
            raise InputError(f"delay.file: the schedule in {path} is damaged.")
        return trace.arrays["schedule/delays"]


def _is_trace(file: str) -> bool:
    try:
        with h5py.File(file, "r") as opened:
            return "format_version" in opened.attrs
    except OSError:
        return False


def _padded(array: Any, first: int, count: int) -> Any:
    """The planner reads ahead, past the end."""
    part = np.zeros((count, *array.shape[1:]), array.dtype)
    part[: max(len(array) - first, 0)] = array[first : first + count]
    return part
