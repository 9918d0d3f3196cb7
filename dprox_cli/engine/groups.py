"""Connected groups, by union and find."""

from typing import Any

import numpy as np

from ..arrays import Flags, Integers
from .cache import call
from .jit import inlined


@inlined
def _root(parents: Integers, j: int) -> int:
    while parents[j] != j:
        parents[j] = parents[parents[j]]
        j = parents[j]
    return j


def _join(columns: Integers, starts: Integers, is_chosen: Flags, parents: Integers) -> None:
    for i in range(len(is_chosen)):
        for entry in range(starts[i] + 1, starts[i + 1] if is_chosen[i] else 0):
            one, other = _root(parents, int(columns[entry - 1])), _root(parents, int(columns[entry]))
            parents[max(one, other)] = min(one, other)
    for j in range(len(parents)):
        parents[j] = parents[parents[j]]


def groups_of(columns: Integers, starts: Integers, size: int, is_chosen: Flags) -> Integers:
    """For each of a CSR matrix's columns, the first one that the chosen rows connect it with."""
    call(_join, columns, starts, is_chosen, parents := np.arange(size))
    return parents


def linked_groups(links: Integers, size: int) -> Integers:
    """The same, where each row of `links` lists columns."""
    index: Any = np.int32 if max(links.size, size) < 2**31 else np.int64  # as SciPy's, so that this compiles once
    starts = np.arange(len(links) + 1, dtype=index) * links.shape[1]
    return groups_of(links.astype(index).ravel(), starts, size, np.ones(len(links), bool))
