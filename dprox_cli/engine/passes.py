"""Passes over all of a shard's samples. An empty array stands for an input or an output that is not wanted."""

import math

import numpy as np

from ..arrays import Floats, Indices
from .cache import call
from .inner import InnerMap
from .kernel import EUCLIDEAN
from .losses import Loss
from .mirror import mirror
from .regularizers import Regularizer
from .state import Method, State, Step, new_state
from .vectors import clear

NOTHING = np.empty(0)


def sum_losses(
    inner: InnerMap,
    loss: Loss,
    points: Floats,
    size: int,
    first: int,
    end: int,
    weights: Floats,
    scratch: Floats,
    totals: Floats,
) -> None:
    """Sum the losses at each of the points, which have `size` entries. `scratch` is for a gradient's coefficients."""
    clear(totals)
    for i in range(first, end):
        weight = weights[i] if len(weights) else 1.0
        for k in range(len(points)):
            totals[k] += weight * loss.value(inner.linearize(i, points[k, :size], scratch)[0])


def linearize_all(
    inner: InnerMap,
    x: Floats,
    first: int,
    values: Floats,
    norms2: Floats,
    coefficients: Floats,
    weights: Floats,
    total: Floats,
) -> None:
    """From row `first` on, write each c and <g, g>, and add each weighted g to `total`.

    The gradients' coefficients are kept if there is more than one row for them.
    """
    for k in range(len(values)):
        own = coefficients[min(k, len(coefficients) - 1)]
        values[k], _, norms2[k] = inner.linearize(first + k, x, own)
        if len(weights) and weights[k] != 0:
            inner.prefetch(first + min(k + 1, len(values) - 1))
            inner.move(first + k, own, weights[k], total)


def multiply(
    inner: InnerMap,
    first: int,
    coefficients: Floats,
    direction: Floats,
    products: Floats,
    weights: Floats,
    total: Floats,
) -> None:
    """From row `first` on: products = J direction, and total += J'(weights products) while a row is in the cache."""
    for k in range(len(coefficients)):
        if len(weights) and weights[k] == 0:
            continue
        product = inner.gradient_dot(first + k, coefficients[k], direction) if len(direction) else 1.0
        if len(products):
            products[k] = product
        if len(weights):
            inner.prefetch(first + min(k + 1, len(coefficients) - 1))
            inner.move(first + k, coefficients[k], weights[k] * product, total)


def sparse_multiply(
    values: Floats,
    columns: Indices,
    starts: Indices,
    first: int,
    end: int,
    total: Floats,
    weights: Floats,
    direction: Floats,
    products: Floats,
    squared: bool,
) -> None:
    """As `multiply`, for some rows of a CSR matrix. With `squared`, the squares of its entries are added."""
    for i in range(first, end):
        product = 0.0 if len(direction) else 1.0
        for entry in range(starts[i], starts[i + 1] if len(direction) else starts[i]):
            product += values[entry] * direction[columns[entry]]
        if len(products):
            products[i] = product
        if len(weights) and weights[i] != 0:
            factor = weights[i] * product
            for entry in range(starts[i], starts[i + 1]):
                total[columns[entry]] += factor * values[entry] * (values[entry] if squared else 1.0)


def sparse_gram(
    values: Floats, columns: Indices, starts: Indices, first: int, end: int, half: Floats, weights: Floats
) -> None:
    """Add to `half` a matrix that, plus its transpose, is A' diag(weights) A for some rows A of a CSR matrix."""
    for i in range(first, end):
        for entry in range(starts[i], starts[i + 1]):
            scaled, row = weights[i] * values[entry], half[columns[entry]]
            row[columns[entry]] += scaled * values[entry] / 2
            for other in range(starts[i], entry):
                row[columns[other]] += scaled * values[other]


def loss_terms(loss: Loss, values: Floats, losses: Floats, slopes: Floats, curvatures: Floats) -> None:
    for j in range(len(losses)):
        losses[j] = loss.value(values[j])
    for j in range(len(slopes)):
        slopes[j] = loss.slope(values[j])
    for j in range(len(curvatures)):
        curvatures[j] = loss.curvature(values[j])


def duality_gaps(loss: Loss, values: Floats, slopes: Floats, gaps: Floats) -> None:
    """h(c) + h*(s) - s c, which is 0 exactly when s is a slope of h at c."""
    for j in range(len(values)):
        best = loss.slope(values[j])
        gaps[j] = (best - slopes[j]) * values[j] + (loss.conjugate(slopes[j]) - loss.conjugate(best))


def _proximal_point(method: Method, state: State, length: float) -> None:
    mirror(method, state, Step(1.0, length, length), 0.0)


def _penalty(regularizer: Regularizer, x: Floats) -> float:
    return regularizer.value(x)


def prox(method: Method, x: Floats, length: float) -> Floats:
    """The regularizer's Euclidean prox. With length 0, the nearest feasible point."""
    if method.regularizer.flat_radius() == math.inf:
        return x.copy()
    state = new_state(x)
    call(_proximal_point, method._replace(kernel=EUCLIDEAN), state, length)
    return state.trial


def is_feasible(method: Method, x: Floats) -> bool:
    return bool(np.linalg.norm(x - prox(method, x, 0.0)) <= 1e-12 * np.linalg.norm(x))


def penalty(regularizer: Regularizer, x: Floats) -> float:
    return call(_penalty, regularizer, x) if regularizer.flat_radius() < 0 else 0.0
