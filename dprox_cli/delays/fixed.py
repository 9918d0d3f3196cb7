"""Delays that involve no chance."""

from typing import Any

import numpy as np

from ..engine.jit import Integers
from .schedule import DelaySequence, Setting


class Constant(DelaySequence):
    def __init__(self, options: Any, setting: Setting) -> None:
        super().__init__(options, setting)
        self.look_ahead(getattr(options, "value", 0))

    def delays(self, first: int, count: int) -> Integers:
        return np.full(count, self.horizon)


class Adversarial(DelaySequence):
    def delays(self, first: int, count: int) -> Integers:
        delays = np.zeros(count, np.int64)
        last_of_epoch = np.arange((-first - 1) % self.setting.epoch, count, self.setting.epoch)
        delays[last_of_epoch] = first + last_of_epoch
        return delays
