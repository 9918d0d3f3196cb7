"""The frames that one process holds."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ... import cores
from ...arrays import Floats
from ...engine.losses import Loss
from ...engine.passes import NOTHING
from ...engine.state import Method
from ..dataset import Dataset
from ..shard import Shard, View
from .optics import THREADED_PIXELS, bright_power
from .stepper import Bench, FrameStepper

if TYPE_CHECKING:
    from .problem import Frames


class Picked:
    """Some frames of a stack, in another order, which are read only when they are asked for."""

    def __init__(self, stack: Any, numbers: NDArray[np.integer[Any]]) -> None:
        self.stack, self._numbers = stack, numbers.tolist()
        self.shape, self.dtype = (len(numbers), *stack.shape[1:]), stack.dtype

    def __getitem__(self, j: int) -> NDArray[Any]:
        return self.stack[self._numbers[j]]


class FrameShard(Shard):
    """Its dataset's `frames`, and any `masks` and `pixel weights`, are indexed by the shard's own frame numbers.

    `pixel weights` may also be one frame for all. They are at most 1.
    """

    problem: "Frames"

    def __init__(self, problem: "Frames", dataset: Dataset) -> None:
        self.problem, self.dataset, self.rows, self.kept = problem, dataset, dataset.rows, {}
        self.count, self.frames = self.rows.stop - self.rows.start, dataset.arrays["frames"]
        self.entries, self.are_amplitudes = self.count * problem.optics.pixels, dataset.were_amplitudes
        self.weights = NOTHING if dataset.weights is None else dataset.weights
        self.corners = problem.optics.corners[self.rows].tolist()
        self._pixel_weights = dataset.arrays.get("pixel weights", np.empty((0, 0), problem.optics.real))

    def pixel_weights(self, j: int) -> NDArray[Any]:
        weights = self._pixel_weights
        return weights if len(weights.shape) == 2 else np.array(weights[j], self.problem.optics.real)

    def mask(self, j: int) -> NDArray[Any]:
        optics = self.problem.optics
        mask = np.asarray(self.dataset.arrays["masks"][j], optics.complex).view(optics.real)
        mask.flags.writeable = False
        return mask

    @cached_property
    def mask_powers(self) -> list[float]:
        return [bright_power(self.dataset.arrays["masks"][j][::7, ::5]) for j in range(self.count)]

    def amplitudes(self, j: int) -> NDArray[Any]:
        """With NaN where a pixel is left out."""
        frame = np.asarray(self.frames[j], self.problem.optics.real).clip(min=0)
        frame = frame if self.are_amplitudes else np.sqrt(frame)
        return np.where(weights > 0, frame, np.nan) if len(weights := self.pixel_weights(j)) else frame

    def over_frames(self, work: Callable[[Bench, int], Any]) -> list[Any]:
        """Large frames are shared among threads themselves."""
        is_large = self.problem.optics.pixels >= THREADED_PIXELS

        def over(span: slice) -> list[Any]:
            bench = Bench(self)
            return [work(bench, j) for j in range(span.start, span.stop)]

        return [
            found
            for part in cores.each(over, cores.spans(self.count, 0 if is_large else 2 * self.entries, 8))
            for found in part
        ]

    def total_losses(self, loss: Loss, points: Floats, view: View) -> Floats:
        return np.array([self._frames_loss(loss, x) for x in np.asarray(points, self.problem.optics.real)])

    def _frames_loss(self, loss: Loss, x: Floats) -> float:
        losses = np.array(self.over_frames(lambda bench, j: bench.loss(loss, x, j)))
        return float(losses @ self.weights if len(self.weights) else losses.sum()) / self.problem.weighed_pixels

    def blend(self, own: range) -> Callable[[Floats], None]:
        """Scales a change from some of this shard's frames by their share of all the light on each pixel."""
        problem, optics, share = self.problem, self.problem.optics, len(own) / self.problem.samples
        if not optics.has_probe:
            return lambda change: np.multiply(change, share, out=change)  # type: ignore[return-value]
        # A refined probe can reach beyond the given one.
        probe = np.hypot(np.abs(problem.probe), 0.03 * bright_power(problem.probe) ** 0.5)
        mine = optics.coverage(probe, range(self.rows.start + own.start, self.rows.start + own.stop))
        whole = optics.coverage(probe, range(problem.samples))
        shares = np.divide(mine, whole, out=mine, where=whole > 0)

        def scale(change: Floats) -> None:
            image, light = optics.parts(change)
            image *= shares
            light *= share

        return scale

    def stepper(self, method: Method, rule: Any, batch: int, lanes: int) -> FrameStepper:
        return FrameStepper(self, method, rule.knobs, batch, lanes)

    def is_finite(self) -> bool:
        return True
