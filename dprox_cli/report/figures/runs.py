"""Traces and cells alike, as runs with parameters."""

import math
import tomllib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ...errors import InputError, suggestion
from ...spec.loading import flattened
from ...trace.result import Result, Sweep

FILE, METHOD, SEED = "file", "method", "seed"


class Run(NamedTuple):
    parameters: dict[str, Any]  # hashable values, by dotted key, FILE and METHOD
    result: Result
    is_cell: bool


def runs_of(records: dict[str, Result | Sweep]) -> list[Run]:
    if len({type(record) for record in records.values()}) > 1:
        raise InputError("single runs and sweeps cannot share a figure. Plot them separately.")
    runs = []
    for name, record in records.items():
        if isinstance(record, Result):
            runs.append(_run(name, settings_of(record), record, is_cell=False))
        else:
            runs += [_run(name, cell.parameters, cell.result, is_cell=True) for cell in record.cells]
    if not runs:
        raise InputError(f"{', '.join(records)}: no cell has finished yet, so there is nothing to plot.")
    return runs


def settings_of(result: Result) -> dict[str, Any]:
    try:
        return flattened(tomllib.loads(result.spec))
    except (ValueError, RecursionError):  # the arrays can be drawn without it
        return {}


def _run(name: str, settings: dict[str, Any], result: Result, is_cell: bool) -> Run:
    parameters = {key: _hashable(value) for key, value in settings.items()}
    return Run({METHOD: result.summary.method, FILE: name} | parameters, result, is_cell)


def _hashable(value: Any) -> Any:
    if isinstance(value, list) and len(value) == 1:  # how a resolved spec writes data.dimension = 100
        return _hashable(value[0])
    return str(value) if isinstance(value, list | dict) else value


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def keys_of(runs: Sequence[Run]) -> list[str]:
    return list({key: None for run in runs for key in run.parameters})


def values_of(runs: Sequence[Run], key: str) -> list[Any]:
    """Distinct, and in order if they are numbers. None stands for a key that a run does not set."""
    values = list({run.parameters.get(key): None for run in runs})
    return sorted(values) if all(map(is_number, values)) else values


def grouped(runs: Sequence[Run], keys: Sequence[str]) -> dict[tuple[Any, ...], list[Run]]:
    """By their values of `keys`, in the order of `values_of`."""
    groups: dict[tuple[Any, ...], list[Run]] = {}
    for run in runs:
        groups.setdefault(tuple(map(run.parameters.get, keys)), []).append(run)
    ranks = [{value: rank for rank, value in enumerate(values_of(runs, key))} for key in keys]
    return dict(sorted(groups.items(), key=lambda item: [rank[v] for rank, v in zip(ranks, item[0], strict=True)]))


def find_key(runs: Sequence[Run], name: str, option: str, others: Iterable[str] = ()) -> str:
    """The key that `name` spells in full, or by its last part. `others` are the option's other values."""
    keys = keys_of(runs)
    matches = [name] if name in keys else [key for key in keys if key.endswith(f".{name}")]
    if len(matches) > 1:
        raise InputError(f"{option} {name} could mean {' or '.join(matches)}.")
    if not matches:
        what = "swept key" if runs[0].is_cell else "key of the spec"
        raise InputError(f"{option}: '{name}' is not a quantity or a {what}. {suggestion(name, [*others, *keys])}")
    return matches[0]


def selected(runs: list[Run], conditions: Sequence[str]) -> list[Run]:
    """Conditions on different keys must all hold; those on one key are alternatives."""
    wanted: dict[str, list[str]] = {}
    for condition in conditions:
        name, equals, text = (part.strip() for part in condition.partition("="))
        if not (name and equals):
            raise InputError(f"--where takes key=value, not '{condition}'.")
        wanted.setdefault(find_key(runs, name, "--where"), []).append(text)
    for key, texts in wanted.items():
        values = values_of(runs, key)
        kept = {_closest(key, values, text) for text in texts}
        runs = [run for run in runs if run.parameters.get(key) in kept]
    return runs


def _closest(key: str, values: list[Any], text: str) -> Any:
    """A number matches to about three digits, so that one can be copied from a figure."""
    try:
        number = float(text)
        close = [value for value in values if is_number(value) and _agree(value, number)]
        close.sort(key=lambda value: abs(value - number))
    except ValueError:
        close = []
    close = close or [value for value in values if str(value) == text]
    close = close or [value for value in values if _squeezed(str(value)) == _squeezed(text)]
    if not close:
        known = ", ".join(str(value) for value in values[:30] if value is not None)
        raise InputError(f"--where: no run has {key} = {text}. Its values are: {known}.")
    return close[0]


def _agree(value: float, typed: float) -> bool:
    return value == typed or (isinstance(value, float) and math.isclose(value, typed, rel_tol=5e-3))


def _squeezed(text: str) -> str:
    return text.strip("\"'").replace(" ", "").lower()
