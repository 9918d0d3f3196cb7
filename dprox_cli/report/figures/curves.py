"""Convergence curves: a measure against a clock."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ...errors import InputError
from ...trace.result import Result
from ..statistics import quartiles
from .canvas import add_legend, mark, sheet
from .layout import Line, lined_panels
from .quantities import CLOCKS, MEASURES, Column, Floats, broke_down, missed_target, require
from .request import Window
from .runs import Run
from .scales import LARGEST, scale_y
from .style import GREY

MOST_POINTS, GRID_POINTS = 4000, 401
HEADROOM = 1e3  # a diverging curve is followed to this multiple of its start


class Curve(NamedTuple):
    x: Floats
    y: Floats
    band: Floats | None = None  # the lower and the upper quartiles
    goes_on: bool = False  # beyond the window


def draw_curves(runs: Sequence[Run], x: str, y: str, by: Sequence[str], window: Window) -> Figure:
    clock, measure = CLOCKS[x], MEASURES[y]
    require(runs, clock, f"--x {x}")
    require(runs, measure, f"--y {y}")
    panels = lined_panels(runs, by)
    figure, grid = sheet([panel.title for panel in panels], clock.label, measure.label)
    drawn = [
        (axes, line, _curve([run.result for run in line.runs], clock, measure, window))
        for axes, panel in zip(grid, panels, strict=True)
        for line in panel.lines
    ]
    if window != Window() and not any(curve.x.size for *_, curve in drawn):
        raise InputError(f"no run has a history row between --from and --to, which are values of --x {x}.")
    ceiling = _ceiling([(line, curve) for _, line, curve in drawn])
    scale_y(grid[0], np.concatenate([np.minimum(curve.y, ceiling) for *_, curve in drawn]))
    handles: dict[str, Artist] = {}
    notes: dict[str, Artist] = {}
    for axes, line, curve in drawn:
        handle = _draw(axes, line, curve, ceiling, notes)
        handles.setdefault(line.label + ("" if curve.x.size else f" ({_why_empty(line)})"), handle)
    for axes in grid:
        axes.grid(True)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    add_legend(figure, handles, notes)
    return figure


def _why_empty(line: Line) -> str:
    return "failed" if line.runs[0].result.summary.status == "failed" else "no values"


def _points(result: Result, clock: Column, measure: Column) -> Curve:
    x, y = clock.of(result), measure.of(result)
    if len(x) != len(y):
        return Curve(x[:0], y[:0])
    if broke_down(result):
        return Curve(x, np.where(np.isfinite(y), y, math.inf))
    return Curve(x[np.isfinite(y)], y[np.isfinite(y)])


def _curve(results: Sequence[Result], clock: Column, measure: Column, window: Window) -> Curve:
    """Over several runs, one that has stopped keeps its last value. The curve ends when most have stopped."""
    own = [(points, result) for result in results if (points := _points(result, clock, measure)).x.size]
    if not own:
        return Curve(np.empty(0), np.empty(0))
    middle = sorted((points for points, _ in own), key=lambda points: points.x[-1])[len(own) // 2]
    inside, goes_on = (window.first <= middle.x) & (middle.x <= window.last), middle.x[-1] > window.last
    if len(own) == 1 or not inside.any():
        return Curve(*_thinned(middle.x[inside], middle.y[inside]), None, goes_on)
    grid = middle.x[inside][np.unique(np.linspace(0, inside.sum() - 1, GRID_POINTS).round().astype(int))]
    table = np.array([np.interp(grid, p.x, p.y, right=math.inf if broke_down(r) else None) for p, r in own])
    table[np.isnan(table)] = math.inf
    lower, median, upper = np.array([quartiles(column) for column in np.sort(table.T).tolist()]).T
    return Curve(grid, median, np.array([lower, upper]), goes_on)


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The ends, and the extremes of each stretch, so that no spike is lost."""
    if (count := len(x)) <= MOST_POINTS:
        return x, y
    width = math.ceil(2 * count / MOST_POINTS)
    stretches = np.pad(y, (0, -count % width), mode="edge").reshape(-1, width)
    starts = np.arange(0, count, width)
    kept = np.unique(np.r_[0, starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1), count - 1])
    return x[kept], y[kept]


def _ceiling(curves: Sequence[tuple[Line, Curve]]) -> float:
    """Where diverging curves are cut, so that they do not flatten the others."""
    tops = []
    for line, curve in curves:
        if (finite := curve.y[np.isfinite(curve.y)]).size:
            diverges = any(broke_down(run.result) for run in line.runs)
            tops.append(HEADROOM * abs(float(finite[0])) if diverges else finite.max())
            if curve.band is not None and not diverges:
                tops.append(curve.band.max())
    return min(max(tops, default=1.0), LARGEST)


def _draw(axes: Axes, line: Line, curve: Curve, ceiling: float, notes: dict[str, Artist]) -> Artist:
    colour, y = line.style.color, np.minimum(curve.y, ceiling)
    marker = "." if len(y) == 1 else ""
    (handle,) = axes.plot(curve.x, y, color=colour, linestyle=line.style.linestyle, marker=marker, linewidth=1.1)
    if curve.band is not None:
        lower, upper = np.minimum(curve.band, ceiling)
        axes.fill_between(curve.x, lower, upper, color=colour, alpha=0.18, linewidth=0)
        notes["quartiles around the median"] = Patch(color=GREY, alpha=0.25, linewidth=0)
    if curve.goes_on or not y.size:
        return handle
    results = [run.result for run in line.runs]
    some = "some runs " if curve.band is not None else ""
    if any(map(broke_down, results)):
        axes.plot(curve.x[-1:], y[-1:], "x", color=colour, markersize=7, markeredgewidth=1.6, zorder=3)
        notes[f"{some}diverged" + " or failed" * bool(some)] = mark("x")
    elif any(map(missed_target, results)):
        axes.plot(curve.x[-1:], y[-1:], "o", color=colour, markerfacecolor="white", markersize=6, zorder=3)
        notes[f"{some}did not converge"] = mark("o", markerfacecolor="white")
    return handle
