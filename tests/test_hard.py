"""`converged` is never false on hard problems, and is said of nearly all of them."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from dprox_cli import solve

from .hard import CONVEX, FAMILIES, GAP, PLANTED, REGULARIZERS, problem


def seed_of(family, turn):
    return turn * len(FAMILIES) + FAMILIES.index(family)


def check(family, examples, turns, share):
    missed = {}

    # A smaller seed is no simpler a problem, so nothing is shrunk.
    @settings(max_examples=examples, phases=[Phase.generate])
    @given(st.integers(0, 10**6))
    def never_false(draw):
        for turn in range(draw * turns, (draw + 1) * turns):
            case = problem(seed_of(family, turn))
            result = solve(case.spec, **case.arrays)
            assert not (fault := case.fault(result)), f"{fault}\n{case}"
            missed[case.seed] = result.status != "converged" and f"{result.status}: {case}"

    never_false()
    reports = list(filter(None, missed.values()))
    assert len(reports) <= (1 - share) * len(missed), "\n".join(reports)


@pytest.mark.parametrize("loss", CONVEX)
def test_convex_fits_converge_and_only_at_the_optimum(loss):
    check(loss, examples=5, turns=len(REGULARIZERS), share=0.9)


@pytest.mark.parametrize("family", PLANTED)
def test_planted_signals_are_found_and_nothing_else_converges(family):
    check(family, examples=10, turns=1, share=0.75)


def claim(x, objective=0.0, gap=GAP):
    return SimpleNamespace(status="converged", solution=x, summary=SimpleNamespace(objective=objective, gap=gap))


@pytest.mark.parametrize("loss", CONVEX)
def test_the_verdict_catches_each_kind_of_false_claim(loss):
    balls = (problem(seed_of(loss, turn)) for turn in range(REGULARIZERS.index("ball"), 1000, len(REGULARIZERS)))
    case = next(case for case in balls if "active ball" in case.traits and len(case.traits) <= 3)
    x, value = case.reference, case.objective(case.reference)
    assert case.fault(claim(x, value)) is None
    assert "stated" in case.fault(claim(x, value * (1 - 1e-6)))
    assert "the gap is" in case.fault(claim(x, value, 2 * GAP))
    assert "above" in case.fault(claim(0.99 * x, case.objective(0.99 * x)))
    assert "infeasible" in case.fault(claim(np.full_like(x, 2 * case.spec["regularizer"]["radius"])))


@pytest.mark.parametrize("family", PLANTED)
def test_the_verdict_ignores_symmetries_and_nothing_more(family):
    case = problem(seed_of(family, 0))
    assert case.fault(claim(-case.truth)) is None
    assert "distance" in case.fault(claim(1.001 * case.truth))


@pytest.mark.parametrize("seed", [129, 709, 1019, 1129, 3299, 4699, 6659, 6989, 7799])
def test_weak_components_of_a_matrix_are_not_lost_to_noise_or_outliers(seed):
    case = problem(seed)
    result = solve(case.spec, **case.arrays)
    assert result.status != "converged" or case.fault(result) is None


@pytest.mark.parametrize("seed", [81, 830, 1001, 1030, 1154, 1550, 2684])
def test_of_many_minimizers_one_is_taken_that_rounding_does_not_spoil(seed):
    case = problem(seed)
    result = solve(case.spec, **case.arrays)
    assert result.status == "converged" and case.fault(result) is None
