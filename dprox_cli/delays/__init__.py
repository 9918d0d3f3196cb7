"""Simulated delays and the order of samples."""

from collections.abc import Callable
from typing import Any

from .fixed import Adversarial, Constant
from .random import Geometric, Poisson
from .replay import Replay
from .schedule import Schedule, Setting
from .workers import cluster

SCHEDULES: dict[str, Callable[[Any, Setting], Schedule]] = {
    "none": Constant,
    "constant": Constant,
    "geometric": Geometric,
    "poisson": Poisson,
    "adversarial": Adversarial,
    "replay": Replay,
    "workers": cluster,
}
