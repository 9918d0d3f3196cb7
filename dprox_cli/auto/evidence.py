"""What the residuals and gradients at a point of a nonconvex problem say about it."""

import math
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Integers
from ..engine.groups import groups_of, linked_groups
from ..finish.newton import Newton
from ..finish.objective import Objective
from ..finish.residuals import NEGLIGIBLE, OUTLIER_CUT
from ..finish.rows import Rows
from ..meter import Meter
from ..problems.jacobian import ExplicitSparse
from ..problems.shard import Shard, pooled
from ..streams import Stream, generator

NARROW = 0.25  # share of the unknowns that a row involves. Gaussian rows have 0.64.
PULLED = 1e-2  # of a measurement. A row that a penalty has pulled off by less still fits.
DIFFERENCES = 1e-7  # a dependence among columns that is closer than this may be a user's symmetry


class Evidence:
    """The shards keep its rows under `name`, so two with one name cannot be used together."""

    def __init__(self, objective: Objective, x: Floats, meter: Meter, name: str = "evidence") -> None:
        self.objective, self.problem, self.x, self._meter = objective, objective.problem, x, meter
        self.batch, self.values, self._norms2 = objective.linearize(name, x, meter)
        self.scales = objective.scales(self.values, self._norms2, x)
        self.fit = self.scales.level / objective.measurement_size
        least = PULLED if objective.terms.has_penalty else NEGLIGIBLE
        self.cut = max(OUTLIER_CUT * self.scales.level, least * objective.measurement_size)
        self.freedom = self.problem.freedom_at(x)

    @cached_property
    def misfits(self) -> int:
        return int(self.batch.sum(_count_beyond, self.cut))

    @property
    def is_settled(self) -> bool:
        """Whether every row either fits to rounding or is far off."""
        return self.scales.is_exact and self.batch.sum(_count_beyond, 1e3 * self.scales.floor) == self.misfits

    def agrees_with(self, values: Floats) -> bool:
        """Whether another point's residuals are these, to within the noise."""
        differences = np.abs(values - self.values)
        return bool(np.median(differences) <= self.cut / 30 and np.mean(differences > self.cut) <= 0.002)

    @cached_property
    def distinct(self) -> tuple[int, int]:
        """How many samples fit, and how many there are, counting repeats once and empty rows not at all."""
        if self.problem.is_opaque:  # a user's distinct samples may well have gradients of one length
            return self.problem.samples - self.misfits, self.problem.samples
        nearby = self.x + 1e-3 * np.linalg.norm(self.x) * generator(0, Stream.SOLVER).standard_normal(len(self.x))
        self._meter.count(1)
        fitting, in_all = np.sum(self.batch.shards.each(_count_distinct, self.batch.name, nearby, self.cut), axis=0)
        return fitting, in_all

    @cached_property
    def has_narrow_rows(self) -> bool:
        """Then a part of the solution can be wrong while most rows, which do not involve it, fit."""
        return bool(np.median(np.concatenate(self.batch.each(_breadths))) < NARROW)

    @property
    def fits_each_unknown(self) -> bool:
        """Whether most of the rows that involve it fit, for every unknown."""
        misfit, whole = np.sum(
            self.batch.shards.each(_involvement, self.batch.name, self.cut, self.objective.negligible), axis=0
        )
        self._meter.count(2)
        return bool((misfit <= whole / 2).all())

    @property
    def explains_nothing(self) -> bool:
        """Whether a constant would predict the measurements as well, allowing for what the unknowns fit by chance."""
        [b] = pooled(self.batch.shards, Shard.measurements)
        if not len(b) or self.scales.is_exact or self.freedom == 1:
            return False
        deviations = np.abs(b - np.median(b))
        limit = OUTLIER_CUT * (np.median(deviations[deviations > 0]) if deviations.any() else 0.0)
        ours, constant = np.minimum(np.abs(self.values), limit).mean(), np.minimum(deviations, limit).mean()
        if self.problem.is_opaque and not abs(np.corrcoef(self.values, b)[0, 1]) > 0.7:
            return False  # c is not simply a prediction less b
        by_chance = math.sqrt(max(1 - self.freedom / self.problem.samples, 0.0)) * (1 - 1 / math.sqrt(len(b)))
        return bool(limit > 0 and ours >= by_chance * constant)

    def idle_parameters(self, first: Floats) -> Integers:
        """Those that could change by their own size, or by that at the `first` start, without any effect."""
        effects = np.sqrt(self.batch.read(Rows.mean_squares)) * np.maximum(np.abs(self.x), np.abs(first))
        is_idle = (effects < NEGLIGIBLE * min(self.scales.level, self.objective.negligible)) & (
            (self.x != 0) | (first != 0)
        )
        return np.flatnonzero(is_idle | (self.batch.read(Rows.mean_squares) == 0))

    @cached_property
    def rank(self) -> int:
        """Of the gradients. It is taken to be full where they are too many to factorize."""
        newton = self._newton(math.inf, DIFFERENCES)
        return newton.factorized_rank() if newton.is_direct else newton.rank

    @cached_property
    def is_determined(self) -> bool:
        """Whether every change of the solution, beyond its symmetry, changes some row that fits."""
        if not self._is_connected():
            return False
        newton = self._newton(self.cut, 1e-9)
        lengths = np.sqrt(newton.data_diagonal())
        is_used = self.problem.in_use(self.x)
        direction = (
            is_used
            * generator(0, Stream.SOLVER).standard_normal(len(self.x))
            / np.where(lengths > 0, lengths, lengths.max() or 1)
        )
        unseen = direction - newton.solve(self.batch.read(Rows.normal, direction), 1e-7)
        share = self.problem.visible_change(self.x, unseen) / (
            self.problem.visible_change(self.x, direction) or math.inf
        )
        return share < 1e-3 or not newton.is_accurate

    def _is_connected(self) -> bool:
        """Otherwise each group of unknowns has a sign of its own."""
        links = np.column_stack([np.arange(len(self.x)), *self.batch.each(_links, self.cut)])
        return len(np.unique(linked_groups(links, len(self.x))[self.problem.in_use(self.x)])) == 1

    def _newton(self, cut: float, dependent: float) -> Newton:
        """For the rows that fit, at equal lengths."""
        self.batch.each(_weigh_fitted, cut)
        newton = Newton(self.batch, len(self.x), dependent)
        newton.reweigh_rows()
        newton.set_diagonal(np.zeros(len(self.x)))
        return newton

    def loses_little_to(self, richer: "Evidence") -> bool:
        """Whether a larger model fits better only by as much as its further unknowns would fit noise and outliers."""
        shards, cut = self.batch.shards, 2 * richer.cut
        lost, involved = zip(*shards.each(_lost_rows, self.batch.name, richer.batch.name, cut), strict=True)
        if sum(lost) * self.problem.rank > np.count_nonzero(np.sum(involved, axis=0)):
            return False
        by_chance = (richer.freedom - self.freedom) / max(self.problem.samples - richer.freedom, 1)
        is_kept = (np.abs(self.values) <= cut) & (np.abs(richer.values) <= cut)
        ours, theirs = (np.abs(evidence.values[is_kept]).mean() for evidence in (self, richer))
        return bool(self.scales.is_exact or ours <= (1 + 1.5 * by_chance) * theirs)


def _count_beyond(rows: Rows, cut: float) -> int:
    return int(np.count_nonzero(~(np.abs(rows.values) <= cut)))


def _count_distinct(shard: Shard, name: str, nearby: Floats, cut: float) -> tuple[int, int]:
    fingerprints = shard.linearize(shard.stated, nearby).norms2
    fits = np.abs(shard.kept[name].values) <= cut
    return int(np.count_nonzero(np.unique(fingerprints[fits]))), int(np.count_nonzero(np.unique(fingerprints)))


def _breadths(rows: Rows) -> Floats:
    """The share of the unknowns that each of some rows involves, by the ratio of its 1-norm to its 2-norm."""
    jacobian = rows.jacobian
    if isinstance(jacobian, ExplicitSparse):
        return np.zeros(1)
    some = np.abs(jacobian.rows(np.unique(np.linspace(0, jacobian.count - 1, 64).astype(int))))
    some = some[some.any(axis=1)]
    some /= some.max(axis=1, keepdims=True)
    some /= np.linalg.norm(some, axis=0) + 1e-300
    return some.sum(axis=1) ** 2 / (some**2).sum(axis=1) / jacobian.size if len(some) else np.zeros(1)


def _unit_weights(rows: Rows, chosen: Flags) -> Floats:
    return np.divide(1, rows.norms2, out=np.zeros(len(chosen)), where=chosen & (rows.norms2 > 0))


def _involvement(shard: Shard, name: str, cut: float, negligible: float) -> Floats:
    """Each unknown's share in the rows that do not fit, and in all rows. Blank rows tell nothing."""
    rows = shard.kept[name]
    is_telling = ~shard.is_blank(rows.values, negligible)
    return np.array(
        [
            rows.jacobian.squares(rows.weights * _unit_weights(rows, chosen))
            for chosen in (np.abs(rows.values) > cut, is_telling)
        ]
    )


def _weigh_fitted(rows: Rows, cut: float) -> None:
    rows.model_by(_unit_weights(rows, np.abs(rows.values) <= cut) if cut < math.inf else np.ones(len(rows.values)))


def _links(rows: Rows, cut: float) -> Integers:
    """For each unknown, the first that the rows which fit connect it with."""
    from scipy.sparse import csr_array

    jacobian = rows.jacobian
    pattern = jacobian.matrix if isinstance(jacobian, ExplicitSparse) else csr_array(jacobian.rows(slice(None)))
    return groups_of(pattern.indices, pattern.indptr, jacobian.size, np.abs(rows.values) <= cut)


def _lost_rows(shard: Shard, name: str, richer_name: str, cut: float) -> tuple[int, Floats]:
    rows, richer = shard.kept[name], shard.kept[richer_name]
    is_lost = (np.abs(rows.values) > cut) & (np.abs(richer.values) <= cut)
    return int(is_lost.sum()), richer.jacobian.squares(is_lost.astype(float))
