"""What a run asks of its step rule."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..arrays import Arrays, Floats
from ..engine.gate import StepPolicy
from ..executors.base import Executor
from ..finish.objective import Objective
from ..meter import Meter
from .gates import Planned


class Ending(NamedTuple):
    """A policy's word on the point that it leaves."""

    is_confirmed: bool
    messages: list[str]
    gap: float = math.nan
    objective: float = math.nan  # if it is known more exactly than a plain sum would give it


class Policy(ABC):
    """A rule that is fixed in advance needs only `lengths`. The other methods are for rules that steer the run."""

    ends_by_itself = False  # and so takes an overflow or a point outside the domain for a rejected step
    observed = 0  # how many of the latest replies it wants in the executor's log
    longest_lead = math.inf  # replies of local steps, by which a real worker may get ahead of the slowest
    is_stepping = True  # whether the executor works next, or `work`
    ending: Ending | None = None
    starts = 1
    notices: tuple[str, ...] = ()  # for the user, before the run

    def __init__(self) -> None:
        self.gate: StepPolicy = Planned(np.array([np.inf]))  # has the last word on each reply, before the safeguard

    @abstractmethod
    def lengths(self, first: int, count: int) -> Floats:
        """1 / gamma for at least one and at most `count` iterations from `first`, which is counted from 0."""

    def begin(self, executor: Executor) -> None:  # noqa: B027
        """Before the first iteration, and before `restore`."""

    def review(self, iterations: int, mean_delay: float) -> None:  # noqa: B027
        """After the executor has taken that many iterations."""

    def raise_fault(self, iteration: int) -> None:  # noqa: B027
        """If its gate failed at or before that iteration, which is counted from 1."""

    def work(self, meter: Meter) -> None:
        """One step on all samples at once."""
        raise NotImplementedError

    def point(self) -> Floats | None:
        """The user's x, if it is not the executor's."""
        return None

    def noise_model(self) -> Objective | None:
        """If it has learned one: an objective whose residuals are equally spread on all rows."""
        return None

    def give_up(self) -> Ending | None:
        """The budget has ended."""
        return None

    def save(self) -> Arrays:
        return {}

    def restore(self, saved: Arrays) -> None:  # noqa: B027
        """From `save`."""
