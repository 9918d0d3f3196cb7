import math
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.generators import Source, product
from ..engine.jit import Floats
from ..engine.matrices import as_matrix
from ..engine.problems import Problem
from ..engine.problems.blind_deconvolution import BlindDeconvolution
from .base import Model, product_distances


class BlindDeconvolutionModel(Model):
    growth = 1.0

    def __init__(self, options: Any, dataset: Dataset) -> None:
        self.split = dataset.arrays["U"].shape[1]
        super().__init__(options, dataset, (self.split + dataset.arrays["V"].shape[1],))
        self.freedom, self.blocks = self.size - 1, (self.split, self.size - self.split)
        self.edges = [0, self.split, self.size]
        self.segments = [("U", slice(0, self.split)), ("V", slice(self.split, self.size))]

    @classmethod
    def generate(cls, options: Any, source: Source) -> Dataset:
        p, q = source.signal(source.dimensions[0]), source.signal(source.dimensions[-1])

        def draw(rng: np.random.Generator, rows: slice) -> dict[str, Any]:
            left, right = source.matrix(rng, rows, len(p)), source.matrix(rng, rows, len(q))
            return {"U": left, "V": right, "b": product(left, p) * product(right, q)}

        return source.dataset(np.concatenate([p, q]), draw)

    def compile(self, matrices: dict[str, Any], dataset: Dataset) -> Problem:
        return BlindDeconvolution(as_matrix(matrices["U"]), as_matrix(matrices["V"]), dataset.arrays["b"], self.split)

    def energies(self, problem: Any) -> Floats:
        return np.sqrt(problem.U.norms2) * np.sqrt(problem.V.norms2)

    def curvature(self, gram_norms: dict[str, float]) -> float:
        return math.sqrt(gram_norms["U"] * gram_norms["V"])

    def distances(self, iterates: Floats, truth: Floats) -> Floats:
        return product_distances(
            *np.split(iterates[..., None], [self.split], 1), *np.split(truth[:, None], [self.split])
        )
