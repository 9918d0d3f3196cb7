"""The engine's components, and other numbers that follow from a spec and its problem's size."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..engine.cache import call
from ..engine.jit import Floats
from ..engine.kernel import Kernel, polynomial_kernel
from ..engine.losses import Loss
from ..engine.losses.logistic import Logistic
from ..engine.losses.piecewise import Piecewise
from ..engine.passes import penalty_at, proximal_point
from ..engine.regularizers import Regularizer
from ..engine.regularizers.ball import Ball
from ..engine.regularizers.box import Box
from ..engine.regularizers.l1 import L1
from ..engine.state import Method, new_state
from ..errors import InputError
from ..problems.base import Model
from ..problems.shard import Shard, Shards, gathered
from ..spec import methods
from ..spec.schema import Spec

EUCLIDEAN = polynomial_kernel([0.5])

LOSSES: dict[str, Callable[[Any], Loss]] = {
    "absolute": lambda _: Piecewise(-1.0, 1.0, 0.0),
    "hinge": lambda _: Piecewise(0.0, 1.0, 0.0),
    "quantile": lambda options: Piecewise(-options.quantile, 1 - options.quantile, 0.0),
    "huber": lambda options: Piecewise(-options.delta, options.delta, 1.0),
    "squared": lambda _: Piecewise(-math.inf, math.inf, 1.0),
    "logistic": lambda _: Logistic(),
}


class Variables(NamedTuple):
    """What a regularizer must know about x."""

    edges: list[int]  # of its blocks; entries after the last are not regularized
    stretch: Floats  # the user's variables are stretch x, or a rotation of that
    start_norm: float

    def where_regularized(self, values: Any, otherwise: float) -> Floats:
        return np.where(np.arange(len(self.stretch)) < self.edges[-1], values, otherwise)


def _ball(radius: float, x: Variables) -> Ball:
    stretch = x.stretch[: x.edges[-1]]
    is_round = radius == math.inf or (x.edges == [0, len(x.stretch)] and bool(np.all(stretch == 1)))
    return Ball(radius, np.array(x.edges), x.stretch, radius / float(stretch.max()), is_round)


REGULARIZERS: dict[str, Callable[[Any, Variables], Regularizer]] = {
    "none": lambda _, x: _ball(math.inf, x),
    "ball": lambda options, x: _ball(options.radius * (x.start_norm if options.relative else 1.0), x),
    "l1": lambda options, x: L1(x.where_regularized(options.weight * x.stretch, 0.0)),
    "box": lambda options, x: Box(
        x.where_regularized(options.lower / x.stretch, -math.inf),
        x.where_regularized(options.upper / x.stretch, math.inf),
    ),
}


def build_method(spec: Spec, model: Model, shards: Shards, variables: Variables, threshold: float) -> Method:
    if model.is_complex and spec.regularizer.kind in ("l1", "box"):
        raise InputError(f'regularizer.kind = "{spec.regularizer.kind}" needs a real signal: set problem.real = true.')
    if getattr(spec.regularizer, "relative", False) and variables.start_norm == 0:
        raise InputError("regularizer.relative needs a start other than zero.")
    return Method(
        loss=LOSSES[spec.problem.loss](spec.problem),
        regularizer=REGULARIZERS[spec.regularizer.kind](spec.regularizer, variables),
        kernel=_kernel(spec, model, shards),
        prox_linear=spec.algorithm.prox_linear,
        momentum=spec.algorithm.momentum,
        threshold=threshold,
        scales=spec.safeguard.kind == "scale",
    )


def _kernel(spec: Spec, model: Model, shards: Shards) -> Kernel:
    if not isinstance(spec.kernel, methods.Polynomial):
        return EUCLIDEAN
    if spec.kernel.coefficients:
        return polynomial_kernel(spec.kernel.coefficients)
    # Lemma 12, for the growth bound q0 + q1 norm(x) at each of two points, with q0 = 1.
    q1 = model.growth / 2 * gathered(shards, Shard.energies).max() if model.is_quadratic else 0.0
    return polynomial_kernel([7 / 2, 10 / 3 * q1])


def safeguard_threshold(spec: Spec, budget: int) -> tuple[float, float]:
    """T, and the eta by which Theorems 4 and 5 make up for skipped replies."""
    guard = spec.safeguard
    if not isinstance(guard, methods.Guard):
        return math.inf, 1.0
    if guard.threshold is not None:
        return guard.threshold, 1.0
    power = float(budget) ** (guard.exponent or 0.0)
    if guard.r is None:
        return (guard.factor or 0.0) * power, 1.0
    if power <= guard.r:
        raise InputError(f"safeguard.r must be below K^exponent, which is {power:.6g}.")
    return (guard.workers or getattr(spec.delay, "count", 1)) * power / guard.r, 1 + guard.r / (power - guard.r)


def prox(method: Method, x: Floats, length: float) -> Floats:
    """The regularizer's Euclidean prox. With length 0, the nearest feasible point."""
    if method.regularizer.flat_radius() == math.inf:
        return x.copy()
    state = new_state(x)
    call(proximal_point, method._replace(kernel=EUCLIDEAN), state, length)
    return state.trial


def is_feasible(method: Method, x: Floats) -> bool:
    return bool(np.linalg.norm(x - prox(method, x, 0.0)) <= 1e-12 * np.linalg.norm(x))


def penalty(method: Method, x: Floats) -> float:
    return call(penalty_at, method.regularizer, x) if method.regularizer.flat_radius() < math.inf else 0.0
