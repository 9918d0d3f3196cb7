"""A sweep's outcome against one of its axes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import ScaledTranslation

from ..statistics import quartiles
from .canvas import add_legend, mark, sheet
from .layout import Line, following, free_keys, lined_panels
from .quantities import SUCCESS, Floats, Outcome, missed_target, outcome_named
from .runs import Run, grouped, is_number, values_of
from .scales import LARGEST, fit_x, fit_y
from .style import GREY
from .text import literal

MOST_MARKERS = 40


class Points(NamedTuple):
    x: Floats
    lower: Floats
    median: Floats
    upper: Floats
    incomplete: Floats  # 1 where some run missed its target or has no outcome


def draw_outcomes(runs: Sequence[Run], x: str, y: str, by: Sequence[str]) -> Figure:
    outcome, panels, values = outcome_named(y, runs), lined_panels(runs, by, x), values_of(runs, x)
    numeric = all(is_number(value) and abs(value) <= LARGEST for value in values)
    places = {value: value if numeric else k for k, value in enumerate(values)}
    figure, grid = sheet([panel.title for panel in panels], _x_label(runs, x), outcome.label)
    drawn = [
        (axes, line, _points(line.runs, x, places, outcome, y == SUCCESS), (k + 0.5) / len(panel.lines))
        for axes, panel in zip(grid, panels, strict=True)
        for k, line in enumerate(panel.lines)
    ]
    if y == SUCCESS:
        grid[0].set_ylim(-0.04, 1.04)
        grid[0].yaxis.set_major_formatter(PercentFormatter(1))
        strip = np.full(2, math.inf)
    else:
        shown = [np.r_[p.median, p.lower[p.median < math.inf], p.upper[p.median < math.inf]] for _, _, p, _ in drawn]
        strip = fit_y(grid, np.concatenate(shown), outcome.infinity)
    handles: dict[str, Artist] = {}
    notes: dict[str, Artist] = {}
    for axes, line, points, lane in drawn:
        handles.setdefault(line.label, _draw(axes, line, points, strip, lane, joined=numeric))
        if (points.lower < points.upper).any():
            notes["quartiles around the median"] = Patch(color=GREY, alpha=0.25, linewidth=0)
        if points.incomplete[np.isfinite(points.median)].any():
            notes["some runs fell short"] = mark("o", markerfacecolor="white")
        if np.isinf(points.median).any():
            notes["at least half fell short"] = mark("x")
    for axes in grid:
        fit_x(axes, x, values, numeric)
        axes.grid(True)
    add_legend(figure, handles, dict(sorted(notes.items(), reverse=True)))
    return figure


def _x_label(runs: Sequence[Run], x: str) -> str:
    others = [key for key in following(runs, [x], free_keys(runs, [])) if key != x]
    return literal(x) + (f" (with {literal(', '.join(others))})" if others and runs[0].is_cell else "")


def _points(runs: Sequence[Run], x: str, places: dict[Any, float], outcome: Outcome, is_rate: bool) -> Points:
    rows = []
    for (value,), group in grouped(runs, [x]).items():
        if not (found := [v for run in group if not math.isnan(v := outcome.of(run.result))]):
            continue
        if is_rate:
            rows.append((places[value], *[sum(found) / len(found)] * 3, False))
        else:
            incomplete = math.inf in found or any(missed_target(run.result) for run in group)
            rows.append((places[value], *quartiles(v if abs(v) <= LARGEST else math.inf for v in found), incomplete))
    return Points(*np.array(sorted(rows), float).reshape(-1, 5).T)


def _draw(axes: Axes, line: Line, points: Points, strip: Floats, lane: float, joined: bool) -> Artist:
    """Each line has its own lane in the strip, and beside a category, so that marks do not hide each other."""
    colour, lost = line.style.color, np.isinf(points.median)
    x = points.x if joined else points.x + 0.4 * (lane - 0.5)
    median = np.where(lost, math.nan, points.median)
    lower, upper = np.where(lost, math.nan, np.minimum([points.lower, points.upper], strip[0]))
    (handle,) = axes.plot(x, median, **line.style._asdict(), markevery=math.ceil(len(x) / MOST_MARKERS) or 1)
    if joined and (~lost).sum() > 1 and not _is_wide(axes, lower[~lost], upper[~lost]):
        axes.fill_between(x, lower, upper, color=colour, alpha=0.15, linewidth=0)
    else:
        aside = ScaledTranslation(0.15 * (lane - 0.5) * joined, 0, axes.figure.dpi_scale_trans)
        axes.vlines(x, lower, upper, color=colour, alpha=0.25, linewidth=2.5).set_transform(axes.transData + aside)
    if not joined:
        handle.set_linestyle("")
    if (hollow := points.incomplete.astype(bool) & ~lost).any():
        axes.plot(x[hollow], median[hollow], line.style.marker, color=colour, markerfacecolor="white", markersize=5.5)
    if lost.any():
        transform = axes.yaxis.get_transform()
        height = np.interp([0.1 + 0.8 * lane], [0, 1], transform.transform(strip))
        level = np.full(len(x), transform.inverted().transform(height)[0])
        if joined:
            axes.plot(x, np.where(lost, level, median), color=colour, linewidth=0.6, alpha=0.5, zorder=1.9)
        axes.plot(x[lost], level[lost], "x", color=colour, markeredgewidth=1.3)
    return handle


def _is_wide(axes: Axes, lower: Floats, upper: Floats) -> bool:
    """Whether a band would flood the panel, so that bars show the quartiles better."""
    scale = axes.yaxis.get_transform().transform
    return bool(np.mean(scale(upper) - scale(lower)) > np.ptp(scale(np.array(axes.get_ylim()))) / 3)
