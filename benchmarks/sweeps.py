"""The sweep command's overhead and scaling."""

import tempfile
from pathlib import Path

from .measure import DPROX, ROOT, command, side_by_side, sized, table, write_spec


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def sweep(spec, *options):
            return command(DPROX, "sweep", spec, "-o", folder / "sweep.h5", "--force", *options)

        def trivial(cells):
            axes = {"seed": {"from": 1, "to": cells // 20}, "algorithm.method": ["dsgd", "dspl"]}
            axes["step.gamma"] = {"from": 1, "to": 10}
            spec = write_spec(folder / "spec.toml", sized(30, 10, 1) | {"sweep": axes})
            seconds, megabytes = min(sweep(spec, "--jobs", 1) for _ in range(2))
            rerun = command(DPROX, "sweep", spec, "-o", folder / "sweep.h5")[0]
            plot = command(DPROX, "plot", folder / "sweep.h5", "-o", folder / "sweep.png", "--force")[0]
            return f"{cells:,}", seconds, 1e3 * seconds / cells, round(megabytes), rerun, plot

        headers = ["cells of one iteration, one job", "seconds", "ms a cell", "peak MB", "rerun, s", "plot, s"]
        table(headers, map(trivial, (1000, 10_000)))

        def scaling(label, *options):
            figure = ROOT / "specs/figure-3.toml"
            times = side_by_side({j: lambda j=j: sweep(figure, "--jobs", j, *options)[0] for j in (1, 2)}, 2)
            return label, times[1], times[2], times[1] / times[2]

        cases = [("Figure 3",), ("Figure 3 with 100 seeds", "--set", "sweep.seed={from=1, to=100}")]
        table(["whole command", "one job, s", "two jobs, s", "speed-up"], (scaling(*case) for case in cases))
