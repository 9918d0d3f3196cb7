"""The loops of an interior-point step, over many one-dimensional functions. `finish.pieces` says what they mean."""

from typing import NamedTuple

from ..arrays import Floats


class Path(NamedTuple):
    """A column for each function. Where there are two rows, they are for the lower and the upper bound on s."""

    weights: Floats
    t: Floats
    s: Floats
    slacks: Floats
    multipliers: Floats  # at the end, the part of t beyond the kink
    curvatures: Floats
    excess: Floats  # s changes by curvature (t_change + excess)
    aims: Floats
    s_change: Floats
    multiplier_changes: Floats


def find_curvatures(path: Path, bends: Floats) -> None:
    """`bends` are the second derivatives of h*, or empty if it is 0."""
    for j in range(len(path.t)):
        path.curvatures[j] = bends[j] if len(bends) else 0.0
    for side in range(len(path.slacks)):
        for j in range(len(path.t)):
            path.curvatures[j] += path.multipliers[side, j] / path.slacks[side, j]
    for j in range(len(path.t)):
        path.curvatures[j] = 1 / path.curvatures[j]


def find_pulls(path: Path, beyond: Floats, barrier: float, correction: float, pulls: Floats) -> None:
    for j in range(len(path.t)):
        path.excess[j] = beyond[j]
    for side in range(len(path.slacks)):
        sign, aims = 1 - 2 * side, path.aims[side]
        for j in range(len(path.t)):
            second_order = sign * path.s_change[j] * path.multiplier_changes[side, j]
            aims[j] = (barrier - correction * second_order) / path.slacks[side, j] if barrier else 0.0
            path.excess[j] += sign * aims[j]
    for j in range(len(path.t)):
        pulls[j] = path.s[j] + path.curvatures[j] * path.excess[j]


def find_changes(path: Path, t_change: Floats, shares: Floats) -> tuple[float, float, float]:
    """Writes how fast the multipliers and the slacks change beside their size. Returns the last three of a `Room`."""
    for j in range(len(path.t)):
        path.s_change[j] = path.curvatures[j] * (t_change[j] + path.excess[j])
    by_primal = by_dual = by_both = 0.0
    for side in range(len(path.slacks)):
        for j in range(len(path.t)):
            slack, multiplier = path.slacks[side, j], path.multipliers[side, j]
            slack_change = (1 - 2 * side) * path.s_change[j]
            relative = slack_change / slack
            path.multiplier_changes[side, j] = change = path.aims[side, j] - multiplier * (1 + relative)
            shares[0, side, j], shares[1, side, j] = change / multiplier, relative
            by_primal += path.weights[j] * slack * change
            by_dual += path.weights[j] * slack_change * multiplier
            by_both += path.weights[j] * slack_change * change
    return by_primal, by_dual, by_both


def take_step(path: Path, t_change: Floats, primal: float, dual: float) -> float:
    """Returns the complementarity after it."""
    for j in range(len(path.t)):
        path.t[j] += primal * t_change[j]
        path.s[j] += dual * path.s_change[j]
    total = 0.0
    for side in range(len(path.slacks)):
        for j in range(len(path.t)):
            path.multipliers[side, j] += primal * path.multiplier_changes[side, j]
            path.slacks[side, j] += dual * (1 - 2 * side) * path.s_change[j]
            total += path.weights[j] * path.slacks[side, j] * path.multipliers[side, j]
    return total
