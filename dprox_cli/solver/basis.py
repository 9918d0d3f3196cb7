"""A change of variables that whitens ill-conditioned columns, which would stall any stochastic step."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..engine.jit import Floats
from ..limits import fits_in_memory
from ..problems.base import Model
from ..problems.shard import Shard, Shards

MAX_GRAM_COLUMNS = 5000
# Of mean(eigenvalue) mean(1 / eigenvalue) of A'A: about how many times slower the steps are than they could be.
SLOWDOWN_LIMIT = 6.0
SKETCH_ROWS = 1.5  # for each column; by itself, so small a sample shows a slowdown of 3
BLOCK_ENTRIES = 2**20


@dataclass
class Basis:
    """x = P w on each segment, with P a matrix or a diagonal. An intercept absorbs the columns' means."""

    model: Model
    factors: dict[str, Floats] = field(default_factory=dict)
    means: Floats | None = None
    is_white: bool = True  # whether the working columns are known to be well conditioned
    diagnoses: list[str] = field(default_factory=list)

    def to_user(self, w: Floats) -> Floats:
        x = w.copy()
        for name, segment in self.model.segments:
            if (factor := self.factors.get(name)) is not None:
                x[segment] = factor @ w[segment] if factor.ndim == 2 else factor * w[segment]
        if self.means is not None:
            x[-1] -= self.means @ x[:-1]
        return x

    def to_working(self, x: Floats) -> Floats:
        w = x.copy()
        for name, segment in self.model.segments:
            if (factor := self.factors.get(name)) is not None:
                w[segment] = np.linalg.solve(factor, x[segment]) if factor.ndim == 2 else x[segment] / factor
        if self.means is not None:
            w[-1] += self.means @ x[:-1]
        return w

    def stretch(self) -> Floats:
        """The lengths of P's columns. Where a regularizer needs it, they are orthogonal or along the axes."""
        stretch = np.ones(self.model.size)
        for name, segment in self.model.segments:
            if (factor := self.factors.get(name)) is not None:
                stretch[segment] = np.linalg.norm(factor, axis=0) if factor.ndim == 2 else factor
        return stretch


def condition(model: Model, shards: Shards, regularizer: str) -> Basis:
    """Choose a basis, and have the shards work in it."""
    basis = Basis(model)
    has_intercept = model.edges[-1] < model.size
    for name in dict(model.segments):
        rows, entries, is_dense = np.sum(shards.each(_size, name), axis=0)
        columns = len(range(model.size)[dict(model.segments)[name]])
        # A sparse matrix's Gram matrix is dense, so it must be small beside the work of solving.
        has_gram = columns <= min(MAX_GRAM_COLUMNS, np.inf if is_dense else max(500, entries**0.5))
        sketch = SKETCH_ROWS * (columns + 10) / rows
        if has_gram and is_dense and sketch < 1 and _is_fine(sum(shards.each(_sketch, name, sketch, has_intercept))):
            continue
        means = sum(shards.each(_column_sums, name)) / rows if has_intercept and is_dense else None
        gram = sum(shards.each(_gram, name, means, has_gram)) / rows
        sizes = np.sqrt(gram.diagonal() if has_gram else gram)
        # A constant column is left with only the rounding of its mean.
        empty = sizes <= (0 if means is None else 1e-13 * np.abs(means))
        # Powers of two scale without rounding, so bounds are met exactly.
        factor: Any = 2.0 ** -np.round(np.log2(np.where(empty, sizes.max() or 1.0, sizes)))
        rank = columns - np.count_nonzero(empty)
        if has_gram:
            values, vectors = np.linalg.eigh(np.where(empty, 0, factor) * gram * np.where(empty, 0, factor)[:, None])
            real = values > 4e-15 * np.sqrt(columns) * values[-1]
            rank = np.count_nonzero(real)
            if is_dense and regularizer in ("none", "ball") and rank:
                factor = factor[:, None] * vectors / np.sqrt(np.where(real, values, values[-1]))
                factor = _with_orthogonal_columns(factor) if regularizer == "ball" else factor
        if rank < min(columns, rows):
            ranks = " of ".join(str(count // (1 + model.is_complex)) for count in (rank, columns))
            ranks += ", beside the intercept" * (means is not None)
            basis.diagnoses.append(f"{name} is rank deficient: rank {ranks}. The data do not determine the solution.")
        if all(shards.each(_has_room, name)):
            basis.factors[name], basis.means = factor, means
        basis.is_white &= name in basis.factors and factor.ndim == 2
    if basis.factors:
        shards.each(_change_variables, basis)
    return basis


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


def _size(shard: Shard, name: str) -> tuple[int, int, bool]:
    matrix = shard.matrices[name]
    return matrix.shape[0], matrix.size, isinstance(matrix, np.ndarray)


def _has_room(shard: Shard, name: str) -> bool:
    return fits_in_memory(3 * shard.matrices[name].size * shard.matrices[name].dtype.itemsize)


def _sketch(shard: Shard, name: str, share: float, with_ones: bool) -> Any:
    """The Gram matrix of some rows, in single precision: a cheap way to see that nothing need be done."""
    matrix = shard.matrices[name]
    chosen = np.sort(np.random.default_rng(0).permutation(len(matrix))[: int(share * len(matrix)) + 1])
    rows = np.ones((len(chosen), matrix.shape[1] + with_ones), np.float32)
    rows[:, : matrix.shape[1]] = matrix[chosen]
    return rows.T @ rows


def _column_sums(shard: Shard, name: str) -> Floats:
    return np.asarray(shard.matrices[name].sum(axis=0, dtype=float))


def _blocks(matrix: Any, means: Floats | None) -> Any:
    """A dense matrix's rows, centred and in double precision, a few at a time."""
    count = max(BLOCK_ENTRIES // matrix.shape[1], 1)
    for first in range(0, len(matrix), count):
        block = np.asarray(matrix[first : first + count], dtype=float)
        yield slice(first, first + count), block if means is None else block - means


def _gram(shard: Shard, name: str, means: Floats | None, whole: bool) -> Any:
    """A'A, or only its diagonal."""
    matrix = shard.matrices[name]
    if isinstance(matrix, np.ndarray):
        return sum(block.T @ block if whole else (block**2).sum(axis=0) for _, block in _blocks(matrix, means))
    matrix = matrix.astype(float, copy=False)
    return (matrix.T @ matrix).toarray() if whole else matrix.power(2).sum(axis=0)


def _change_variables(shard: Shard, basis: Basis) -> None:
    matrices = dict(shard.matrices)
    for name, factor in basis.factors.items():
        matrix = matrices[name]
        if isinstance(matrix, np.ndarray):
            changed = np.empty(matrix.shape, matrix.dtype)
            for rows, block in _blocks(matrix, basis.means):
                changed[rows] = block @ factor if factor.ndim == 2 else block * factor
        else:
            values = (matrix.data * factor[matrix.indices]).astype(matrix.dtype)
            changed = type(matrix)((values, matrix.indices, matrix.indptr), matrix.shape)
        matrices[name] = changed
    shard.problem = shard.model.compile(matrices, shard.dataset)
