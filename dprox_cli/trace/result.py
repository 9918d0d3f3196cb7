"""What a run or a sweep leaves behind."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Status = Literal["converged", "budget", "diverged", "interrupted", "failed", "running"]
Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Summary:
    """A run in scalars. A number that is not known is NaN."""

    status: Status
    iterations: int = 0
    skipped: int = 0
    objective: float = math.nan
    distance: float = math.nan
    delay_mean: float = math.nan
    delay_max: int = 0
    seconds: float = 0.0
    problem: str = ""
    method: str = ""
    samples: int = 0
    batch: int = 1
    budget: int = 0  # in iterations
    has_target: bool = False  # whether the run could end as converged
    threshold: float = math.nan  # the safeguard's
    truth_objective: float = math.nan
    fit: float = math.nan  # a typical residual over a typical measurement
    outlier_share: float = math.nan
    accuracy: float = math.nan  # share of the labels that a classifier gets right
    starts: int = 1
    message: str = ""  # diagnoses or an error, one on each line

    @property
    def epochs(self) -> float:
        return self.iterations * self.batch / self.samples if self.samples else 0.0


@dataclass(frozen=True)
class Result:
    """One run. `arrays` is keyed by HDF5 path, such as "solution" or "history/objective"."""

    spec: str
    summary: Summary
    arrays: Arrays = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)  # spec key to the SHA-256 of its file

    def group(self, name: str) -> Arrays:
        return subgroup(self.arrays, name)

    @property
    def history(self) -> Arrays:
        return self.group("history")

    @property
    def solution(self) -> NDArray[Any]:
        return self.arrays.get("solution", np.empty(0))


@dataclass(frozen=True)
class CellResult:
    parameters: dict[str, Any]  # dotted key to value
    key: str  # a digest of everything that the result depends on
    result: Result


@dataclass(frozen=True)
class Sweep:
    """`cells` are the finished ones among `total`; `earlier` ones belonged to other versions of the sweep."""

    spec: str
    status: Literal["finished", "interrupted", "failed", "running"]
    total: int
    cells: list[CellResult]
    earlier: list[CellResult] = field(default_factory=list)


def describe(parameters: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in parameters.items())


def subgroup(arrays: Arrays, name: str) -> Arrays:
    prefix = name + "/"
    return {path.removeprefix(prefix): array for path, array in arrays.items() if path.startswith(prefix)}


def prefixed(name: str, arrays: dict[str, Any]) -> Arrays:
    """Copies of `arrays`, in the group `name`."""
    return {f"{name}/{path}": np.array(array) for path, array in arrays.items()}
