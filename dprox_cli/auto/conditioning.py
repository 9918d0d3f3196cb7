"""Choosing variables that whiten ill-conditioned columns, which would stall stochastic steps and spectral starts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import cores
from ..arrays import Floats, typical
from ..limits import fits_in_memory
from ..problems.base import Problem
from ..problems.basis import Basis
from ..problems.shard import Shard, Shards, total
from .tuning import Tuning

MOST_COLUMNS = 4000  # that are whitened; more are only rescaled
MOST_SKETCHED = 16_000  # columns that are checked
SKETCH_ROWS = 1.5  # for each column; by itself, so small a sample shows a slowdown of 3
BLOCK_ENTRIES = 2**20
SMALL_ENTRIES = 2**22  # a sparse matrix of this size may be made dense, if that is needed to whiten it


class Facts(NamedTuple):
    rows: int
    is_dense: bool
    has_room: bool  # for a copy
    rounding: float


def condition(problem: Problem, shards: Shards, may_rotate: bool, keeps_angles: bool, tuning: Tuning) -> Basis:
    """Choose a basis for the shards to work in. A regularizer may forbid rotations, or need orthogonal columns."""
    basis = Basis(problem)
    for name, segment in dict(problem.segments).items():
        columns = (segment.stop - segment.start) // shards.each(_numbers_in_an_entry, name, segment, only=0)[0]
        counts, dense, has_room, roundings = zip(*shards.each(_facts, name), strict=True)
        facts = Facts(sum(counts), all(dense), all(has_room), max(roundings))
        is_real = columns == segment.stop - segment.start
        if facts.is_dense and _is_fine(shards, name, columns, facts, is_real, tuning):
            continue
        factor = (
            _whitener(basis, shards, name, columns, facts, is_real, tuning) if _can_whiten(facts, columns) else None
        )
        if factor is None or not may_rotate:
            factor = _rescaler(np.sqrt(total(shards, _squares, name) / facts.rows))
        elif (
            keeps_angles
        ):  # any rotation of w whitens equally well, and with this one a ball is an ellipsoid along the axes
            left, lengths, _ = np.linalg.svd(factor)
            factor = left * lengths
        if facts.has_room and (factor.ndim == 2 or factor.max() > 2 * factor.min()):  # or it is not worth a copy
            basis.factors[name] = factor
        basis.is_white &= factor.ndim == 2 and facts.has_room
    if basis.factors:
        shards.each(_change_variables, basis)
    return basis


def _can_whiten(facts: Facts, columns: int) -> bool:
    return columns <= MOST_COLUMNS and (facts.is_dense or facts.rows * columns <= SMALL_ENTRIES)


def _is_fine(shards: Shards, name: str, columns: int, facts: Facts, is_real: bool, tuning: Tuning) -> bool:
    """From the Gram matrix of some rows, in single precision: a cheap way to see that nothing need be done."""
    from scipy.linalg.lapack import get_lapack_funcs

    has_room = columns <= MOST_SKETCHED and fits_in_memory(60.0 * columns**2)
    if not has_room or (share := SKETCH_ROWS * (columns + 10) / facts.rows) >= 1:
        return False
    gram = total(shards, _sketch, name, share, is_real)
    mean_eigenvalue = gram.diagonal().real.mean()
    factorize, solve = get_lapack_funcs(("potrf", "trtrs"), (gram,))
    triangle, failed = factorize(gram.T, clean=False, overwrite_a=True)
    if failed:
        return False
    probes = np.random.default_rng(0).standard_normal((columns, 32), np.float32)
    mean_inverse_eigenvalue = np.mean(np.abs(solve(triangle, probes)[0]) ** 2)
    return bool(mean_eigenvalue * mean_inverse_eigenvalue < tuning.slowdown)


def _rescaler(sizes: Floats) -> Floats:
    """Powers of two scale without rounding, so bounds are met exactly."""
    return np.exp2(-np.round(np.log2(np.where(sizes > 0, sizes, sizes.max() or 1.0))))


def _whitener(
    basis: Basis, shards: Shards, name: str, columns: int, facts: Facts, is_real: bool, tuning: Tuning
) -> NDArray[Any] | None:
    """None if a sparse matrix does well enough without. Notes in `basis` if the columns depend on each other."""
    root = _stacked([*shards.each(_root, name, is_real), np.zeros((columns, columns))]) / np.sqrt(facts.rows)
    scales = _rescaler(np.linalg.norm(root, axis=0))
    _, values, vectors = np.linalg.svd(root * scales)
    is_seen = values > max(4 * facts.rounding, 1e-13) * values[0]
    if (rank := np.count_nonzero(is_seen)) < min(columns, facts.rows):
        basis.diagnoses.append(
            f"{name} is rank deficient: rank {rank} of {columns}. The data do not determine the solution."
        )
    if not rank or (
        not facts.is_dense and np.mean(values[is_seen] ** 2) * np.mean(values[is_seen] ** -2.0) < tuning.sparse_slowdown
    ):
        return None
    return scales[:, None] * vectors.conj().T / np.where(is_seen, values, values[0])


def _stacked(roots: list[NDArray[Any]]) -> Any:
    """One triangular R with the R'R of all together. A Gram matrix would lose directions below 1e-8."""
    return np.linalg.qr(np.vstack(roots), mode="r")


def _numbers_in_an_entry(shard: Shard, name: str, segment: slice) -> int:
    return (segment.stop - segment.start) // shard.dataset.arrays[name].shape[1]


def _facts(shard: Shard, name: str) -> Facts:
    matrix = shard.dataset.arrays[name]
    has_room = fits_in_memory(3 * matrix.size * matrix.dtype.itemsize)
    return Facts(matrix.shape[0], isinstance(matrix, np.ndarray), has_room, float(np.finfo(matrix.dtype).eps))


def _row_weights(shard: Shard, name: str) -> Floats:
    """The start and the opening treat long and short rows alike, so long ones must not dominate here."""
    norms2 = getattr(shard.stated, name).norms2
    longest = 4 * typical(norms2)
    return np.sqrt(longest / np.maximum(norms2, longest))


def _as_seen(rows: NDArray[Any], is_real: bool) -> NDArray[Any]:
    """A real unknown sees a complex row as two."""
    return np.vstack([rows.real, rows.imag]) if is_real and np.iscomplexobj(rows) else rows


def _sketch(shard: Shard, name: str, share: float, is_real: bool) -> NDArray[Any]:
    matrix, weights = shard.dataset.arrays[name], _row_weights(shard, name)
    chosen = np.sort(np.random.default_rng(0).permutation(len(matrix))[: int(share * len(matrix)) + 1])
    weights /= np.sqrt(typical(getattr(shard.stated, name).norms2))  # or single precision could overflow

    def gram(span: slice) -> NDArray[Any]:
        rows = np.empty(
            (span.stop - span.start, matrix.shape[1]), np.complex64 if np.iscomplexobj(matrix) else np.float32
        )
        for first in range(0, len(rows), 64):  # a few at a time, to stay in the cache
            own = chosen[span][first : first + 64]
            np.multiply(matrix[own], weights[own, None], out=rows[first : first + 64], casting="same_kind")
        return _gram(_as_seen(rows, is_real))

    return cores.summed(gram, cores.spans(len(chosen), len(chosen) * matrix.shape[1] ** 2 / 100, 2))


def _gram(rows: NDArray[Any]) -> NDArray[Any]:
    """Through real numbers: NumPy's complex product does twice the work, and SciPy's keeps other threads waiting."""
    parts = rows.view(np.float32)
    products = np.dot(parts.T, parts)
    if parts.shape == rows.shape:
        return products
    gram = np.empty((rows.shape[1],) * 2, np.complex64)
    np.add(products[::2, ::2], products[1::2, 1::2], out=gram.real)
    np.subtract(products[::2, 1::2], products[1::2, ::2], out=gram.imag)
    return gram


def _blocks(matrix: Any) -> Iterator[tuple[slice, NDArray[Any]]]:
    """The rows, dense and in double precision, a few at a time."""
    count = max(BLOCK_ENTRIES // matrix.shape[1], 2 * min(matrix.shape[1], MOST_COLUMNS // 2))
    for first in range(0, matrix.shape[0], count):
        block = matrix[first : first + count].astype(np.result_type(matrix.dtype, float), copy=False)
        yield slice(first, first + count), block if isinstance(block, np.ndarray) else block.toarray()


def _root(shard: Shard, name: str, is_real: bool) -> NDArray[Any]:
    """An R with R'R = A'A."""
    matrix, weights = shard.dataset.arrays[name], _row_weights(shard, name)[:, None]
    root = np.zeros((0, matrix.shape[1]))
    for rows, block in _blocks(matrix):
        root = _stacked([root, _as_seen(block * weights[rows], is_real)])
    return root


def _squares(shard: Shard, name: str) -> Any:
    """The diagonal of A'A."""
    matrix, weights = shard.dataset.arrays[name], _row_weights(shard, name) ** 2
    if isinstance(matrix, np.ndarray):
        return sum(weights[rows] @ np.abs(block) ** 2 for rows, block in _blocks(matrix))
    return weights @ abs(matrix).power(2, dtype=float)


def _change_variables(shard: Shard, basis: Basis) -> None:
    arrays = dict(shard.dataset.arrays)
    for name, factor in basis.factors.items():
        matrix = arrays[name]
        if isinstance(matrix, np.ndarray) or factor.ndim == 2:
            arrays[name] = np.empty(matrix.shape, matrix.dtype)
            for rows, block in _blocks(matrix):
                arrays[name][rows] = block @ factor if factor.ndim == 2 else block * factor
        else:
            values = (matrix.data * factor[matrix.indices]).astype(matrix.dtype)
            arrays[name] = type(matrix)((values, matrix.indices, matrix.indptr), matrix.shape)
    shard.inner = shard.problem.inner_map(replace(shard.dataset, arrays=arrays))
