"""Solving (J' D J + diag(e)) d = r, whatever the scales of J's columns and however nearly they depend on each other."""

import math
from typing import NamedTuple

import numpy as np
import scipy  # its subpackages load on first use, which spares runs that never finish

from ..arrays import Floats, Integers
from ..limits import fits_in_memory
from .rows import Batch, Rows

WEAK_PIVOT = 1e-9  # of a matrix with unit diagonal. Below this, a Gram matrix has too few digits left.
DEPENDENT = 2e-15  # a combination of columns that is this small beside its terms is rounding
PYTHON_ENTRIES = 1e5  # what a pass costs in the interpreter, as entries read
CHOLESKY_GAIN = 100  # n^3 over this is what factorizing costs, as entries read
FEW_PASSES = 25  # conjugate gradients would need no fewer
EASY_PASSES = 6
MOST_PASSES = 2000  # of conjugate gradients in one solve
MOST_FACTORED = 16_000  # unknowns


class Level(NamedTuple):
    """The Cholesky factor on some of the columns of `basis`. Levels are orthogonal in the matrix's own metric."""

    basis: Floats | None  # None stands for the identity
    columns: Integers
    scales: Floats
    factor: Floats

    def coordinates(self, rhs: Floats) -> Floats:
        """For a right side in the basis's coordinates, and one or several columns."""
        solution, scales = np.zeros(rhs.shape), self.scales if rhs.ndim == 1 else self.scales[:, None]
        solution[self.columns] = (
            scales * scipy.linalg.lapack.dpotrs(self.factor, scales * rhs[self.columns], lower=True)[0]
        )
        return solution

    def solve(self, rhs: Floats) -> Floats:
        return self.coordinates(rhs) if self.basis is None else self.basis @ self.coordinates(self.basis.T @ rhs)


class Newton:
    """By conjugate gradients, until they have cost as much as factorizing would. So the choice is never far wrong."""

    def __init__(self, batch: Batch, size: int, dependent: float = DEPENDENT, is_easy: bool = False) -> None:
        """`is_easy` says that the matrix is likely to be well conditioned, and that rough solutions will do."""
        self.batch, self._dependent = batch, dependent
        self._cost = (batch.gram_cost + size**3 / CHOLESKY_GAIN) / (batch.entries + PYTHON_ENTRIES)  # in passes
        if size > MOST_FACTORED or not fits_in_memory(48.0 * size**2):
            self._cost = math.inf
        self.is_direct = self._cost <= (EASY_PASSES if is_easy else FEW_PASSES)
        self.rank = size  # as the latest factorization found it
        self.is_accurate = True  # whether the latest solve met its tolerance
        self._gram: Floats | None = None
        self._data_diagonal: Floats | None = None
        self._levels: list[Level] | None = None

    def reweigh_rows(self) -> None:
        self.batch.each(Rows.reweigh)
        self._gram = self._data_diagonal = self._levels = None

    def data_diagonal(self) -> Floats:
        """Of J' D J."""
        if self._data_diagonal is None:
            self._data_diagonal = self.gram().diagonal() if self.is_direct else self.batch.read(Rows.diagonal)
        return self._data_diagonal

    def gram(self) -> Floats:
        if self._gram is None:
            self._gram = self.batch.read(Rows.gram)
        return self._gram

    def set_diagonal(self, diagonal: Floats) -> None:
        self.diagonal, self._levels = diagonal, None

    def solve(self, rhs: Floats, tolerance: float, only_strong: bool = False) -> Floats:
        """To that relative error in the matrix's own norm, roughly. Directions that J does not see are left at 0."""
        if not self.is_direct:
            solution = self._conjugate_gradients(rhs, tolerance)
            if self.is_accurate or self._cost == math.inf or self.batch.meter.is_spent:
                return solution
            self.is_direct = self.is_accurate = True
        if self._levels is None:
            self._levels = self._factorize()
        return sum((level.solve(rhs) for level in self._levels[: 1 if only_strong else None]), np.zeros(len(rhs)))

    def factorized_rank(self) -> int:
        """Full, for all that is known, if the matrix is too large to factorize."""
        if self._cost < math.inf:
            self._levels = self._factorize()
        return self.rank

    def _conjugate_gradients(self, rhs: Floats, tolerance: float) -> Floats:
        inverse = _inverse(self.data_diagonal() + self.diagonal)
        solution, residual, direction = np.zeros(len(rhs)), rhs.copy(), inverse * rhs
        size = first_size = residual @ direction
        for _ in range(int(min(self._cost, MOST_PASSES))):
            if size <= tolerance**2 * first_size or self.batch.meter.is_spent:
                break
            image = self.batch.read(Rows.normal, direction) + self.diagonal * direction
            if not (curvature := direction @ image) > 0:
                break
            solution += size / curvature * direction
            residual -= size / curvature * image
            scaled = inverse * residual
            size, last_size = residual @ scaled, size
            direction = scaled + size / last_size * direction
        self.is_accurate = bool(size <= tolerance**2 * first_size)
        return solution

    def _factorize(self) -> list[Level]:
        """A Gram matrix squares away half of the digits. So its weak directions are measured again on J itself."""
        matrix, basis, levels = self.gram() + np.diag(self.diagonal), None, []
        lengths, size = np.sqrt(matrix.diagonal()), len(matrix)
        alive = np.flatnonzero(lengths > 0)
        while len(alive) and np.isfinite(lengths).all():
            level, weak = _cholesky(matrix, basis, alive)
            levels.append(level)
            if not len(weak):
                break
            coordinates = -level.coordinates(matrix[:, weak])
            coordinates[weak, np.arange(len(weak))] = 1
            basis = coordinates if basis is None else basis @ coordinates
            images, matrix = np.split(self.batch.read(Rows.restricted, basis), [size])
            images, matrix = images + self.diagonal[:, None] * basis, matrix + (basis.T * self.diagonal) @ basis
            # What rounding left of the stronger directions in these comes out.
            overlap = sum(level.solve(images) for level in levels)
            basis, matrix = basis - overlap, matrix - images.T @ overlap
            rounding = self._dependent * np.linalg.norm(lengths[:, None] * basis, axis=0)
            alive = np.flatnonzero(matrix.diagonal() > rounding**2)
        self.rank = sum(len(level.columns) for level in levels)
        return levels


def _cholesky(matrix: Floats, basis: Floats | None, alive: Integers) -> tuple[Level, Integers]:
    """With pivots, on the columns `alive`. Also returns those of them that are too weak."""
    scales = 1 / np.sqrt(matrix.diagonal()[alive])
    scaled = (matrix if len(alive) == len(matrix) else matrix[np.ix_(alive, alive)]) * scales
    scaled *= scales[:, None]
    factor, pivots, rank, _ = scipy.linalg.lapack.dpstrf(scaled.T, tol=WEAK_PIVOT, lower=True, overwrite_a=True)
    strong, weak = pivots[:rank] - 1, pivots[rank:] - 1
    return Level(basis, alive[strong], scales[strong], np.asfortranarray(factor[:rank, :rank])), alive[weak]


def _inverse(values: Floats) -> Floats:
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 0)
