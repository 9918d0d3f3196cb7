from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from .options import CellNumber, Json, TraceArgument, examples

if TYPE_CHECKING:
    from ..trace.result import Result, Sweep

EXAMPLES = examples(
    "dprox show run.h5", "dprox show run.h5 --csv > history.csv", "dprox show run.h5 --spec | dprox run -"
)


def command(
    file: TraceArgument,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a run's history, or a sweep's cells, as CSV.")] = False,
    as_spec: Annotated[bool, typer.Option("--spec", help="Print the resolved spec, which reruns it.")] = False,
    cell: CellNumber = None,
) -> None:
    """Summarize a trace or a sweep, even one that is still running."""
    import sys

    from ..report.formats import write_csv
    from ..trace.hdf5 import read_cell

    if as_json + as_csv + as_spec > 1:
        raise InputError("choose one of --json, --csv and --spec.")
    record = read_cell(file, cell)
    if as_spec:
        print(record.spec, end="")
    elif as_csv:
        write_csv(record, sys.stdout)
    else:
        present(record, file, as_json)


def present(record: "Result | Sweep", path: Path, as_json: bool) -> None:
    from ..report import formats, tables
    from ..trace.result import Result

    if as_json:
        for line in formats.json_lines(record, str(path)):
            print(line)
    elif isinstance(record, Result):
        tables.print_run(record, str(path))
    else:
        tables.print_sweep(record, str(path))


def conclude(record: "Result | Sweep", status: str, path: Path, as_json: bool) -> None:
    """Print what a command has computed, and exit accordingly even if nobody is reading."""
    from contextlib import suppress

    with suppress(BrokenPipeError):
        present(record, path, as_json)
    raise typer.Exit({"diverged": 1, "failed": 1, "interrupted": 130}.get(status, 0))
