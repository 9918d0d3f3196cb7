"""Real ranks. To test another MPI, set TEST_MPIEXEC to its launcher, and run: pytest tests/test_mpi.py -m any_mpi"""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from dprox_cli.errors import InputError
from dprox_cli.executors.mpi import world
from dprox_cli.spec.loading import load, parse
from dprox_cli.trace import hdf5
from tests.support import (
    ROOT,
    assert_same_run,
    begin,
    dprox,
    finish,
    json_of,
    saved,
    solve,
    start,
    wait_until,
    write_spec,
)
from tests.test_custom import EXAMPLE, custom

pytest.importorskip("mpi4py")

ENDLESS = {"delay": {"kind": "mpi", "count": 2, "wait": 0.001}, "stop__iterations": 10**7, "record__every": 50}
# A user's own launcher. This one, with these settings, listens on no network address.
OTHER = shlex.split(os.environ.get("TEST_MPIEXEC", ""))
MPIEXEC = [*(OTHER or [str(Path(sys.executable).with_name("mpiexec.gforker"))]), "-n", "3"]
LOCAL = os.environ | {"UCX_TLS": "self,sm"}


def on(ranks):
    return [*OTHER, "-n", str(ranks)] if OTHER else []


def run_and_replay(**settings):
    settings = {"delay": {"kind": "mpi", "count": 3}, "stop__iterations": 600, "step__gamma": 200} | settings
    dprox("run", write_spec(record__schedule=True, **settings), "-o", "real.h5", prefix=on(4))
    real = hdf5.read(Path("real.h5"))
    replay = {"delay.kind": "replay", "delay.file": "real.h5"}
    replayed = finish(begin(parse(real.spec).spec(replay)))
    np.testing.assert_allclose(replayed.solution, real.solution, rtol=1e-7, atol=1e-10)
    np.testing.assert_allclose(replayed.history["objective"], real.history["objective"], rtol=1e-7)
    assert replayed.summary.skipped == real.summary.skipped
    assert real.arrays["workers/replies"].sum() == real.summary.iterations == 600
    assert 0 < real.arrays["schedule/delays"].sum() <= 2 * 600  # Lemma 3
    return real


@pytest.mark.any_mpi
@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm__method": "dspl", "kernel": {"kind": "polynomial", "coefficients": [0.5, 0.3]}},
        {"algorithm": {"method": "dsgd", "batch": 4}, "regularizer": {"kind": "ball", "radius": 0.8}},
        {"algorithm": {"method": "dsegd", "momentum": 0.5}, "safeguard": {"kind": "scale", "threshold": 1}},
        {"algorithm": {"method": "dsepl", "momentum": 0.5, "batch": 3}},
        {"problem": {"kind": "matrix-completion", "rank": 2}, "data__dimension": [9, 7]},
        {"problem": {"kind": "linear", "intercept": True}, "regularizer": {"kind": "l1", "weight": 0.1}},
    ],
    ids=str,
)
def test_replay_reproduces_a_real_run(settings):
    run_and_replay(**settings)


@pytest.mark.any_mpi
@pytest.mark.parametrize("guard", ["skip", "restart"])
def test_a_straggler(guard):
    delay = {"kind": "mpi", "count": 3, "wait": [0.0003, 0.0003, 0.02]}
    real = run_and_replay(delay=delay, safeguard={"kind": guard, "threshold": 10})
    replies = real.arrays["workers/replies"]
    assert replies[2] < replies[:2].min() / 3
    if guard == "skip":
        assert 0 < real.summary.skipped <= 3 * 600 / 10  # Lemma 4
    else:
        assert real.summary.skipped == 0 and real.summary.delay_max <= 10


def test_the_papers_asynchronous_experiment():
    [run] = json_of(
        dprox("run", ROOT / "specs/mpi.toml", "--json", "--set", "stop.epochs=400", "--set", "delay.wait=1e-5")
    )
    assert run["status"] == "converged" and run["distance"] <= 1e-6 and run["epochs"] <= 40


@pytest.mark.any_mpi
def test_defaults_on_sharded_ill_conditioned_files():
    rng = np.random.default_rng(0)
    A, x = rng.standard_normal((300, 10)) * np.logspace(0, 4, 10), rng.standard_normal(10)
    b = (A @ x) ** 2 * (rng.random(300) > 0.1)
    spec = write_spec(
        base={"problem": {}, "delay": {"kind": "mpi", "count": 2}}, record__schedule=True, **saved(A=A, b=b, truth=x)
    )
    [run] = json_of(dprox("run", spec, "--json", prefix=on(3)))
    assert run["status"] == "converged" and run["distance"] < 1e-9
    np.testing.assert_array_equal(hdf5.read(Path("spec.h5")).arrays["outliers"], np.flatnonzero(b == 0))
    replayed = finish(begin(load(spec, ["delay.kind=replay", "delay.file=spec.h5"]).spec()))
    assert replayed.summary.distance < 1e-9


@pytest.mark.any_mpi
@pytest.mark.parametrize(
    ("kind", "data", "error"),
    [
        ("phase-retrieval", {"generate": "gaussian", "samples": 4800, "dimension": 480, "corrupted": 0.1}, 1e-8),
        ("ptychography", {"generate": "frames", "dimension": 32, "photons": 1000, "corrupted": 0.005}, 0.05),
        ("fourier-ptychography", {"generate": "frames", "dimension": 32, "photons": 1000}, 0.03),
        ("coded-diffraction", {"generate": "frames", "dimension": 32, "corrupted": 0.05}, 1e-5),
    ],
)
def test_defaults_with_local_steps(kind, data, error):
    spec = write_spec(base={"problem": {"kind": kind}, "data": data, "delay": {"kind": "mpi", "count": 2}})
    [run] = json_of(dprox("run", spec, "--json", prefix=on(3)))
    assert run["status"] == "converged" and run["distance"] < error


def test_a_slow_worker_does_not_cost_its_frames():
    data = {"generate": "frames", "dimension": 32, "corrupted": 0.05}
    delay = {"kind": "mpi", "count": 2, "wait": [0.003, 0]}
    spec = write_spec(base={"problem": {"kind": "coded-diffraction"}, "data": data, "delay": delay})
    [run] = json_of(dprox("run", spec, "--json"))
    assert run["status"] == "converged" and run["distance"] < 1e-5


@pytest.mark.any_mpi
def test_workers_finish_a_convex_fit_together():
    base = {"problem": {"kind": "linear", "loss": "quantile", "quantile": 0.2}}
    base["data"] = {"generate": "gaussian", "samples": 30_000, "dimension": 8, "noise": 1}
    [run] = json_of(dprox("run", write_spec(base=base, delay={"kind": "mpi", "count": 2}), "--json", prefix=on(3)))
    assert run["status"] == "converged" and run["gap"] <= 1e-8
    assert run["objective"] == pytest.approx(solve(base).summary.objective, rel=1e-8)


CRASHING = """
from dprox_cli.cli import main
from dprox_cli.executors.mpi.worker import Worker
Worker.{}
main()
"""


@pytest.mark.any_mpi
@pytest.mark.parametrize(
    ("damage", "error"),
    [("_work = None", "TypeError"), ("load = lambda: 0", "PicklingError")],
    ids=["in a worker", "in the master while it asks"],
)
def test_an_uncaught_error_ends_the_job(damage, error):
    command = [*MPIEXEC, sys.executable, "-c", CRASHING.format(damage), "run", write_spec(delay={"kind": "mpi"})]
    done = subprocess.run(command, env=LOCAL, capture_output=True, text=True, timeout=100)
    assert done.returncode != 0 and error in done.stderr


def test_the_shell_of_an_interactive_job_is_no_rank():
    shell = {"SLURM_PTY_PORT": "1", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0", "PMI_SIZE": "4", "PMI_RANK": "0"}
    [run] = json_of(dprox("run", write_spec(), "--json", env=LOCAL | shell))
    assert run["iterations"] == 200


@pytest.fixture
def running():
    """A command in mid-run, and its ranks by number."""
    started = []

    def launch(prefix=(), **settings):
        shared_memory = set(Path("/dev/shm").glob("mpich*"))
        process = start(
            "run", write_spec(**ENDLESS | settings), "-o", "run.h5", prefix=prefix, env=LOCAL if prefix else None
        )
        started.append(process)
        wait_until(lambda: Path("run.h5").exists() or process.poll() is not None)
        family = psutil.Process(process.pid).children(recursive=True)
        time.sleep(0.2)
        ranks = {int(child.environ()["PMI_RANK"]): child for child in family if "PMI_RANK" in child.environ()}
        if not prefix:
            own = {mapped.path for rank in ranks.values() for mapped in rank.memory_maps()}
            assert not own & {str(path) for path in set(Path("/dev/shm").glob("mpich*")) - shared_memory}
        return process, family, ranks

    yield launch
    for process in started:
        process.kill()


def assert_ends(process, family, status):
    began = time.monotonic()
    output = "".join(process.communicate(timeout=30))
    wait_until(lambda: not any(child.is_running() and child.status() != "zombie" for child in family), 10)
    assert process.returncode == status and time.monotonic() - began < 5 and "Traceback" not in output, output
    return output, hdf5.read(Path("run.h5")).summary


def test_no_network_socket_then_ctrl_c_then_resume(running):
    process, family, ranks = running()
    assert len(ranks) == 3
    assert not [link for member in [psutil.Process(process.pid), *family] for link in member.net_connections("inet")]
    process.send_signal(signal.SIGINT)
    _, summary = assert_ends(process, family, 130)
    assert summary.status == "interrupted" and summary.iterations > 0
    before = hdf5.read(Path("run.h5")).history

    process = start("run", "--resume", "-o", "run.h5")
    wait_until(lambda: hdf5.read(Path("run.h5")).summary.status == "running")
    time.sleep(0.3)
    process.terminate()
    assert assert_ends(process, [], 130)[1].iterations > summary.iterations
    after = hdf5.read(Path("run.h5")).history
    np.testing.assert_array_equal(after["objective"][: len(before["objective"]) - 1], before["objective"][:-1])


@pytest.mark.parametrize(("rank", "name"), [(2, "MPI worker 1"), (0, "the MPI master")])
def test_a_killed_rank(running, rank, name):
    process, family, ranks = running()
    ranks[rank].kill()
    output, summary = assert_ends(process, family, 1)
    assert f"{name} was killed" in output and summary.status == "failed"


def test_a_killed_command_leaves_no_ranks(running):
    process, family, _ = running()
    process.kill()
    assert assert_ends(process, family, -9)[1].status == "running"


@pytest.mark.parametrize("prefix", [(), MPIEXEC], ids=["local", "mpiexec"])
def test_a_worker_that_raises(running, prefix):
    source = EXAMPLE.replace("    return", "    assert not Path('fail').exists(), 'broken sensor'\n    return")
    process, family, _ = running(prefix, **custom(source + "from pathlib import Path\n"))
    Path("fail").touch()
    output, summary = assert_ends(process, family, 1)
    assert "model.py, line 9: AssertionError: broken sensor" in output and summary.status == "failed"


def test_ctrl_c_under_a_users_launcher(running):
    process, family, ranks = running(MPIEXEC)
    for rank in ranks.values():
        rank.send_signal(signal.SIGINT)
    output, summary = assert_ends(process, family, 130)
    assert summary.status == "interrupted" and "MPICH" not in output


def test_refusals(monkeypatch):
    spec = write_spec(delay={"kind": "mpi", "count": 5})
    assert "needs 6 ranks, not 3" in dprox("run", spec, prefix=MPIEXEC, env=LOCAL, status=2).stderr
    # What a rank sees when the launcher belongs to another MPI.
    assert "different MPIs" in dprox("run", spec, env=LOCAL | {"OMPI_COMM_WORLD_SIZE": "6"}, status=2).stderr
    spec = write_spec(delay={"kind": "mpi", "count": 2}, data={}, **saved(A=np.ones((5, 2)), b=np.ones(4)))
    assert "has 4 entries" in dprox("run", spec, status=2).stderr
    assert not list(Path().glob("*.h5"))
    monkeypatch.setattr(world, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"pip install '.\[mpi\]'"):
        world.join()


@pytest.mark.any_mpi
def test_sweep_under_mpiexec():
    dprox("sweep", write_spec(sweep={"seed": [1, 2, 3, 4, 5]}), prefix=MPIEXEC, env=LOCAL)
    cells = hdf5.read(Path("spec.h5")).cells
    assert len(cells) == 5
    for cell in cells:
        assert_same_run(cell.result, solve(**cell.parameters))
