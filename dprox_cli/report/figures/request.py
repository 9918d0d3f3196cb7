"""What the user asked to see. Light, because the command line imports it."""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    curves = "curves"
    outcome = "outcome"
    heatmap = "heatmap"
    delays = "delays"
    signal = "signal"


class Window(NamedTuple):
    """The part of the curves that is drawn, in the units of their x axis."""

    first: float = -math.inf
    last: float = math.inf


class Request(NamedTuple):
    """Whatever is left out is chosen from the runs."""

    kind: Kind | None = None
    x: str | None = None
    y: str | None = None
    by: Sequence[str] = ()
    where: Sequence[str] = ()
    window: Window = Window()
