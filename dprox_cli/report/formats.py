"""Results for other programs: JSON, CSV, and the solution as a file."""

import csv
import io
import json
import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ..errors import InputError
from ..limits import require_memory
from ..trace.result import Result, Summary, Sweep


def json_lines(record: Result | Sweep, path: str) -> Iterable[str]:
    if isinstance(record, Result):
        named = {"coefficients": _named(record)} if "names" in record.arrays else {}
        return [json_line(_fields(record.summary) | {"trace": path} | named)]
    return (
        json_line(_fields(cell.result.summary) | {"trace": path, "parameters": cell.parameters})
        for cell in record.cells
    )


def json_line(value: Any) -> str:
    return json.dumps(_finite(value), allow_nan=False)


def _fields(summary: Summary) -> dict[str, Any]:
    return vars(summary) | {"epochs": summary.epochs}


def _named(result: Result) -> dict[str, Any]:
    values = result.solution.tolist()
    return dict(zip(result.arrays["names"].tolist(), values, strict=False))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _finite(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_finite(inner) for inner in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_csv(record: Result | Sweep, stream: TextIO) -> None:
    """A run's history, or a sweep's cells."""
    if isinstance(record, Result):
        history = record.history
        names = sorted(history, key=lambda name: ("iteration", "objective", "seconds", name).index(name))
        _write_rows(stream, [names])
        for first in range(0, len(history["iteration"]), 2**16):
            columns = (history[name][first : first + 2**16].tolist() for name in names)
            csv.writer(stream, lineterminator="\n").writerows(zip(*columns, strict=True))
        return
    names = list({name: None for cell in record.cells for name in cell.parameters})
    _write_rows(stream, [[*names, *_fields(Summary("running"))]])
    _write_rows(
        stream,
        ([*map(cell.parameters.get, names), *_fields(cell.result.summary).values()] for cell in record.cells),
    )


def _write_rows(stream: TextIO, rows: Iterable[Iterable[Any]]) -> None:
    csv.writer(stream, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        # A spreadsheet would run such text as a formula.
        return "'" + value if value.lstrip().startswith(("=", "+", "-", "@")) else value
    if isinstance(value, list | dict | bool):
        return json_line(value)
    return "" if isinstance(value, float) and math.isnan(value) else value


def multiplied(result: Result) -> Result:
    """With the product of its factors for a solution."""
    if "blocks" not in result.arrays and result.summary.problem != "phase-retrieval":
        raise InputError(f"--product does not apply: a {result.summary.problem} problem has no factors.")
    factors = result.solution.reshape(len(result.solution), -1)
    left, right = np.split(factors, result.arrays["blocks"][:1]) if "blocks" in result.arrays else (factors, factors)
    require_memory(3 * factors.itemsize * len(left) * len(right), "the product")
    return replace(result, arrays={"solution": left @ right.conj().T})


def solution_file(result: Result, path: Path) -> bytes:
    solution, names, buffer = result.solution, result.arrays.get("names"), io.BytesIO()
    match path.suffix.lower():
        case ".npy":
            np.save(buffer, solution)
        case ".mat":
            from scipy.io import savemat

            savemat(
                buffer,
                {"x": solution} | ({} if names is None else {"names": names.astype(object)}),
                oned_as="column",
            )
        case ".csv":
            columns = np.ascontiguousarray(solution).reshape(len(solution), -1)
            rows = columns.view(float).tolist()
            header = ["real", "imaginary"] * columns.shape[1] if np.iscomplexobj(solution) else []
            if names is not None:
                header = ["name", *(header or ["coefficient"] * columns.shape[1])]
                rows = [[name, *row] for name, row in zip(names.tolist(), rows, strict=True)]
            text = io.StringIO()
            _write_rows(text, [header, *rows] if header else rows)
            return text.getvalue().encode()
        case _:
            raise InputError(f"{path}: the name must end in .npy, .csv or .mat.")
    return buffer.getvalue()
