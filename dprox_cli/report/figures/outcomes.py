"""A sweep's outcome against one of its axes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, NullLocator, PercentFormatter

from ..statistics import quartiles
from .canvas import add_legend, mark, scale_y, sheet
from .layout import Line, following, free_keys, lined_panels
from .quantities import SUCCESS, Floats, Outcome, missed_target, outcome_named
from .runs import Run, grouped, is_number, values_of
from .style import GREY
from .text import literal, value_text

STRIP = (1.06, 1.2)  # where runs without an outcome are marked, in heights of the other data
MOST_TICKS, MOST_MARKERS = 8, 40


class Points(NamedTuple):
    x: Floats
    lower: Floats
    median: Floats
    upper: Floats
    incomplete: Floats  # 1 where some run missed its target or has no outcome


def draw_outcomes(runs: Sequence[Run], x: str, y: str, by: Sequence[str]) -> Figure:
    outcome, panels, values = outcome_named(y, runs), lined_panels(runs, by, x), values_of(runs, x)
    numeric = all(map(is_number, values))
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
        strip = _fit_y(grid, np.concatenate([np.r_[p.lower, p.median, p.upper] for _, _, p, _ in drawn]), outcome)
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
        _fit_x(axes, x, values, numeric)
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
            rows.append((places[value], *quartiles(found), incomplete))
    return Points(*np.array(sorted(rows), float).reshape(-1, 5).T)


def _fit_y(grid: Sequence[Axes], values: Floats, outcome: Outcome) -> Floats:
    """Scale the shared axis, with a labelled strip on top if some values are infinite. Returns the strip's edges."""
    first, finite = grid[0], values[np.isfinite(values)]
    scale_y(first, finite, ratio=5)
    if not np.isinf(values).any():
        return np.full(2, math.inf)
    transform = first.yaxis.get_transform()
    low, high = transform.transform(np.array([finite.min(), finite.max()])) if finite.size else (0.0, 1.0)
    if low == high:
        low, high = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
    bottom, *strip, middle = transform.inverted().transform(low + (high - low) * np.r_[-0.06, STRIP, np.mean(STRIP)])
    first.set_ylim(bottom, strip[0])
    for is_minor in (True, False):
        ticks = [t for t in first.get_yticks(minor=is_minor) if bottom <= t <= strip[0] and finite.size]
        if is_minor:
            first.yaxis.set_minor_locator(FixedLocator(ticks))
        else:
            labels = first.yaxis.get_major_formatter().format_ticks(ticks) if first.get_yscale() != "linear" else None
            labels = labels or [value_text("", float(f"{tick:.12g}")) for tick in ticks]
            first.set_yticks([*ticks, middle], [*labels, outcome.infinity])
    first.set_ylim(bottom, strip[1])
    for axes in grid:
        axes.axhspan(strip[0], strip[1], color="#efefef", linewidth=0, zorder=1.6)
    return np.array(strip)


def _draw(axes: Axes, line: Line, points: Points, strip: Floats, lane: float, joined: bool) -> Artist:
    """Each line has its own lane in the strip, and beside a category, so that marks do not hide each other."""
    colour, lost = line.style.color, np.isinf(points.median)
    x = points.x if joined else points.x + 0.4 * (lane - 0.5)
    median = np.where(lost, math.nan, points.median)
    lower, upper = np.minimum([points.lower, points.upper], strip[0])
    (handle,) = axes.plot(x, median, **line.style._asdict(), markevery=math.ceil(len(x) / MOST_MARKERS) or 1)
    if joined and len(x) > 1:
        axes.fill_between(x, lower, upper, color=colour, alpha=0.15, linewidth=0)
    else:
        handle.set_linestyle("")
        axes.vlines(x, lower, upper, color=colour, alpha=0.3, linewidth=5)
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


def _fit_x(axes: Axes, key: str, values: list[Any], numeric: bool) -> None:
    if not numeric:
        every = math.ceil(len(values) / (3 * MOST_TICKS))
        labels = [value_text(key, value) for value in values[::every]]
        slanted = sum(map(len, labels)) > 36
        axes.set_xticks(
            range(0, len(values), every), labels, rotation=30 * slanted, ha="right" if slanted else "center"
        )
        axes.set_xlim(-0.5, len(values) - 0.5)
        return
    if _is_geometric(values):
        axes.set_xscale("log")
    elif len(values) > 2 and values[0] == 0 and _is_geometric(values[1:]):
        axes.set_xscale("symlog", linthresh=values[1], linscale=0.5)
    if len(values) <= MOST_TICKS and all(float(f"{value:.3g}") == value or isinstance(value, int) for value in values):
        axes.set_xticks(values, [value_text(key, value) for value in values])
        axes.xaxis.set_minor_locator(NullLocator())
    axes.update_datalim([(values[0], 0), (values[-1], 0)], updatey=False)  # every panel spans the whole axis
    axes.autoscale(axis="x")


def _is_geometric(values: list[float]) -> bool:
    """Whether the values lie more evenly on a logarithmic axis."""
    if len(values) < 3 or values[0] <= 0:
        return False
    linear, logarithmic = np.diff(np.array(values, float)), np.diff(np.log(np.array(values, float)))
    return bool(logarithmic.max() / logarithmic.sum() < linear.max() / linear.sum())
