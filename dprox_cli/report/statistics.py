"""A sweep's cells, summed up over seeds."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..trace.result import CellResult, Summary


class Quartiles(NamedTuple):
    lower: float
    median: float
    upper: float


class Setting(NamedTuple):
    """The cells that differ only in their seed."""

    parameters: dict[str, Any]
    summaries: list[Summary]

    @property
    def success_rate(self) -> float:
        return sum(summary.status == "converged" for summary in self.summaries) / len(self.summaries)

    def quartiles(self, outcome: str) -> Quartiles:
        return quartiles(outcome_of(summary, outcome) for summary in self.summaries)


def default_outcome(cells: Sequence[CellResult]) -> str:
    """Iterations to the target if there is one, otherwise the last objective."""
    return "iterations" if any(cell.result.summary.has_target for cell in cells) else "objective"


def outcome_of(summary: Summary, outcome: str) -> float:
    """Infinite for a run that diverged or failed, and for the iterations to a target that was never reached."""
    if summary.status in ("diverged", "failed") or (outcome == "iterations" and summary.status != "converged"):
        return math.inf
    return getattr(summary, outcome)


def quartiles(values: Iterable[float]) -> Quartiles:
    """Interpolated like NumPy's, which would turn infinite values into NaN."""
    ordered = sorted(values)

    def at(share: float) -> float:
        position = share * (len(ordered) - 1)
        below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
        return below if below == above else below + (above - below) * (position % 1)

    return Quartiles(at(0.25), at(0.5), at(0.75))


def over_seeds(cells: Sequence[CellResult]) -> list[Setting]:
    settings: dict[str, Setting] = {}
    for cell in cells:
        parameters = {name: value for name, value in cell.parameters.items() if name != "seed"}
        settings.setdefault(repr(parameters), Setting(parameters, [])).summaries.append(cell.result.summary)
    return list(settings.values())


def best_by_method(settings: Sequence[Setting], outcome: str) -> dict[str, Setting]:
    """The lowest median; among equals, the highest success rate and then the lowest objective."""
    ranked = sorted(
        settings,
        key=lambda s: (s.quartiles(outcome).median, -s.success_rate, s.quartiles("objective").median),
    )
    return dict(sorted({setting.summaries[0].method: setting for setting in reversed(ranked)}.items()))
