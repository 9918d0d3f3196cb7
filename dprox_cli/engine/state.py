"""What the update reads (Method, replies) and what it writes (State)."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, empty_on_a_line
from .inner import InnerMap
from .jit import inlined
from .kernel import Kernel
from .losses import Loss
from .regularizers import Regularizer

# A reply is one row of numbers: this header, then the gradient's coefficients.
ROW, VALUE, ALONG, NORM2, HEADER = range(5)


class Method(NamedTuple):
    loss: Loss
    regularizer: Regularizer
    kernel: Kernel
    prox_linear: bool
    momentum: float


class State(NamedTuple):
    x: Floats
    previous: Floats
    # norm(x)^2, kept up to date in O(1). After a subgradient step it is only an upper bound.
    norm2: Floats
    gradient: Floats  # scratch
    trial: Floats  # scratch
    duals: Any  # scratch for a prox-linear batch: a column for each sample, the slopes in row 0; otherwise None


class Step(NamedTuple):
    """One subproblem's constants. While it is solved, x holds w = (grad d(y) - sum_j s_j g_j / (gamma B)) / phi."""

    phi: float  # phi(norm(y))
    length: float  # 1 / (gamma phi)
    share: float  # length / B


def new_state(start: Floats, joint_samples: int = 1) -> State:
    x, previous, gradient, trial = (aligned(start) for _ in range(4))
    duals = np.zeros((3, joint_samples)) if joint_samples > 1 else None
    return State(x, previous, np.array([start @ start], float), gradient, trial, duals)


def aligned(vector: Floats) -> Floats:
    """A copy that begins on a cache line."""
    copy = empty_on_a_line(vector.shape, vector.dtype)
    copy[:] = vector
    return copy


@inlined
def write_reply(inner: InnerMap, i: int, z: Floats, reply: Floats) -> None:
    reply[ROW] = i
    reply[VALUE], reply[ALONG], reply[NORM2] = inner.linearize(i, z, reply[HEADER:])
