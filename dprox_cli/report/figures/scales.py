"""Scales, limits and ticks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, NullLocator

from .quantities import Floats
from .text import value_text

STRIP = (1.06, 1.2)  # where runs without an outcome are marked, in heights of the other data
MOST_TICKS = 8
LARGEST = 1e100  # margins around larger values, and their products, would overflow


def scale_y(axes: Axes, values: Floats, ratio: float = 20) -> None:
    """Logarithmic where the values span more than `ratio`, but linear around 0 if they reach it."""
    values = values[np.isfinite(values)]
    sizes = np.abs(values[values != 0])
    if not sizes.size or sizes.max() <= ratio * sizes.min():
        return
    if values.min() > 0:
        axes.set_yscale("log")
    else:
        band = max(-values.min(), sizes.min(), 1e-20 * sizes.max())
        axes.set_yscale("symlog", linthresh=10.0 ** math.floor(math.log10(band)), linscale=1.5)
        axes.yaxis.get_major_locator().set_params(numticks=8)  # type: ignore[call-arg]


def fit_y(grid: Sequence[Axes], values: Floats, word: str) -> Floats:
    """Scale the shared axis, with a strip named `word` on top for any infinite values. Returns its edges."""
    first, finite = grid[0], values[np.isfinite(values)]
    scale_y(first, finite, ratio=5)
    transform = first.yaxis.get_transform()
    low, high = transform.transform(np.array([finite.min(), finite.max()])) if finite.size else (0.0, 1.0)
    if low == high:
        low, high = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
    bottom, *strip, middle = transform.inverted().transform(low + (high - low) * np.r_[-0.06, STRIP, np.mean(STRIP)])
    first.set_ylim(bottom, strip[0])
    if not np.isinf(values).any():
        return np.full(2, math.inf)
    for is_minor in (True, False):
        ticks = [t for t in first.get_yticks(minor=is_minor) if bottom <= t <= strip[0] and finite.size]
        if is_minor:
            first.yaxis.set_minor_locator(FixedLocator(ticks))
        else:
            labels = first.yaxis.get_major_formatter().format_ticks(ticks) if first.get_yscale() != "linear" else None
            labels = labels or [value_text("", float(f"{tick:.12g}")) for tick in ticks]
            first.set_yticks([*ticks, middle], [*labels, word])
    first.set_ylim(bottom, strip[1])
    for axes in grid:
        axes.axhspan(strip[0], strip[1], color="#efefef", linewidth=0, zorder=1.6)
    return np.array(strip)


def fit_x(axes: Axes, key: str, values: list[Any], numeric: bool) -> None:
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
