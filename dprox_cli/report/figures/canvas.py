"""The sheet that every figure is drawn on: panels, scales and the legend."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .style import GREY
from .text import wrapped

WIDTH, HEIGHT = 3.5, 2.7  # of a panel, in inches
MOST_LABELS = 60
LETTER, LEGEND_ROW = 0.064, 0.18  # in inches


def sheet(titles: Sequence[str], x: str = "", y: str = "", *, share: bool = True) -> tuple[Figure, list[Axes]]:
    """A grid of titled panels, with the axis labels along its edges."""
    count = len(titles)
    columns = count if count <= 3 else 2 if count == 4 else 3 if count in (5, 6, 9) else 4
    rows = math.ceil(count / columns)
    size = (6.0, 3.9) if count == 1 else (WIDTH * columns + 0.4, HEIGHT * rows + 0.4)
    figure = Figure(figsize=size, layout="constrained")
    grid = list(figure.subplots(rows, columns, sharey=share, squeeze=False).flat)
    for spare in grid[count:]:
        spare.remove()
    for k, (axes, title) in enumerate(zip(grid, titles, strict=False)):
        axes.set_title(wrapped(title, 75 if count == 1 else 46))
        axes.set_xlabel(x if k + columns >= count else "")
        axes.set_ylabel("" if k % columns else y)
    return figure, grid[:count]


def mark(marker: str, **properties: Any) -> Line2D:
    """A legend's sample of a marker that has one meaning in every colour."""
    return Line2D([], [], linestyle="", marker=marker, color=GREY, **properties)


def add_legend(figure: Figure, lines: dict[str, Artist], notes: dict[str, Artist]) -> None:
    """Below the panels, where it hides nothing. The figure grows to hold it."""
    if len(lines) > MOST_LABELS:  # an even sample still explains the shades
        every = math.ceil(len(lines) / MOST_LABELS)
        notes = {f"(one line in {every} is listed)": mark("")} | notes
        lines = dict(list(lines.items())[::every])
    if not (entries := lines | notes):
        return
    width, height = figure.get_size_inches()
    entry = 0.7 + LETTER * max(map(len, entries))
    width = max(width, entry * math.ceil(len(entries) / 22))
    rows = math.ceil(len(entries) / max(int(width / entry), 1))
    figure.set_size_inches(width, height + LEGEND_ROW * rows)
    # The labels are set afterwards, since older Matplotlib drops those that begin with "_".
    legend = figure.legend(
        list(entries.values()), ["-"] * len(entries), loc="outside lower center", ncols=math.ceil(len(entries) / rows)
    )
    for text, label in zip(legend.get_texts(), entries, strict=True):
        text.set_text(label)
