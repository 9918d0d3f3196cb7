"""Whole commands and file readers, at a usual size and at ten times it."""

import compileall
import os
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from PIL import Image
from scipy import io, sparse
from sklearn.datasets import dump_svmlight_file

from .measure import DEFAULTS, DPROX, ROOT, command, side_by_side, sized, table, write_spec

FIRST_RUNS = ["paper", "phase-retrieval", "covariance", "blind-deconvolution", "convolution", "matrix-completion"]
FIRST_RUNS += ["regression", "coded-diffraction", "ptychography"]


def start_up(folder):
    compileall.compile_dir(ROOT / "dprox_cli", quiet=1)  # as installing does
    run = (DPROX, "run", ROOT / "specs/paper.toml", "-o", folder / "tiny.h5", "--force")
    commands = {
        "import numba, h5py, rich.progress": (sys.executable, "-c", "import numba, h5py, rich.progress"),
        "run, tiny and warm": run,
        "show": (DPROX, "show", folder / "tiny.h5"),
        "--help": (DPROX, "--help"),
    }
    times = side_by_side({name: lambda words=words: command(*words)[0] for name, words in commands.items()})
    for spec in FIRST_RUNS:
        cold = os.environ | {"DPROX_CACHE_DIR": str(folder / spec)}
        times[f"run, cold, {spec}"] = command(*run[:2], ROOT / f"specs/{spec}.toml", *run[3:], env=cold)[0]
    return [(name, time, time / next(iter(times.values()))) for name, time in times.items()]


def write_files(folder, samples):
    rng = np.random.default_rng(0)
    A, b = rng.standard_normal((samples, 60)), rng.standard_normal(samples)
    thin = sparse.csr_matrix(A * (np.abs(A) > 1.3))
    np.save(folder / "A.npy", A)
    np.save(folder / "b.npy", b)
    np.savez(folder / "A.npz", A=A)
    io.savemat(folder / "A.mat", {"A": A})
    io.mmwrite(folder / "A.mtx", thin)
    with h5py.File(folder / "A.h5", "w") as file:
        file["A"] = A
    Image.fromarray(rng.integers(256, size=A.shape, dtype=np.uint8)).save(folder / "A.png")
    header = ",".join(f"c{j}" for j in range(61))
    np.savetxt(folder / "table.csv", np.column_stack([A, b]), "%.10g", ",", header=header, comments="")
    dump_svmlight_file(thin, b, str(folder / "libsvm"), zero_based=False)
    sources = {suffix: {"A": f"A{suffix}", "b": "b.npy"} for suffix in (".npy", ".npz", ".mat", ".h5", ".mtx", ".png")}
    return sources | {"CSV table": {"table": "table.csv", "target": "c60"}, "LIBSVM": {"libsvm": "libsvm"}}


def at_scale(folder, scale):
    def measure(*words):
        return min(command(DPROX, *words) for _ in range(2))

    trace, output = folder / "run.h5", ("-o", folder / "run.h5", "--force")
    spec = write_spec(
        folder / "long.toml",
        sized(300, 100, 3_000_000 * scale) | {"record.every": 100, "delay": {"kind": "adversarial"}},
    )
    found = {"run, 3e6 adversarial steps": measure("run", spec, *output)}
    found["show --csv, 30,000 rows"] = measure("show", trace, "--csv")
    found["plot, 30,000 rows"] = measure("plot", trace, "-o", folder / "run.png", "--force")
    found["export"] = measure("export", trace, "-o", folder / "x.mat", "--force")
    data = {"generate": "gaussian", "samples": 5000 * scale, "dimension": 500, "corrupted": 0.1}
    spec = write_spec(folder / "auto.toml", {"data": data}, DEFAULTS)
    found["run, defaults, 5000 x 500"] = measure("run", spec, *output)
    found["check, 5000 x 500"] = measure("check", spec)
    for name, data in write_files(folder, 20_000 * scale).items():
        settings = {"problem.kind": "linear", "data": data, "stop.iterations": 1}
        found[f"run on {name}, 20,000 x 60"] = measure("run", write_spec(folder / "file.toml", settings), *output)
    return found


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table(["start-up", "seconds", "over the imports"], start_up(folder))
        usual, large = at_scale(folder, 1), at_scale(folder, 10)
        rows = ([name, usual[name][0], large[name][0], round(usual[name][1]), round(large[name][1])] for name in usual)
        table(["command, usual size", "seconds", "at 10x", "peak MB", "at 10x"], rows)
