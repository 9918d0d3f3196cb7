"""Default solves on one core, on all cores and on two MPI workers; and a prediction for more workers."""

import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from dprox_cli import cores, solve
from dprox_cli.adapter.runs import TUNING
from dprox_cli.jobs.launcher import launch_command
from dprox_cli.jobs.library import as_in_the_command
from dprox_cli.limits import usable_cores
from dprox_cli.problems.frames import specimen

from .measure import DPROX, on_one_core, side_by_side, table, timed, write_spec

PHASE = {"problem": {}, "data": {"generate": "gaussian", "samples": 16000, "dimension": 2000, "corrupted": 0.1}}
SCAN = {"generate": "frames", "samples": 256, "dimension": 128, "photons": 1000}
SPECS = {
    "phase retrieval, 16000 x 2000": PHASE,
    "quantile regression, 1e6 x 20": {
        "problem": {"kind": "linear", "loss": "quantile", "quantile": 0.8},
        "data": {"generate": "gaussian", "samples": 10**6, "dimension": 20, "noise": 1},
    },
    "ptychography, 256 of 128 x 128": {"problem": {"kind": "ptychography"}, "data": SCAN},
}
TWO = {"delay": {"kind": "mpi", "count": 2}}
PING = """
import time, numpy as np
from mpi4py import MPI
comm, x = MPI.COMM_WORLD, np.zeros(2000)
began = time.perf_counter()
for turn in range(20000):
    (comm.Send if turn % 2 == comm.rank else comm.Recv)(x, 1 - comm.rank)
print((time.perf_counter() - began) / 20000) if comm.rank == 0 else None
"""


def as_arrays(spec):
    """So that generating the data is not timed."""
    data, rng = spec["data"], np.random.default_rng(1)
    if data["generate"] == "frames":
        count = data["samples"]
        scan = specimen.scanned(specimen.Exposure(count, (128, 128), 0.75, 1000, 0, 0, 1), slice(0, count), False, None)
        return {name: scan[name] for name in ("frames", "probe", "positions")}
    A = rng.standard_normal((data["samples"], data["dimension"]))
    b = A @ rng.standard_normal(data["dimension"])
    return {"A": A, "b": b + rng.standard_t(3, len(b)) if "noise" in data else b**2 * (rng.random(len(b)) > 0.1)}


def on_cores(name, work):
    def alone():
        with on_one_core():
            return timed(work)

    times = side_by_side({"one": alone, "all": partial(timed, work)}, 9)
    return name, times["one"], times["all"], times["one"] / times["all"]


def read_once(A):
    with as_in_the_command(), cores.using(usable_cores()):
        cores.each(lambda rows: np.dot(rows, A[0]), np.split(A, 16))


def threads():
    for name, spec in SPECS.items():
        yield on_cores(name, partial(solve, {"problem": spec["problem"]}, **as_arrays(spec)))
    yield on_cores("one product with 16000 x 2000, by BLAS", partial(read_once, as_arrays(PHASE)["A"]))


def summary(folder, base, settings, *options):
    spec = write_spec(folder / "spec.toml", settings, base)
    found = json.loads(
        subprocess.check_output([DPROX, "run", spec, "-o", folder / "run.h5", "--force", "--json", "-q", *options])
    )
    assert found["status"] == "converged"
    return found


def ranks(folder, name, spec):
    """By the solver's clock, and then by the whole command's, which also starts the ranks and generates the data."""
    clocks = {"one": [], "two": []}

    def whole(key, settings, *options):
        return timed(lambda: clocks[key].append(summary(folder, spec, settings, *options)["seconds"]))

    times = side_by_side({"one": partial(whole, "one", {}, "--jobs", "1"), "two": partial(whole, "two", TWO)}, 4)
    one, two = map(min, clocks.values())
    return name, one, one / two, times["one"], times["one"] / times["two"]


def predictions(folder):
    """The simulated cluster, in units of a measured step, with the local steps that real workers would take."""
    launcher, environment = launch_command(2)
    message = float(subprocess.check_output([*launcher, "-c", PING], env=environment))

    def best(settings, *options, rounds=5):
        found = (summary(folder, PHASE, {"stop.distance": 1e-6} | settings, *options) for _ in range(rounds))
        return min(found, key=lambda run: run["seconds"])

    alone, threaded = best({}, "--jobs", "1"), best({}, "--jobs", "2")
    step, shared_step = (count * run["seconds"] / (run["epochs"] * 16000) for count, run in [(1, alone), (2, threaded)])
    brief = best({"algorithm.local_steps": 2, "delay": {"kind": "mpi", "count": 1}}, rounds=2)
    merge = max(brief["seconds"] / brief["iterations"] - 2 * step - 2 * message, message)
    print(f"A step takes {step * 1e6:.2f} us, a message {message * 1e6:.2f} us and a merge {merge * 1e6:.2f} us.\n")

    def predicted(workers, step):
        cluster = {"kind": "workers", "times": "fixed", "latency": message / step, "update_time": merge / step}
        steps = max(int(TUNING.in_flight_on_ranks * 2000 / workers), 2)
        found = best({"delay": cluster | {"count": workers, "sharded": True}, "algorithm.local_steps": steps}, rounds=1)
        return workers, found["epochs"] / alone["epochs"], alone["seconds"] / (found["virtual_time"] * step)

    rows = [predicted(workers, step) for workers in (2, 4, 8, 16, 64, 256)]
    table(["workers", "epochs, over one process's", "predicted speed-up"], rows)
    check = shared_step * 1e6, predicted(2, shared_step)[2], alone["seconds"] / best(TWO)["seconds"]
    table(["us a step while both cores read memory", "predicted with that, at two", "measured"], [check])


def main():
    table(["default solve", "one core", "all cores", "speed-up"], threads())
    large = PHASE | {"data": PHASE["data"] | {"samples": 48000, "dimension": 6000}}
    specs = {name: spec for name, spec in SPECS.items() if "quantile" not in name}
    specs["phase retrieval, 48000 x 6000"] = large
    specs["ptychography, 2560 of 128 x 128"] = {"problem": {"kind": "ptychography"}, "data": SCAN | {"samples": 2560}}
    with tempfile.TemporaryDirectory() as name:
        headers = ["two MPI workers", "solver's seconds on one core", "speed-up", "command's seconds", "speed-up"]
        table(headers, (ranks(Path(name), *case) for case in specs.items()))
        predictions(Path(name))
