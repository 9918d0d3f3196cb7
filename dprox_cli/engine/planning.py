"""Turning a sequence of delays into the order in which replies are computed."""

from .jit import Integers
from .simulate import Indices, Plan


def order_requests(delays: Integers, horizon: int, plan: Plan, sources: Indices) -> None:
    """Counting sort of requests by the iteration that they are computed before.

    Request k is due at iteration k of the block. `delays` reaches `horizon` iterations past the block's
    end. A delay beyond the horizon goes back to the run's start, and is answered when it is due.
    """
    length = len(plan.arrivals)
    for k in range(len(delays)):
        plan.at_start[k] = delays[k] > horizon
        source = k if plan.at_start[k] else k - delays[k]
        # Requests of other blocks are sorted to the end, where nothing reads them.
        sources[k] = source if 0 <= source < length else length
        plan.first[sources[k]] += 1
    for k in range(length):
        plan.first[k + 1] += plan.first[k]
    for k in range(len(delays) - 1, -1, -1):
        plan.first[sources[k]] -= 1
        plan.order[plan.first[sources[k]]] = k
