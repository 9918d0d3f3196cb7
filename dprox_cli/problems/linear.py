from typing import Any

import numpy as np

from ..data import user
from ..data.dataset import Dataset, Part
from ..data.generators import Source, product
from ..engine.matrices import as_matrix
from ..engine.problems import Problem
from ..engine.problems.linear import Linear
from ..spec.inputs import Files
from .base import Model

MARGINS = {"hinge": 1.0, "logistic": 0.0}


class LinearModel(Model):
    is_quadratic = False

    def __init__(self, options: Any, dataset: Dataset) -> None:
        columns = dataset.arrays["A"].shape[1]
        super().__init__(options, dataset, (columns + options.intercept,))
        self.edges = [0, columns]
        self.segments = [("A", slice(0, columns))]
        if self.names and options.intercept:
            self.names = [*self.names, "intercept"]

    @classmethod
    def generate(cls, options: Any, source: Source) -> Dataset:
        signal = source.signal(source.dimensions[0])
        intercept = source.rng.standard_normal(int(options.intercept))

        def draw(rng: np.random.Generator, rows: slice) -> dict[str, Any]:
            matrix = source.matrix(rng, rows, len(signal))
            return {"A": matrix, "b": product(matrix, signal) + intercept.sum()}

        return source.dataset(np.concatenate([signal, intercept]), draw, labels=options.loss in MARGINS)

    @classmethod
    def read(cls, options: Any, data: Files, part: Part) -> Dataset:
        return user.measurements(data, part, labels=options.loss in MARGINS)

    def compile(self, matrices: dict[str, Any], dataset: Dataset) -> Problem:
        b = dataset.arrays["b"]
        signs, targets = (-b, np.full_like(b, -MARGINS[self.options.loss])) if self.classifies else (np.ones_like(b), b)
        return Linear(as_matrix(matrices["A"]), signs, targets, self.edges[1])

    @property
    def is_convex(self) -> bool:
        return True

    @property
    def classifies(self) -> bool:
        return self.options.loss in MARGINS
