"""Which runs share a line, and which lines a panel. Only repeats of one setting are ever summed up together."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...errors import InputError
from .runs import FILE, METHOD, SEED, Run, grouped, is_number, keys_of, values_of
from .style import Style, styles
from .text import caption

MOST_PANELS, MOST_LINES = 16, 2000


class Line(NamedTuple):
    label: str
    style: Style
    runs: list[Run]


class Panel(NamedTuple):
    title: str
    runs: list[Run]
    lines: list[Line]


def free_keys(runs: Sequence[Run], taken: Sequence[Sequence[str]]) -> list[str]:
    """The keys that vary, other than between repeats, and that follow none of the sets of keys in `taken`."""
    repeats = (SEED,) if runs[0].is_cell else (SEED, FILE)
    keys = [key for key in keys_of(runs) if key not in repeats]
    for leaders in [(), *taken]:
        followers = following(runs, leaders, keys)
        keys = [key for key in keys if key not in followers]
    return keys


def following(runs: Sequence[Run], leaders: Sequence[str], keys: Sequence[str]) -> list[str]:
    """Those of `keys` that are fixed once the leaders are, as the keys of one case are."""
    groups = grouped(runs, leaders).values()
    return [
        key
        for key in keys
        if all(run.parameters.get(key) == group[0].parameters.get(key) for group in groups for run in group)
    ]


def swept_axes(runs: Sequence[Run], taken: Sequence[Sequence[str]]) -> list[str]:
    """Candidates for a figure's axis, the best first: numbers before words, then the longest."""

    def merit(key: str) -> tuple[bool, int]:
        values = values_of(runs, key)
        return all(map(is_number, values)), len(values)

    return sorted(free_keys(runs, taken), key=merit, reverse=True)


def titled_panels(runs: Sequence[Run], keys: Sequence[str]) -> list[Panel]:
    groups = grouped(runs, keys)
    if len(groups) > MOST_PANELS:
        raise InputError(
            f"this would take {len(groups):,} panels, over {', '.join(keys)}; the limit is {MOST_PANELS}. "
            "Choose some with --where."
        )
    return [Panel(caption(group[0].parameters, keys), group, []) for group in groups.values()]


def lined_panels(runs: Sequence[Run], by: Sequence[str], x: str | None = None) -> list[Panel]:
    """A line for each method and each setting of `by`. Axes too long for panels become lines as well."""
    line_keys = list(dict.fromkeys([METHOD, *by]))
    across = [[x]] if x else []
    while len(grouped(runs, panel_keys := free_keys(runs, [line_keys, *across]))) > MOST_PANELS:
        line_keys.append(max(panel_keys, key=lambda key: len(values_of(runs, key))))
    if (count := len(grouped(runs, line_keys + panel_keys))) > MOST_LINES:
        raise InputError(f"this would take {count:,} lines; the limit is {MOST_LINES:,}. Choose some with --where.")
    labels = _labels(runs, line_keys)
    looks = styles(list(labels))
    panels = titled_panels(runs, panel_keys)
    for panel in panels:
        panel.lines.extend(Line(labels[key], looks[key], own) for key, own in grouped(panel.runs, line_keys).items())
    return panels


def _labels(runs: Sequence[Run], keys: list[str]) -> dict[tuple[Any, ...], str]:
    """A label names the keys that vary with its line too, unless a file's name already stands for them."""
    shown = [key for key in keys if key == METHOD or len(values_of(runs, key)) > 1]
    if FILE not in keys:
        shown += [key for key in following(runs, keys, free_keys(runs, [])) if key not in keys]
    return {key: caption(group[0].parameters, shown) for key, group in grouped(runs, keys).items()}
