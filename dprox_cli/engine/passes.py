"""Passes over all of a process's samples. `scratch` must have room for a gradient's coefficients."""

from .jit import Floats, Integers, compiled
from .losses import Loss
from .mirror import mirror
from .problems import Problem
from .prox_linear import sweep
from .regularizers import Regularizer
from .state import HEADER, NORM2, VALUE, Method, State, Step, write_reply


@compiled
def total_loss(problem: Problem, loss: Loss, x: Floats, samples: int, scratch: Floats) -> float:
    total = 0.0
    for i in range(samples):
        total += loss.value(problem.linearize(i, x, scratch[: problem.width()])[0])
    return total


def evaluate(problem: Problem, loss: Loss, x: Floats, samples: int, scratch: Floats) -> float:
    return total_loss(problem, loss, x, samples, scratch)


def linearize_all(
    problem: Problem,
    x: Floats,
    order: Integers,
    weights: Floats,
    replies: Floats,
    headers: Floats,
    total: Floats,
) -> None:
    """For the rows in `order`: write each c and <g, g> to `headers`, and add each weighted g to `total`.

    The replies are kept if `replies` has room for more than one.
    """
    for j in range(len(order)):
        reply = replies[min(j, len(replies) - 1)]
        write_reply(problem, order[j], x, reply)
        headers[0, j], headers[1, j] = reply[VALUE], reply[NORM2]
        if weights[j] != 0:
            problem.prefetch(order[min(j + 1, len(order) - 1)])
            problem.move(order[j], reply[HEADER:], weights[j], total)


def relax_all(problem: Problem, method: Method, state: State, step: Step, replies: Floats, slopes: Floats) -> None:
    sweep(problem, method, state, step, replies, slopes)


def loss_terms(loss: Loss, values: Floats, slopes: Floats, losses: Floats, gaps: Floats) -> None:
    """h(c), and the duality gap h(c) + h*(s) - s c, which is 0 exactly when s is a slope of h at c."""
    for j in range(len(values)):
        best = loss.slope(values[j])
        losses[j] = loss.value(values[j])
        gaps[j] = (best - slopes[j]) * values[j] + (loss.conjugate(slopes[j]) - loss.conjugate(best))


def proximal_point(method: Method, state: State, length: float) -> None:
    """Write the prox of `state.x` to `state.trial`."""
    mirror(method, state, Step(1.0, length, length), 0.0)


def penalty_at(regularizer: Regularizer, x: Floats) -> float:
    return regularizer.value(x)
