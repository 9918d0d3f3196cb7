from collections.abc import Callable
from time import perf_counter

CHECKPOINT_SECONDS = 5.0
SAVING_SHARE = 0.018  # of the time; under 2% even if a save takes a little longer than the one before


class Checkpoints:
    """Saves about every five seconds, or less often when saving is slow."""

    def __init__(self, save: Callable[[], None]) -> None:
        self._save, self._due = save, 0.0

    def save_if_due(self) -> None:
        if (began := perf_counter()) >= self._due:
            self._save()
            ended = perf_counter()
            self._due = ended + max(CHECKPOINT_SECONDS, (ended - began) / SAVING_SHARE)
