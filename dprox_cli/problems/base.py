import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Arrays, Flags, Floats, Integers, shape_text
from ..engine.inner import InnerMap
from ..errors import InputError
from .dataset import Dataset

if TYPE_CHECKING:
    from ..meter import Meter
    from .shard import Linearization, Shard, Shards


class Assessment(NamedTuple):
    """How well a solution fits, judged without a truth."""

    fit: float = math.nan
    noise: float = math.nan
    outliers: Integers | None = None  # places in `measured`
    accuracy: float = math.nan
    measured: NDArray[Any] | None = None  # for each of the user's rows, and NaN where it was left out
    fitted: NDArray[Any] | None = None


class Problem(ABC):
    """A problem without its rows, small enough to send between processes.

    The engine sees the unknown as a flat real vector x. Users see `solution(x)`.
    """

    is_linear = False  # each c_i is affine
    is_opaque = False  # nothing is known of c_i: not its cost, its domain, its units or whether threads may share it
    has_escape = False
    has_frames = False  # a sample is a block of measurements behind an operator, on which only local steps work
    classifies = False
    is_complex = False
    rank = 1
    samples_in_a_row = 1  # two, where a measurement is complex
    blocks: tuple[int, int] | None = None  # the lengths of two factors, stacked in the solution

    def __init__(self, dataset: Dataset, shape: tuple[int, ...]) -> None:
        self.samples, self.shape, self.names = dataset.samples, shape, dataset.names
        self.kept, self.given_rows = dataset.kept, dataset.given_rows or dataset.samples
        self.notes, self.data_remarks = dataset.notes, dataset.remarks
        self.size = math.prod(shape) * (1 + self.is_complex)
        self.freedom = self.size  # unknowns, less the symmetry's dimensions
        self.edges = [0, self.size]  # of the regularized blocks of x
        self.segments: list[tuple[str, slice]] = []  # which matrix multiplies which part of x
        self.truth = None if dataset.truth is None else self.flat(dataset.truth, "data.truth")
        image = dataset.shape or (() if dataset.truth is None else np.squeeze(dataset.truth).shape)
        self.image_shape = image if len(image) == 2 and len(shape) == 1 else ()

    # Rows

    @abstractmethod
    def inner_map(self, dataset: Dataset) -> InnerMap: ...

    @abstractmethod
    def gradients(self, dataset: Dataset, rows: slice | Integers, coefficients: Floats) -> Any:
        """The gradients of some rows, from their coefficients, as a real NumPy or CSR array."""

    def entries(self, dataset: Dataset) -> int:
        """How many entries the gradients of the dataset's rows have, leaving out known zeros."""
        return sum(dataset.arrays[name].size for name, _ in self.segments) * (1 + self.is_complex)

    def measurements(self, dataset: Dataset) -> Floats:
        """What the model should predict for each row, so that c_i is the prediction less this. Empty if unknown."""
        return dataset.arrays["b"]

    def readings(self, shard: "Shard", x: Floats) -> tuple[NDArray[Any], NDArray[Any]]:
        """What was measured and what x predicts, in the user's units, for each of the shard's rows."""
        measured, values = self.measurements(shard.dataset), shard.values(x)
        return (measured, measured + values) if len(measured) else (np.zeros(len(values)), values)

    # Starts, in the variables that the shards work in

    @abstractmethod
    def start(self, shards: "Shards", rng: np.random.Generator) -> Floats: ...

    def another_start(
        self, shards: "Shards", rng: np.random.Generator, number: int, first: Floats, best: Floats | None
    ) -> Floats:
        """After `number` starts, of which `first` was the first. `best` is an end that only wants confirming."""
        return self.start(shards, rng)

    def random_direction(self, rng: np.random.Generator, distribution: str = "normal") -> Floats:
        x = rng.random(self.size) if distribution == "uniform" else rng.standard_normal(self.size)
        for block in np.split(x, self.edges[1:-1]):
            block /= np.linalg.norm(block)
        return x

    def escape(self, shards: "Shards", rng: np.random.Generator, best: Floats, meter: "Meter") -> Floats | None:
        """A point found by a method that plateaus do not trap, if there is one. Both are in the user's variables."""
        return None

    def rebalanced(self, x: Floats, turn: int) -> Floats | None:
        """An equivalent point from which steps do better, if there is one. Turn 0 asks for the plainest."""
        return None

    # What the data can tell

    def diagnoses(self, samples: int, x: Floats | None = None) -> list[str]:
        """Why that many distinct samples cannot determine the solution, if they cannot."""
        if samples < (freedom := self.freedom if x is None else self.freedom_at(x)):
            return [f"Too few measurements: {samples} distinct ones cannot determine {freedom} unknowns."]
        return []

    def suited_to_noise(self, shards: "Shards", x: Floats) -> tuple[float, float] | None:
        """If c_i has several forms: the `View.offset` under which noise is even, and a typical measurement then."""
        return None

    def recompared(self, shard: "Shard", x: Floats, offset: float) -> "Linearization | None":
        """Under a `View.offset`, if that follows from `shard.at(x)` with no pass over the rows."""
        return None

    def mismatches(self, shards: "Shards", x: Floats, working: Floats, meter: "Meter") -> list[str]:
        """Why the residuals at x, or the same point in the working variables, are a wrong model's and not noise."""
        return []

    def ambiguities(self) -> list[str]:
        """Why no regularizer could make the data determine it either."""
        return []

    def in_use(self, x: Floats) -> Flags:
        """Which entries belong to the model that x is a point of."""
        return np.ones(self.size, bool)

    def is_suspect(self, x: Floats) -> bool:
        """Whether x looks as if a part of the model fitted only a few samples."""
        return False

    def simpler(self, x: Floats) -> Floats | None:
        """The nearest point of a smaller model, which steps do not leave. None if there is no such model."""
        return None

    def richer(self, shards: "Shards", x: Floats, level: float) -> Floats:
        """From a point that `simpler` could give: a start in the next larger model, led by residuals of that size."""
        raise NotImplementedError

    def remarks(self, x: Floats) -> list[str]:
        """What the user should be told about a solution."""
        return []

    def freedom_at(self, x: Floats) -> int:
        return self.freedom

    def visible_change(self, x: Floats, direction: Floats) -> float:
        """How fast the solution changes along a direction, modulo the symmetry and relative to its size."""
        step = 1e-6 * (np.linalg.norm(x) or 1.0) / (np.linalg.norm(direction) or 1.0)
        return float(self.distances((x + step * direction)[None], x)[0] / step)

    def curvature(self, shards: "Shards") -> float | None:
        """A weak-convexity modulus under the absolute loss. None if it is not known."""
        return None

    def sample_curvatures(self, shards: "Shards") -> tuple[float, float] | None:
        """The largest and the root mean square of the Lipschitz constants of the grad c_i, if they are known."""
        return None

    def growth(self, shards: "Shards") -> float:
        """The least q with norm(grad c_i(x)) <= q norm(x) + constant, for all i."""
        return 0.0

    # The user's view of x

    def solution(self, x: Floats) -> NDArray[Any]:
        return (np.ascontiguousarray(x).view(complex) if self.is_complex else x).reshape(self.shape)

    def companions(self, x: Floats) -> Arrays:
        """Other arrays that a result holds beside the solution."""
        return {}

    def assessed(self, shards: "Shards", x: Floats) -> Assessment | None:
        """For a problem whose samples are not single numbers, and so must judge its own fit."""
        return None

    def flat(self, solution: NDArray[Any], key: str) -> Floats:
        """The inverse of `solution`, for an array from the user."""
        if solution.size != math.prod(self.shape) or (self.rank > 1 and solution.shape != self.shape):
            raise InputError(f"{key} is {shape_text(solution.shape)}, but the solution is {shape_text(self.shape)}.")
        if not self.is_complex and np.iscomplexobj(solution) and solution.imag.any():
            raise InputError(f"{key} is complex, but the solution is real.")
        return np.array(solution, complex).ravel().view(float) if self.is_complex else np.array(solution.real).ravel()

    def distances(self, iterates: Floats, truth: Floats) -> Floats:
        """Of each row from the truth, relative, and modulo the problem's symmetry."""
        return np.linalg.norm(iterates - truth, axis=1) / (np.linalg.norm(truth) or 1.0)
