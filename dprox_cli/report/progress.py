"""Progress on standard error: live on a terminal, plain lines in a pipe."""

from collections import deque
from time import monotonic
from types import TracebackType
from typing import Any, Self

from rich.console import Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from ..trace.result import Summary, describe
from .console import console, grid, number, tell

LINE_SECONDS, FRAME_SECONDS = 2.0, 0.1
LIVE_ROWS = 8


class Display:
    def __init__(self, quiet: bool) -> None:
        self.quiet, self._told, self._due = quiet, set[str](), 0.0
        errors = console(stderr=True)
        columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left")
        self._bar = Progress(*columns, console=errors)
        self._task = self._bar.add_task("")
        # No refresh thread: a sweep forks.
        self._live = Live(console=errors, auto_refresh=False, transient=True, redirect_stdout=False)
        self._is_live = errors.is_terminal and not errors.is_dumb_terminal

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, error: Any, traceback: TracebackType | None) -> None:
        self._live.stop()

    def notice(self, text: str) -> None:
        if not self.quiet and text not in self._told:
            self._told.add(text)
            tell(text)

    def _is_due(self) -> bool:
        if self.quiet or monotonic() < self._due:
            return False
        self._due = monotonic() + (FRAME_SECONDS / 2 if self._is_live else LINE_SECONDS)
        return True

    def _draw(self, label: str, done: int, total: int, *above: Any) -> None:
        self._bar.update(self._task, description=label, completed=done, total=total)
        self._live.start()
        self._live.update(Group(*above, self._bar), refresh=True)


class RunDisplay(Display):
    def __init__(self, quiet: bool) -> None:
        super().__init__(quiet)
        self._rows: deque[list[str]] = deque(maxlen=LIVE_ROWS)

    def progress(self, summary: Summary) -> None:
        if not self._is_due():
            return
        row = {
            "iteration": number(summary.iterations),
            "epoch": f"{summary.epochs:,.1f}",
            "objective": number(summary.objective, 6),
            "distance": number(summary.distance, 3),
            "seconds": f"{summary.seconds:.1f}",
        }
        if not self._is_live:
            tell("  ".join(f"{name} {value}" for name, value in row.items() if value != "-"))
            return
        self._rows.append(list(row.values()))
        table = grid(*row)
        for values in self._rows:
            table.add_row(*values)
        self._draw(summary.method.upper(), summary.iterations, summary.budget, table)


class SweepDisplay(Display):
    began: float | None = None

    def progress(self, done: int, total: int) -> None:
        self.began = self.began or monotonic()
        if not self._is_due():
            return
        if self._is_live:
            self._draw(f"{done:,} of {total:,} cells", done, total)
        else:
            spent = monotonic() - self.began
            left = f", about {spent * (total - done) / done:.0f} s left" if done and spent > 1 else ""
            tell(f"{done:,} of {total:,} cells{left}")

    def failure(self, parameters: dict[str, Any], message: str) -> None:
        tell(f"Cell failed ({describe(parameters)}): {message}", "red")
