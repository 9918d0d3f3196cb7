"""Prox-linear steps on all samples at once, by the engine's own dual ascent with the slopes kept between steps.

The slopes are Lagrange multipliers, so they also measure how far a point is from stationary.
"""

from typing import Any

import numpy as np

from ..engine.cache import call
from ..engine.jit import Floats
from ..engine.passes import loss_terms, relax_all
from ..engine.state import Method, Step, new_state
from ..problems.shard import Linearization, Shard, Shards, joined, linearize
from ..streams import Stream, generator
from .components import EUCLIDEAN, prox


class FullBatch:
    """Per-sample arrays are in the order of `linearize`'s latest shuffle. With `stated`, x is the user's."""

    def __init__(self, shards: Shards, method: Method, samples: int, *, stated: bool = False) -> None:
        self.shards, self.method, self.stated = shards, method._replace(kernel=EUCLIDEAN), stated
        self.slopes = np.zeros(samples)  # by sample
        self._order = np.arange(samples)

    def linearize(self, x: Floats, shuffle: int) -> Linearization:
        """Replace each c_i by its linear model at x. The gradient is the mean of the slopes times the g_i."""
        orders, parts = zip(*self.shards.each(_linearize, x, self.slopes, shuffle, self.stated), strict=True)
        self._order, whole = np.concatenate(orders), joined(list(parts))
        return whole._replace(gradient=whole.gradient / len(self.slopes))

    def ascend(self, dual_point: Floats, length: float, sweeps: int) -> Floats:
        """Improve the slopes for min model(x) + omega(x) + norm(x - centre)^2 / (2 length).

        `dual_point` is centre - length gradient. Returns the x that the new slopes give.
        """
        step = Step(1.0, length, length / len(self.slopes))
        slopes = self.slopes[self._order]
        for _ in range(sweeps):
            for number in range(self.shards.count):
                arguments = (self.method, dual_point, step, slopes, self.stated)
                dual_point, rows, improved = self.shards.each(_sweep, *arguments, only=number)[0]
                slopes[rows] = improved
        self.slopes[self._order] = slopes
        return prox(self.method, dual_point, length)

    def losses_and_gaps(self, values: Floats) -> Floats:
        terms = np.empty((2, len(values)))
        call(loss_terms, self.method.loss, values, self.slopes[self._order], terms[0], terms[1])
        return terms


def _problem(shard: Shard, stated: bool) -> Any:
    return shard.stated if stated else shard.problem


def _linearize(shard: Shard, x: Floats, slopes: Floats, shuffle: int, stated: bool) -> tuple[Any, Linearization]:
    problem = _problem(shard, stated)
    order = generator(shuffle, Stream.SOLVER).permutation(shard.count)
    weights = slopes[shard.rows][order]
    return order + shard.rows.start, linearize(problem, x, order, weights, shard.replies)


def _sweep(shard: Shard, method: Method, w: Floats, step: Step, slopes: Floats, stated: bool) -> tuple[Any, ...]:
    state, own = new_state(w), slopes[shard.rows].copy()
    call(relax_all, _problem(shard, stated), method, state, step, shard.replies, own)
    return state.x, shard.rows, own
