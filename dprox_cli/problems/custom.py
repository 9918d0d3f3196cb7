from dataclasses import replace
from typing import Any

from ..data import user
from ..data.dataset import Dataset, Part
from ..data.generators import Source
from ..engine.jit import Floats
from ..engine.problems import Problem
from ..engine.problems.explicit import Explicit
from ..errors import InputError
from ..spec.inputs import Files
from .base import Model, distances_up_to_phase
from .phase_retrieval import PhaseRetrievalModel
from .user_function import UserFunction


class CustomModel(Model):
    """The user's function sees whole arrays and the global row number, whichever process calls it."""

    is_quadratic = False

    def __init__(self, options: Any, dataset: Dataset) -> None:
        matrix = dataset.arrays.get("A")
        if not options.dimension and getattr(matrix, "ndim", 0) != 2:
            raise InputError("problem.dimension is required when there is no matrix A to tell it.")
        if options.samples and options.samples != dataset.samples:
            raise InputError(f"problem.samples is {options.samples}, but the data have {dataset.samples} rows.")
        super().__init__(options, dataset, (options.dimension or dataset.arrays["A"].shape[1],))

    @classmethod
    def generate(cls, options: Any, source: Source) -> Dataset:
        """Phase retrieval's data."""
        rows, source.rows = source.rows, slice(0, source.samples)
        return replace(PhaseRetrievalModel.generate(options, source), rows=rows)

    @classmethod
    def read(cls, options: Any, data: Files, part: Part) -> Dataset:
        arrays = user.measurements(data, Part()).arrays if data.b or data.table or data.libsvm else {}
        refs = {name: ref for name in "AUVM" if (ref := getattr(data, name)) and name not in arrays}
        arrays |= {name: user.read(ref, f"data.{name}") for name, ref in refs.items()}
        lengths = {array.shape[0] for array in arrays.values()}
        arrays |= {name: _flattened(user.read(ref, f"data.arrays.{name}")) for name, ref in (data.arrays or {}).items()}
        if not lengths:
            lengths = {options.samples} if options.samples else {array.shape[0] for array in arrays.values()}
        if len(lengths) != 1:
            raise InputError("problem.samples is required unless all arrays have a row for each sample.")
        samples = lengths.pop()
        return Dataset(arrays, samples, part.rows(samples), user.read_truth(data))

    def compile(self, matrices: dict[str, Any], dataset: Dataset) -> Problem:
        arrays = dataset.arrays
        # Kept with the data, because the engine holds only its address.
        function = arrays[FUNCTION] = UserFunction(self.options, arrays, self.size, self.samples)
        return Explicit(function.address, function.context, dataset.rows.start, self.size)

    def distances(self, iterates: Floats, truth: Floats) -> Floats:
        if self.options.symmetry == "sign":
            return distances_up_to_phase(iterates, truth)
        return super().distances(iterates, truth)


def _flattened(array: Any) -> Any:
    """MAT and text files store a vector as a row or a column."""
    return array.ravel() if 1 in array.shape and not hasattr(array, "nnz") else array


FUNCTION = "<function>"


def user_function(dataset: Dataset) -> UserFunction | None:
    return dataset.arrays.get(FUNCTION)
