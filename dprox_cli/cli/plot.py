import math
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from ..report.figures.request import Kind, Request, Window
from .options import CellNumber, Force, examples, output_option

EXAMPLES = examples(
    "dprox plot a.h5 b.h5 --x seconds --y distance -o race.pdf",
    "dprox plot run.h5 --kind signal",
    "dprox plot sweep.h5 --x epoch --by step.alpha --where delay.kind=poisson",
    "dprox plot sweep.h5 --x step.alpha --y delay.mean",
)
_KIND = "The picture. By default, curves for traces and the outcome for a sweep."
_X = "iteration, epoch, seconds or virtual-time, for curves; or a swept key."
_Y = (
    "objective, gap, distance or stationarity. Against a swept key, also iterations, epochs, seconds, "
    "virtual-time, success or mean-square-stationarity; or a second key, for a heat map of success."
)
_BY = "Draw a line, not a panel, for each value of this key. Repeatable."
_WHERE = "Keep only the runs with this value. Repeatable."


def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Traces or sweep files.", show_default=False)],
    output: Annotated[
        Path | None, output_option("A .png, .svg or .pdf file; by default the first free STEM.png.")
    ] = None,
    kind: Annotated[Kind | None, typer.Option("--kind", help=_KIND)] = None,
    x: Annotated[str | None, typer.Option("--x", metavar="NAME", help=_X)] = None,
    y: Annotated[str | None, typer.Option("--y", metavar="NAME", help=_Y)] = None,
    by: Annotated[list[str] | None, typer.Option("--by", metavar="KEY", help=_BY)] = None,
    where: Annotated[list[str] | None, typer.Option("--where", metavar="KEY=VALUE", help=_WHERE)] = None,
    first: Annotated[
        float, typer.Option("--from", metavar="X", help="Begin the curves here.", show_default=False)
    ] = -math.inf,
    last: Annotated[
        float, typer.Option("--to", metavar="X", help="End the curves here.", show_default=False)
    ] = math.inf,
    dpi: Annotated[int, typer.Option("--dpi", metavar="N", min=30, max=600, help="Pixels in an inch.")] = 150,
    cell: CellNumber = None,
    force: Force = False,
) -> None:
    """Draw a figure from traces or sweeps, even ones that are still running."""
    from ..report.console import tell
    from ..report.figures.drawing import FORMATS, draw, render
    from ..trace.destination import claimed, first_free
    from ..trace.hdf5 import read_cell
    from ..trace.result import Sweep

    suffix = output.suffix.lower() if output else ".png"
    if suffix not in FORMATS:
        raise InputError(f"{output}: a figure's name must end in one of {', '.join(FORMATS)}.")
    request = Request(kind, x, y, by or (), where or (), Window(first, last))
    records = {str(file): read_cell(file, cell) for file in files}
    with claimed(output, replace=force, inputs=files) if output else first_free(files[0].stem, suffix) as destination:
        destination.write(render(draw(records, request), suffix, dpi))
    for name, record in records.items():
        if isinstance(record, Sweep) and len(record.cells) < record.total:
            tell(f"{name} holds only {len(record.cells):,} of its {record.total:,} cells.")
    print(destination.path)
