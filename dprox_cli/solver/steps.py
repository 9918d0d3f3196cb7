"""Step rules that are fixed in advance."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.jit import Floats
from .budget import Budget


def step_lengths(options: Any, budget: Budget, eta: float) -> Callable[[int, int], Floats]:
    """A function from (first, count) to 1 / gamma at those iterations, counted from 0."""
    match options.rule:
        case "paper":
            gamma = math.sqrt(budget.iterations / eta) / options.alpha + options.offset
        case "geometric":
            period = options.period or budget.epoch

            def lengths(first: int, count: int) -> Floats:
                periods = np.arange(first // period, (first + count - 1) // period + 1)
                ends = np.clip((periods + 1) * period - first, 0, count)
                return np.repeat(options.decay**periods / options.gamma, np.diff(ends, prepend=0))

            return lengths
        case "inverse-sqrt":
            return lambda first, count: (
                1 / (options.gamma * np.sqrt(np.arange(first + 1, first + 1 + count, dtype=float)))
            )
        case _:
            gamma = options.gamma
    return lambda _, count: np.full(count, 1 / gamma)
