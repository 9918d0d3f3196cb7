"""The one update behind DSGD, DSPL, DSEGD and DSEPL, on every executor."""

import math

from ..arrays import Floats
from .gate import DROPPED
from .inner import InnerMap
from .jit import inlined
from .losses import Loss
from .mirror import needs_mirror, settle
from .prox_linear import solve_model
from .state import HEADER, NORM2, ROW, VALUE, Method, State, Step
from .vectors import assign


@inlined
def update(inner: InnerMap, method: Method, state: State, replies: Floats, delay: int, length: float) -> bool:
    """x = argmin model(x) + omega(x) + V(x, y) / length, from one batch of replies. True if that took a prox."""
    if length == DROPPED:
        if method.momentum > 0:
            assign(state.previous, state.x)
        return False
    if method.momentum > 0:
        _extrapolate(state, method.momentum)
    step = step_at(method, state.norm2[0], length, len(replies))
    if not method.prox_linear:
        moved = 0.0
        for j in range(len(replies)):
            moved += add_subgradient(inner, method.loss, replies[j], -step.share, state.x)
        state.norm2[0] = (math.sqrt(state.norm2[0]) + moved) ** 2
    else:
        solve_model(inner, method, state, step, replies, state.duals, delay == 0 and method.momentum == 0)
    takes_prox = needs_mirror(method, state.norm2[0])
    if takes_prox:
        settle(method, state, step)
    return takes_prox


@inlined
def step_at(method: Method, centre_norm2: float, length: float, batch: int) -> Step:
    kernel = method.kernel
    phi = kernel.phi_at(math.sqrt(centre_norm2)) if kernel.is_curved() else kernel.phi_coefficients[0]
    return Step(phi, length / phi, length / (phi * batch))


@inlined
def add_subgradient(inner: InnerMap, loss: Loss, reply: Floats, factor: float, x: Floats) -> float:
    """x += factor s g. Returns the length of that move."""
    factor *= loss.slope(reply[VALUE])
    if factor != 0:
        inner.move(int(reply[ROW]), reply[HEADER:], factor, x)
    return abs(factor) * math.sqrt(reply[NORM2])


@inlined
def _extrapolate(state: State, momentum: float) -> None:
    x, previous, norm2 = state.x, state.previous, 0.0
    for j in range(len(x)):
        centre = x[j] + momentum * (x[j] - previous[j])
        previous[j], x[j] = x[j], centre
        norm2 += centre * centre
    state.norm2[0] = norm2
