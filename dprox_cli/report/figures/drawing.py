"""From files and a request to a figure's bytes: the choice of picture, and its rendering."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from ...errors import InputError, suggestion
from ...trace.result import CellResult, Result, Sweep
from ..statistics import default_outcome
from .curves import draw_curves
from .delays import draw_delays
from .heatmap import draw_heatmap
from .layout import swept_axes
from .outcomes import draw_outcomes
from .quantities import CLOCKS, MEASURES, OUTCOMES
from .request import Kind, Request, Window
from .runs import FILE, METHOD, Run, find_key, runs_of, selected
from .signals import draw_signal
from .style import SETTINGS

# By suffix, with the metadata that would otherwise differ between two drawings of one figure.
FORMATS: dict[str, dict[str, Any]] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}


def draw(records: dict[str, Result | Sweep], request: Request) -> Figure:
    runs = selected(runs_of(records), request.where)
    x, y = request.x, request.y
    by = [find_key(runs, name, "--by") for name in request.by]
    if x and x not in CLOCKS:
        x = find_key(runs, x, "--x", CLOCKS)
    if y and y not in OUTCOMES:
        y = find_key(runs, y, "--y", OUTCOMES)
    kind = request.kind or _natural_kind(runs, x, y, by)
    if by and kind not in (Kind.curves, Kind.outcome):
        raise InputError(f"--by does not apply to --kind {kind}, which has no lines.")
    if (x or y) and kind in (Kind.delays, Kind.signal):
        raise InputError(f"--x and --y do not apply to --kind {kind}.")
    if request.window != Window() and kind != Kind.curves:
        raise InputError("--from and --to apply only to curves. Choose among a sweep's values with --where.")
    with _our_style():
        match kind:
            case Kind.curves:
                return _curves(runs, x, y, by, request.window)
            case Kind.outcome:
                return _outcomes(runs, x, y, by)
            case Kind.heatmap:
                return _heatmap(runs, x, y)
            case Kind.delays:
                return draw_delays(runs)
            case Kind.signal:
                return draw_signal(runs)


def render(figure: Figure, suffix: str, dpi: int) -> bytes:
    buffer = io.BytesIO()
    with _our_style():
        figure.savefig(buffer, format=suffix[1:], dpi=dpi, metadata=FORMATS[suffix])
    return buffer.getvalue()


@contextmanager
def _our_style() -> Iterator[None]:
    """A user's matplotlibrc is set aside: with text.usetex, it would hand file names to TeX."""
    with matplotlib.style.context(["default", SETTINGS]), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def _natural_kind(runs: Sequence[Run], x: str | None, y: str | None, by: Sequence[str]) -> Kind:
    if x in CLOCKS:
        return Kind.curves
    if y and y not in OUTCOMES:
        return Kind.heatmap
    if x or (y and y not in MEASURES) or (runs[0].is_cell and set(swept_axes(runs, [[METHOD, *by]])) - {FILE}):
        return Kind.outcome
    return Kind.curves


def _curves(runs: Sequence[Run], x: str | None, y: str | None, by: Sequence[str], window: Window) -> Figure:
    for option, name, choices in (("--x", x, CLOCKS), ("--y", y, MEASURES)):
        if name and name not in choices:
            raise InputError(f"{option} {name} does not apply to convergence curves. {suggestion('', choices)}")
    return draw_curves(runs, x or "epoch", y or "objective", by or ([] if runs[0].is_cell else [FILE]), window)


def _outcomes(runs: Sequence[Run], x: str | None, y: str | None, by: Sequence[str]) -> Figure:
    if x in CLOCKS:
        raise InputError(f"--x {x} gives curves. For --kind outcome, name a swept key.")
    if y and y not in OUTCOMES:
        raise InputError(f"--y {y} is not an outcome. {suggestion('', OUTCOMES)}")
    x = x or ([*swept_axes(runs, [[METHOD, *by]]), METHOD][0] if runs[0].is_cell else FILE)
    return draw_outcomes(runs, x, y or default_outcome([CellResult({}, "", run.result) for run in runs]), by)


def _heatmap(runs: Sequence[Run], x: str | None, y: str | None) -> Figure:
    if x in CLOCKS or y in OUTCOMES:
        raise InputError("a heat map shows the success rate, and its --x and --y are swept keys.")

    def beside(other: str | None) -> str | None:
        return next(iter(swept_axes(runs, [[METHOD], [other] if other else []])), None)

    x = x or beside(y)
    y = y or beside(x)
    if not (x and y) or x == y:
        raise InputError("a heat map needs two swept keys that vary apart from each other.")
    return draw_heatmap(runs, x, y)
