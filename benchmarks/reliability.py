"""Statuses on 1,000 hard problems. `python -m benchmarks.reliability SEED ...` runs only those."""

import sys
import time
from collections import Counter, defaultdict

from dprox_cli import solve
from tests.hard import CONVEX, FAMILIES, PLANTED, problem

from .measure import table

COLUMNS = ["problems", "converged", "unconfirmed", "budget", "other", "false converged", "seconds"]


SEEDS = range(100_000, 101_000)  # none that a fix was made for: after such a fix, move on to others


def trial(case):
    """Counts for the table, and what went wrong, if anything."""
    began = time.perf_counter()
    try:
        result = solve(case.spec, **case.arrays)
        seconds, status, fault = time.perf_counter() - began, result.status, case.fault(result)
    except Exception as error:  # one crash must not hide the other results
        return {"problems": 1, "other": 1}, f"CRASHED: {error!r}"
    counts = {"problems": 1, status if status in COLUMNS else "other": 1, "seconds": seconds}
    if status == "converged":
        return counts | {"false converged": int(bool(fault))}, fault and f"FALSE: {fault}"
    reference = f" against {case.objective(case.reference)!r}" if case.family in CONVEX else ""
    return counts, f"{status} at {result.summary.objective!r}{reference}: {result.summary.message}"


def main(seeds=SEEDS):
    totals = defaultdict(Counter)
    for case in map(problem, seeds):
        counts, trouble = trial(case)
        for group in (case.family, "all convex" if case.family not in PLANTED else "all nonconvex"):
            totals[group].update(counts)
        if trouble:
            print(f"- {case}\n  {trouble}", flush=True)
    print()
    groups = [group for group in [*FAMILIES, "all convex", "all nonconvex"] if group in totals]
    table(["family", *COLUMNS], ([group, *(totals[group][column] for column in COLUMNS)] for group in groups))


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or SEEDS)
