"""A solution and its truth, in parts that can be compared entry by entry."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...trace.result import Result
from .runs import settings_of

MOST_COLUMNS, MOST_PIXELS = 4, 200


class Part(NamedTuple):
    name: str
    recovered: NDArray[Any]  # real: a vector, or an image
    truth: NDArray[Any] | None


def parts_of(result: Result) -> list[Part]:
    """The solution is moved along the problem's symmetry to where it is nearest the truth."""
    solution, truth, problem = result.solution, result.arrays.get("truth"), result.summary.problem
    if (blocks := result.arrays.get("blocks")) is not None:
        split = int(blocks[0])
        if solution.ndim == 2:
            name = "L R'" if max(blocks) <= MOST_PIXELS else "corner of L R'"
            return [Part(name, _product(solution, split), None if truth is None else _product(truth, split))]
        return _factors(solution, truth, split)
    has_sign = problem == "custom" and settings_of(result).get("problem.symmetry") == "sign"
    if truth is not None and (problem == "phase-retrieval" or has_sign):
        solution = _rotated(solution, truth)
    views: list[tuple[str, Any]] = [("", np.real)]
    if np.iscomplexobj(solution):
        views = [("real part", np.real), ("imaginary part", np.imag)]
    shape = tuple(result.arrays.get("image_shape", (-1,)))
    columns: list[tuple[str, Any]] = [("", ...)]
    if solution.ndim == 2:
        rank = solution.shape[1]
        columns = [(f"column {k + 1} of {rank}", np.s_[:, k]) for k in range(min(rank, MOST_COLUMNS))]
    return [
        Part(
            ", ".join(filter(None, (column, name))),
            view(solution[index]).reshape(shape),
            None if truth is None else view(truth[index]).reshape(shape),
        )
        for column, index in columns
        for name, view in views
    ]


def _rotated(solution: NDArray[Any], truth: NDArray[Any]) -> NDArray[Any]:
    """Orthogonal Procrustes. For one column, that is the best sign or phase."""
    columns = solution.reshape(len(solution), -1)
    left, _, right = np.linalg.svd(columns.conj().T @ truth.reshape(columns.shape))
    return (columns @ left @ right).reshape(solution.shape)


def _factors(solution: NDArray[Any], truth: NDArray[Any] | None, split: int) -> list[Part]:
    p, q = np.split(solution, [split])
    if truth is None:
        return [Part("p", p, None), Part("q", q, None)]
    true_p, true_q = np.split(truth, [split])
    # Norms are matched, not projections, which would blow q up when p is wrong.
    sizes = np.linalg.norm(true_p), np.linalg.norm(p)
    scale = np.copysign(sizes[0] / sizes[1], p @ true_p) if all(sizes) else 1.0
    return [Part("p", p * scale, true_p), Part("q", q / scale, true_q)]


def _product(factors: NDArray[Any], split: int) -> NDArray[Any]:
    """Its top left corner: the whole matrix may not fit in memory, let alone on a page."""
    return factors[:split][:MOST_PIXELS] @ factors[split:][:MOST_PIXELS].T
