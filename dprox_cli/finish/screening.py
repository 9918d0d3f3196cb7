"""Minimizing a piecewise linear model on few of its rows (Portnoy and Koenker, 1997).

A fit to a sample tells which side of the kink most rows end on. The rows of each side are merged into their mean.
That can only lower the model, and does not if they all stay on their side, which is checked. Newton steps on the rows
in doubt improve the fit first, which leaves far fewer of them.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Floats
from ..engine.losses import is_piecewise_linear
from . import bands
from .bands import Band
from .interior import Accuracy, Guess, Minimum, Model, minimize, minimize_parabolas
from .newton import Newton
from .rows import Batch

DEVIATIONS = 3.0  # of the sample's error, within which a row's side is not taken for settled
LEAST_ROWS = 10_000  # with fewer, the interpreter takes most of the time anyway
PROBES = 12  # random directions that measure a row's uncertainty
WIDTHS = (1.0, 0.3)  # shares of a band, over which the kink is rounded off for one Newton step each
NARROWING = 12  # what those steps gain ...
NARROWEST = 60  # ... down to so many rows for each unknown
MOST_BANDS = 3


def minimize_screened(batch: Batch, model: Model, accuracy: Accuracy) -> Minimum:
    """As `minimize`, which it falls back on. The minimum's `newton.batch` tells which rows were used."""
    (lo, hi), size = model.loss.slope_range(), len(model.x)
    if not is_piecewise_linear(model.loss) or batch.count < LEAST_ROWS or not Newton(batch, size).is_direct:
        return minimize(batch, model, accuracy)
    # The sample and the rows that it leaves in doubt are about equally many. A smaller one can mislead the steps.
    tails = -lo * hi / (hi - lo) ** 2 or 0.25
    doubt = 2 * DEVIATIONS * math.sqrt(tails * size)
    sample = max((doubt * batch.count / 2) ** (2 / 3), 5 * size / tails)
    share = doubt / math.sqrt(sample)
    if sample / batch.count + share > 0.7:
        return minimize(batch, model, accuracy)

    few = _part(batch, bands.sample, sample / batch.count)
    point = minimize(few, model, Accuracy(size / sample / 10, 0, accuracy.absolute)).point
    batch.shards.each(bands.measure_doubt, batch.name, _probes(*few.read(bands.grams, point - model.x, tails)))
    batch.count_pass()
    point, share = _narrowed(batch, model, point, share)
    has_strays = False
    while share < 0.7 and not batch.meter.is_spent:
        band = _part(batch, bands.screen, share, has_strays)
        level = max(band.each(Band.level))
        found = minimize(band, model, accuracy, Guess(point, level) if level > 1e-6 * model.scales.level else None)
        checked = batch.shards.each(bands.check, batch.name, band.name, model.loss, found.point - model.x)
        strays, excess = np.sum(checked, axis=0)
        batch.meter.count(2)
        if excess <= max(found.error, accuracy.absolute) or batch.meter.is_spent:
            return found._replace(decrease=found.decrease - excess)
        has_strays = strays < share * batch.count / 2
        share *= 1.1 if has_strays else 3
    return minimize(batch, model, accuracy)


def _part(batch: Batch, choose: Callable[..., None], *arguments: Any) -> Batch:
    batch.shards.each(choose, batch.name, name := f"{batch.name}, screened", *arguments)
    return Batch(batch.shards, name, batch.meter, batch)


def _probes(gram: Floats, near_kink: Floats) -> Floats:
    """A P such that norm(g P) is about the sample's error on a row g. It is huge where the sample saw nothing."""
    scales = 1 / np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1e-30 * (gram.diagonal().max() or 1)))
    values, vectors = np.linalg.eigh(gram * scales * scales[:, None])
    root = scales[:, None] * vectors / np.sqrt(np.maximum(values, 1e-15))
    # The error is larger along the directions in which residuals are more spread out.
    densities, axes = np.linalg.eigh(root.T @ near_kink @ root)
    root = root @ axes / np.maximum(densities, 0.01)
    return root if len(gram) <= PROBES else root @ np.random.default_rng(0).standard_normal((len(gram), PROBES))


def _narrowed(batch: Batch, model: Model, point: Floats, share: float) -> tuple[Floats, float]:
    """A better point, by which the rows are left ranked, and the share of them that it leaves in doubt."""
    narrow = max(share / NARROWING, NARROWEST * len(point) / batch.count)
    batch.shards.each(bands.rank, batch.name, point - model.x)
    for _ in range(MOST_BANDS if narrow < share / 2 else 0):
        better, has_left = _refined(_part(batch, bands.screen, share, False), model, point)
        batch.meter.count(2)
        if better is point:
            break
        batch.shards.each(bands.rank, batch.name, (point := better) - model.x)
        if not has_left:
            return point, narrow
    return point, share


def _refined(band: Batch, model: Model, point: Floats) -> tuple[Floats, bool]:
    """By steps that lower the model itself. Also returns whether they went farther than the band reaches."""

    def value_at(y: Floats) -> float:
        damping = float(np.sum(model.damping * (y - model.x) ** 2)) / 2
        return band.read(Band.go_to, model.loss, y - model.x) + model.extra(y) + damping

    value = value_at(point)
    for width in WIDTHS:
        band.each(Band.round_off, model.loss, width)
        step = minimize_parabolas(band, model._replace(by_parabolas=True), Accuracy(1e-6)).point
        if not (lower := value_at(step)) < value:
            break
        point, value = step, lower
        if band.sum(Band.overshot) > 0.03 * band.count:
            return point, True
    return point, False
