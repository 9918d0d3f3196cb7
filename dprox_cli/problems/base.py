import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data import user
from ..data.dataset import Dataset, Part
from ..data.generators import Source
from ..engine.jit import Floats
from ..engine.problems import Problem
from ..errors import InputError
from ..spec.inputs import Files


class Model(ABC):
    """A problem without its rows, small enough to send between processes.

    The engine sees the unknown as a flat real vector x. Users see `solution(x)`.
    """

    is_quadratic = True  # c_i + b_i is a quadratic form in x, so there is a spectral start
    is_complex = False
    rank = 1
    blocks: tuple[int, int] | None = None  # the lengths of two factors, stacked in the solution
    growth = 0.0  # norm(grad c_i(x)) <= growth energy_i norm(x)

    def __init__(self, options: Any, dataset: Dataset, shape: tuple[int, ...]) -> None:
        self.options, self.samples, self.shape, self.names = options, dataset.samples, shape, dataset.names
        self.size = math.prod(shape) * (1 + self.is_complex)
        self.freedom = self.size  # unknowns, less the symmetry's dimensions
        self.edges = [0, self.size]  # of the regularized blocks of x
        self.segments: list[tuple[str, slice]] = []  # which matrix multiplies which part of x
        self.truth = None if dataset.truth is None else self.flat(dataset.truth, "data.truth")
        image = dataset.shape or (() if dataset.truth is None else np.squeeze(dataset.truth).shape)
        self.image_shape = image if len(image) == 2 and len(shape) == 1 else ()

    @classmethod
    @abstractmethod
    def generate(cls, options: Any, source: Source) -> Dataset: ...

    @classmethod
    def read(cls, options: Any, data: Files, part: Part) -> Dataset:
        return user.measurements(data, part)

    def matrices(self, dataset: Dataset) -> dict[str, Any]:
        """The real matrices that `segments` names."""
        matrices = {name: dataset.arrays[name] for name, _ in self.segments}
        for name in [name for name, matrix in matrices.items() if np.iscomplexobj(matrix)]:
            raise InputError(f"data.{name} is complex, which only phase retrieval supports.")
        return matrices

    @abstractmethod
    def compile(self, matrices: dict[str, Any], dataset: Dataset) -> Problem: ...

    def energies(self, problem: Any) -> Floats:
        """For a quadratic problem, the size of each sample's quadratic form."""
        raise NotImplementedError

    def spectral_weights(self, relative: Floats) -> Floats:
        """Bounded weights, from b over its typical size at equal energies. Far outliers count for nothing."""
        return np.where(np.abs(relative) < 20, np.clip(relative, -4, 4), 0.0)

    def reweighed(self, x: Floats, turn: int) -> Floats | None:
        """An equivalent point from which steps do better, if there is one. Turn 0 asks for the plainest."""
        return None

    def curvature(self, gram_norms: dict[str, float]) -> float:
        """A weak-convexity modulus under the absolute loss, given norm(A'A) / m for each matrix."""
        return 0.0

    def diagnoses(self, samples: int) -> list[str]:
        if samples < self.freedom:
            return [f"Too few measurements: {samples} distinct ones cannot determine {self.freedom} unknowns."]
        return []

    @property
    def is_convex(self) -> bool:
        return False

    @property
    def classifies(self) -> bool:
        return False

    def as_columns(self, x: Floats) -> Floats:
        """x as a real matrix with `rank` columns, on each of which the quadratic forms act alike."""
        return x.reshape(-1, self.rank)

    def from_columns(self, columns: Floats) -> Floats:
        return columns.ravel()

    def solution(self, x: Floats) -> NDArray[Any]:
        return x.reshape(self.shape)

    def flat(self, solution: NDArray[Any], key: str) -> Floats:
        """The inverse of `solution`, for an array from the user."""
        expected = user.shape_text(self.shape)
        if solution.size != math.prod(self.shape) or (self.rank > 1 and solution.shape != self.shape):
            raise InputError(f"{key} is {user.shape_text(solution.shape)}, but the solution is {expected}.")
        if not self.is_complex and np.iscomplexobj(solution) and solution.imag.any():
            raise InputError(f"{key} is complex, but the solution is real.")
        return np.array(solution, complex).ravel().view(float) if self.is_complex else np.array(solution.real).ravel()

    def distances(self, iterates: Floats, truth: Floats) -> Floats:
        """Of each row from the truth, relative, and modulo the problem's symmetry."""
        return np.linalg.norm(iterates - truth, axis=1) / (np.linalg.norm(truth) or 1.0)


def distances_up_to_phase(iterates: NDArray[Any], truth: NDArray[Any]) -> Floats:
    overlaps = np.einsum("kj,j->k", iterates, truth.conj())
    phases = np.where(overlaps == 0, 1, np.sign(overlaps))
    return np.linalg.norm(iterates - phases[:, None] * truth, axis=1) / (np.linalg.norm(truth) or 1.0)


def product_distances(left: NDArray[Any], right: NDArray[Any], true_left: Any, true_right: Any) -> Floats:
    """norm(L R' - L0 R0') / norm(L0 R0') for stacks of L and R, without forming the products."""

    def triangle(factors: NDArray[Any], true: NDArray[Any]) -> Any:
        return np.linalg.qr(np.concatenate([np.broadcast_to(true, factors.shape), factors], axis=2), mode="r")

    first, second, rank = triangle(left, true_left), triangle(right, true_right).conj().mT, left.shape[2]
    true = first[:, :, :rank] @ second[:, :rank]
    sizes = np.linalg.norm(true, axis=(1, 2))
    return np.linalg.norm(first[:, :, rank:] @ second[:, rank:] - true, axis=(1, 2)) / np.where(sizes, sizes, 1)
