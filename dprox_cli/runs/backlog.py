"""History rows whose objectives are filled in later, since one pass over a large matrix can serve several points."""

import numpy as np

from ..arrays import Floats
from ..engine.cache import STOPWATCH
from ..problems.shard import POINTS_IN_A_PASS
from .books import Books
from .experiment import Experiment

LEAST_ENTRIES = 2**21  # below this, a pass is quick, or a stretch holds several rows anyway
LONGEST_WAIT = 1.0  # seconds, so that the progress line does not lag


class Backlog:
    """Its points belong to the history's last rows. When they are filled in changes no bit."""

    def __init__(self, experiment: Experiment, books: Books) -> None:
        self._experiment, self._books, problem = experiment, books, experiment.problem
        is_large = experiment.row_entries * problem.samples >= LEAST_ENTRIES
        is_dense = experiment.row_entries >= problem.size / 4 and not (problem.is_opaque or problem.has_frames)
        self.is_used = is_large and is_dense and experiment.target == -np.inf
        self._points: list[Floats] = []
        self._since = 0.0

    @property
    def waiting(self) -> int:
        return len(self._points)

    def may_wait(self, iteration: int) -> bool:
        """Rows that may not are those at which divergence is looked for."""
        return self.is_used and iteration // self._experiment.budget.every % POINTS_IN_A_PASS > 0

    def add(self, x: Floats) -> None:
        """The point of the row that was just written."""
        self._since = self._since if self._points else STOPWATCH()
        self._points.append(x.copy())
        if STOPWATCH() - self._since > LONGEST_WAIT:
            self.clear()

    def clear(self) -> None:
        if self._points:
            began = STOPWATCH()
            self.with_those(np.empty((0, len(self._points[0]))), rejects=True)
            self._books.seconds += STOPWATCH() - began

    def with_those(self, points: Floats, rejects: bool) -> Floats:
        """The objectives at `points`. The waiting rows get theirs in the same pass."""
        count = len(self._points)
        points = np.vstack([*self._points, points]) if count else points
        objectives = self._experiment.objective.at_each(points, rejects)
        self._books.history.fill_last("objective", objectives[:count])
        self._points.clear()
        return objectives[count:]
