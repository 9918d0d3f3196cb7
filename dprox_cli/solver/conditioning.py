"""Choosing variables that whiten ill-conditioned columns, which would stall any stochastic step."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..engine.jit import Floats
from ..limits import fits_in_memory
from ..problems.base import Model
from ..problems.shard import Shard, Shards
from .basis import Basis
from .starts import typical

MAX_COLUMNS = 4000  # that are whitened; more are only rescaled
# Of mean(eigenvalue) mean(1 / eigenvalue) of A'A: about how many times slower the steps are than they could be.
SLOWDOWN_LIMIT, SPARSE_SLOWDOWN_LIMIT = 6.0, 1e3
SKETCH_ROWS = 1.5  # for each column; by itself, so small a sample shows a slowdown of 3
BLOCK_ENTRIES = 2**20
SMALL_ENTRIES = 2**22  # a sparse matrix of this size may be made dense, if that is needed to whiten it


def condition(model: Model, shards: Shards, regularizer: str) -> Basis:
    """Choose a basis, and have the shards work in it."""
    basis = Basis(model)
    for name, segment in dict(model.segments).items():
        _choose(basis, shards, name, segment.stop - segment.start, regularizer)
    if basis.factors:
        shards.each(_change_variables, basis)
    return basis


def _choose(basis: Basis, shards: Shards, name: str, columns: int, regularizer: str) -> None:
    model, has_intercept = basis.model, basis.model.edges[-1] < basis.model.size
    rows, entries, dense, has_room, roundings = map(np.array, zip(*shards.each(_facts, name), strict=True))
    rows, is_dense = rows.sum(), dense.all()
    # A sparse matrix's Gram matrix is dense, so it must be small beside the work of solving.
    is_narrow = columns <= min(MAX_COLUMNS, np.inf if is_dense else max(500, entries.sum() ** 0.5))
    share = SKETCH_ROWS * (columns + 10) / rows
    if is_narrow and is_dense and share < 1 and _is_fine(sum(shards.each(_sketch, name, share, has_intercept))):
        return
    means = None
    if has_intercept and has_room.all():
        # Only a column with few zeros can have a large mean, and centring it adds few entries.
        sums, counts = np.sum(shards.each(_sums_and_counts, name), axis=0)
        means = np.where(counts > rows / 2, sums / rows, 0.0)
    can_be_dense = is_dense or rows * columns <= SMALL_ENTRIES
    root = _stacked(shards.each(_root, name, means, can_be_dense) if is_narrow else []) / np.sqrt(rows)
    sizes = np.linalg.norm(root, axis=0) if is_narrow else np.sqrt(sum(shards.each(_squares, name, means)) / rows)
    # A constant column is left with only the rounding of its mean.
    empty = sizes <= (0 if means is None else 1e-13 * np.abs(means))
    # Powers of two scale without rounding, so bounds are met exactly.
    factor: Any = 2.0 ** -np.round(np.log2(np.where(empty, sizes.max() or 1.0, sizes)))
    rank = columns - np.count_nonzero(empty)
    if is_narrow and rank:
        _, values, vectors = np.linalg.svd(_stacked([root * np.where(empty, 0, factor), np.zeros((columns, columns))]))
        real = values > (max(4 * roundings.max(), 1e-13) if can_be_dense else 1e-7) * values[0]
        rank, whitener = np.count_nonzero(real), vectors.T / np.where(real, values, values[0])
        slowdown = np.mean(values[real] ** 2) * np.mean(values[real] ** -2.0)
        is_worth_it = is_dense or (can_be_dense and slowdown > SPARSE_SLOWDOWN_LIMIT)
        if is_worth_it and regularizer in ("none", "ball") and has_room.all():
            factor = factor[:, None] * whitener
            factor = _with_orthogonal_columns(factor) if regularizer == "ball" else factor
        elif model.is_convex:
            basis.metric = np.eye(model.size)
            basis.metric[:columns, :columns] = whitener.T * (1 if has_room.all() else factor)
    if rank < min(columns, rows):
        ranks = " of ".join(str(count // (1 + model.is_complex)) for count in (rank, columns))
        ranks += ", beside the intercept" * has_intercept
        basis.diagnoses.append(f"{name} is rank deficient: rank {ranks}. The data do not determine the solution.")
    if has_room.all():
        basis.factors[name], basis.means = factor, means
    basis.is_white &= factor.ndim == 2


def _stacked(roots: list[Floats]) -> Any:
    """One triangular R with the R'R of all together. A Gram matrix would lose directions below 1e-8."""
    return np.linalg.qr(np.vstack(roots), mode="r") if roots else 0.0


def _with_orthogonal_columns(factor: Floats) -> Floats:
    """Any rotation of w whitens equally well. With this one a ball is an ellipsoid along the axes."""
    left, lengths, _ = np.linalg.svd(factor)
    return left * lengths


def _is_fine(gram: Any) -> bool:
    from scipy.linalg.lapack import get_lapack_funcs

    factorize, solve = get_lapack_funcs(("potrf", "trtrs"), (gram,))
    triangle, failed = factorize(gram)
    if failed:
        return False
    probes = np.random.default_rng(0).standard_normal((len(gram), 32), np.float32)
    mean_inverse_eigenvalue = np.mean(solve(triangle, probes)[0] ** 2)
    return bool(gram.diagonal().mean() * mean_inverse_eigenvalue < SLOWDOWN_LIMIT)


def _facts(shard: Shard, name: str) -> tuple[int, int, bool, bool, float]:
    matrix = shard.matrices[name]
    has_room = fits_in_memory(3 * matrix.size * matrix.dtype.itemsize)
    return matrix.shape[0], matrix.size, isinstance(matrix, np.ndarray), has_room, np.finfo(matrix.dtype).eps


def _row_weights(shard: Shard, name: str) -> Floats:
    """A quadratic problem's start and opening treat long and short rows alike, so long ones must not dominate here."""
    norms2 = getattr(shard.stated, name).norms2
    if not shard.model.is_quadratic:
        return np.ones(len(norms2))
    by_sample = norms2.reshape(shard.count, -1).mean(axis=1)
    longest = 4 * typical(by_sample)
    return np.repeat(np.sqrt(longest / np.maximum(by_sample, longest)), len(norms2) // shard.count)


def _sketch(shard: Shard, name: str, share: float, with_ones: bool) -> Any:
    """The Gram matrix of some rows, in single precision: a cheap way to see that nothing need be done."""
    matrix, weights = shard.matrices[name], _row_weights(shard, name)
    chosen = np.random.default_rng(0).permutation(len(matrix))[: int(share * len(matrix)) + 1]
    chosen = np.union1d(chosen, np.argmax(getattr(shard.stated, name).norms2))  # one row can outweigh all others
    rows = np.ones((len(chosen), matrix.shape[1] + with_ones), np.float32)
    np.multiply(matrix[chosen], weights[chosen, None], out=rows[:, : matrix.shape[1]])
    return rows.T @ rows


def _sums_and_counts(shard: Shard, name: str) -> tuple[Any, Any]:
    matrix = shard.matrices[name]
    rows, columns = matrix.shape
    counts = (
        np.full(columns, rows) if isinstance(matrix, np.ndarray) else np.bincount(matrix.indices, minlength=columns)
    )
    return matrix.sum(axis=0, dtype=float), counts


def _centred(matrix: Any, means: Floats | None) -> Any:
    """In double precision. A sparse matrix stays sparse."""
    matrix = matrix.astype(float, copy=False)
    if means is None:
        return matrix
    if isinstance(matrix, np.ndarray):
        return matrix - means
    return matrix - type(matrix)(np.ones((matrix.shape[0], 1))) @ type(matrix)(means[None])


def _blocks(matrix: Any, means: Floats | None) -> Iterator[tuple[slice, Floats]]:
    """The rows, centred and dense, a few at a time."""
    count = max(BLOCK_ENTRIES // matrix.shape[1], 2 * min(matrix.shape[1], MAX_COLUMNS // 2))
    for first in range(0, matrix.shape[0], count):
        block = _centred(matrix[first : first + count], means)
        yield slice(first, first + count), block if isinstance(block, np.ndarray) else block.toarray()


def _root(shard: Shard, name: str, means: Floats | None, can_be_dense: bool) -> Floats:
    """An R with R'R = A'A."""
    matrix, weights = shard.matrices[name], _row_weights(shard, name)[:, None]
    if can_be_dense:
        root = np.zeros((0, matrix.shape[1]))
        for rows, block in _blocks(matrix, means):
            root = _stacked([root, block * weights[rows]])
        return root
    matrix = _centred(matrix, means) * weights
    gram = (matrix.T @ matrix).toarray()
    sizes = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    values, vectors = np.linalg.eigh(gram / sizes / sizes[:, None])
    return (vectors * np.sqrt(np.maximum(values, 0))).T * sizes * (gram.diagonal() > 0)


def _squares(shard: Shard, name: str, means: Floats | None) -> Any:
    """The diagonal of A'A."""
    matrix = shard.matrices[name]
    if isinstance(matrix, np.ndarray):
        return sum((block**2).sum(axis=0) for _, block in _blocks(matrix, means))
    return _centred(matrix, means).power(2).sum(axis=0)


def _change_variables(shard: Shard, basis: Basis) -> None:
    matrices = dict(shard.matrices)
    for name, factor in basis.factors.items():
        matrix = matrices[name]
        if isinstance(matrix, np.ndarray) or factor.ndim == 2:
            matrices[name] = np.empty(matrix.shape, matrix.dtype)
            for rows, block in _blocks(matrix, basis.means):
                matrices[name][rows] = block @ factor if factor.ndim == 2 else block * factor
        else:
            centred = _centred(matrix, basis.means)
            values = (centred.data * factor[centred.indices]).astype(matrix.dtype)
            matrices[name] = type(matrix)((values, centred.indices, centred.indptr), matrix.shape)
    shard.problem = shard.model.compile(matrices, shard.dataset)
