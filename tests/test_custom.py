"""A user's own inner map."""

from pathlib import Path

import numpy as np
import pytest

from dprox_cli.errors import Failure, InputError
from dprox_cli.spec.loading import load
from tests.support import DEFAULTS, ROOT, begin, dprox, finish, json_of, make_spec, saved, solve, write_spec

EXAMPLE = (ROOT / "docs/examples/squares.py").read_text()
UNCOMPILABLE = EXAMPLE.replace("import numpy as np", "import fractions, numpy as np").replace(
    "2 * product", "float(fractions.Fraction(2)) * product"
)


def custom(source):
    Path("model.py").write_text(source)
    return {"problem": {"kind": "custom", "file": "model.py", "symmetry": "sign"}}


@pytest.mark.parametrize("source", [EXAMPLE, UNCOMPILABLE], ids=["compiled", "python"])
@pytest.mark.parametrize("method", ["dsegd", "dsepl"])
def test_a_copy_of_phase_retrieval_follows_the_built_in_one(method, source):
    settings = {"algorithm": {"method": method, "momentum": 0.3}, "delay": {"kind": "poisson", "mean": 4}}
    settings |= {"safeguard": {"kind": "skip", "threshold": 6}}
    run = begin(make_spec(**settings, **custom(source)))
    assert any("plain Python" in notice for notice in run.notices) == (source == UNCOMPILABLE)
    ours, built_in = finish(run), solve(**settings)
    np.testing.assert_allclose(ours.solution, built_in.solution, rtol=1e-9)
    np.testing.assert_allclose(ours.history["distance"], built_in.history["distance"], rtol=1e-9)


def test_the_documented_example_recovers_its_signal():
    summary = finish(begin(load(str(ROOT / "docs/examples/squares.toml")).spec())).summary
    assert summary.status == "converged" and summary.distance < 1e-9


def test_own_arrays_helpers_and_vectors_of_any_orientation():
    source = """
from math import exp
def decay(t, rate): return exp(-rate * t)
def inner(i, x, gradient, t, b):
    gradient[0], gradient[1] = decay(t[i], x[1]), -t[i] * x[0] * decay(t[i], x[1])
    return x[0] * decay(t[i], x[1]) - b[i]
"""
    t = np.linspace(0, 4, 200)
    b = 3 * np.exp(-0.7 * t)
    b[::10] = 9
    np.savetxt("t.csv", t)
    run = begin(make_spec(DEFAULTS, **custom(source), problem__dimension=2, data__arrays={"t": "t.csv"}, **saved(b=b)))
    assert not run.notices
    np.testing.assert_allclose(finish(run).solution, [3, 0.7], rtol=1e-9)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def inner(i, x, gradient:\n", r"model.py, line 1: SyntaxError"),
        ("import numpy\nnumpy.nothing\n", r"model.py, line 2: AttributeError"),
        ("def iner(i, x, gradient): pass", r"defines no 'inner'. Did you mean 'iner'"),
        ("def inner(i, x, gradient, Z): pass", r"takes 'Z', but the arrays in \[data\] are: A, b"),
        ("def inner(i, x, gradient):\n    return 1.0, gradient", r"return one real number"),
        ("def inner(i, x, gradient):\n    x[0] = 1\n    return 0.0", r"line 2: ValueError: .*read-only"),
    ],
)
def test_mistakes_are_found_before_the_run(source, message):
    with pytest.raises(InputError, match=message):
        solve(**custom(source))


@pytest.mark.parametrize("source", [EXAMPLE, UNCOMPILABLE], ids=["compiled", "python"])
def test_an_error_during_the_run_names_its_line(source):
    faulty = source.replace(
        "    return", "    if i == 7 and x[0] != START[0] and x[0] != 0:\n        product = b[1000]\n    return"
    )
    start = np.full(6, 0.4)
    np.save("start.npy", start)
    with pytest.raises(Failure, match=r"model.py, line 10: IndexError"):
        solve(**custom(faulty + "START = np.full(1, 0.4)\n"), start={"kind": "file", "file": "start.npy"})


def test_check_tests_the_gradient():
    assert "agrees with finite differences" in dprox("check", write_spec(**custom(EXAMPLE))).stdout
    wrong = write_spec(**custom(EXAMPLE.replace("2 * product", "2.01 * product")))
    assert "disagrees with finite differences" in dprox("check", wrong, status=2).stderr


def test_an_edit_reaches_a_continued_sweep_and_reading_runs_no_code():
    spec = write_spec(**custom(EXAMPLE), sweep={"seed": [1, 2]})
    before = json_of(dprox("sweep", spec, "--json"))
    custom(EXAMPLE.replace("- b[i]", "+ b[i]") + "open('ran', 'w').close()\n")
    for command in (["show"], ["plot"], ["export", "--cell", 0, "-o", "x.npy"]):
        dprox(*command, "spec.h5")
    assert not Path("ran").exists()
    after = json_of(dprox("sweep", spec, "--json"))
    assert Path("ran").exists() and all(
        old["objective"] != new["objective"] for old, new in zip(before, after, strict=True)
    )


def test_a_function_is_evaluated_only_near_the_users_start():
    source = """
import math, fractions
def inner(i, x, gradient, b):
    gradient[0] = float(fractions.Fraction(1)) / (x[0] - 1.5)
    return math.log(x[0] - 1.5) - b[i]
"""
    np.save("start.npy", [9.0])
    settings = {"problem__dimension": 1, "start": {"kind": "file", "file": "start.npy"}, **saved(b=np.full(20, 2.0))}
    assert solve(DEFAULTS, **custom(source), **settings).solution == pytest.approx([1.5 + np.exp(2)])


def test_gradients_of_one_length_are_not_taken_for_repeats():
    rng = np.random.default_rng(0)
    A, x = rng.choice([-1.0, 1.0], (200, 10)), rng.standard_normal(10)
    source = "def inner(i, x, gradient, A, b):\n    gradient[:] = A[i]\n    return A[i] @ x - b[i]\n"
    result = solve(DEFAULTS, **custom(source), **saved(A=A, b=A @ x))
    assert (result.summary.status, result.summary.message) == ("converged", "")
    np.testing.assert_allclose(result.solution, x, atol=1e-9)


def test_what_fails_only_after_the_target_is_met_is_no_error():
    source = """
def inner(i, x, gradient):
    if x[0] > 50:
        raise ValueError("too far")
    gradient[0] = -1.0
    return 100.0 - x[0]
"""
    settings = custom(source) | {"problem__dimension": 1, "data": {}, "step__gamma": 1} | saved(b=np.ones(4))
    assert solve(**settings, stop__objective=80).summary.status == "converged"
    with pytest.raises(Failure, match="too far"):
        solve(**settings, stop__objective=20)
