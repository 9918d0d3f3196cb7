"""The success rate over two axes of a sweep."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from .canvas import sheet
from .layout import free_keys, titled_panels
from .quantities import SUCCESS, outcome_named
from .runs import Run, grouped, values_of
from .text import literal, value_text

MOST_TICKS = 10


def draw_heatmap(runs: Sequence[Run], x: str, y: str) -> Figure:
    """A square without runs stays blank."""
    success, panels = outcome_named(SUCCESS, runs), titled_panels(runs, free_keys(runs, [[x], [y]]))
    columns, rows = ({value: k for k, value in enumerate(values_of(runs, key))} for key in (x, y))
    figure, grid = sheet([panel.title for panel in panels], literal(x), literal(y))
    for axes, panel in zip(grid, panels, strict=True):
        rates = np.full((len(rows), len(columns)), math.nan)
        for (row, column), group in grouped(panel.runs, [y, x]).items():
            rates[rows[row], columns[column]] = sum(success.of(run.result) for run in group) / len(group)
        image = axes.imshow(rates, cmap="cividis", vmin=0, vmax=1, origin="lower", aspect="auto", interpolation="none")
        for axis, key, places in ((axes.xaxis, x, columns), (axes.yaxis, y, rows)):
            shown = list(places)[:: math.ceil(len(places) / MOST_TICKS)]
            axis.set_ticks([places[value] for value in shown], [value_text(key, value) for value in shown])
        if sum(len(label.get_text()) + 1 for label in axes.get_xticklabels()) > 36:
            axes.tick_params(axis="x", labelrotation=90)
    figure.colorbar(image, ax=grid, label=success.label, format=PercentFormatter(1), aspect=30)
    return figure
