"""What `dprox check` finds out without running."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..data.user import shape_text
from ..errors import InputError
from ..limits import size_text
from ..problems.custom import user_function
from ..solver.steps import step_lengths
from ..spec.identity import input_digests
from ..spec.schema import Spec
from .cells import rehearse, shard_for
from .single import Order, start_engine

GRADIENT_TOLERANCE = 1e-4


def inspect(specs: list[Spec], notice: Callable[[str], None]) -> dict[str, str]:
    """Checks all of a sweep's cells as the sweep itself would, and describes the first."""
    start_engine(notice)
    experiment = rehearse([Order(spec, input_digests(spec)) for spec in specs])
    for text in experiment.notices:
        notice(text)
    spec, shard = specs[0], shard_for(specs[0])
    model, budget = experiment.model, experiment.budget
    data_bytes = sum(map(_bytes, shard.dataset.arrays.values()))
    found = {"spec": "valid" + (f"; the first of {len(specs):,} cells follows" if len(specs) > 1 else "")}
    found["problem"] = f"{spec.problem.kind}, {model.samples:,} samples, {shape_text(model.shape)} unknowns"
    found |= {name: _described(array) for name, array in shard.dataset.arrays.items() if name in "AUVb"}
    found["budget"] = f"{budget.iterations:,} iterations, with a history row every {budget.every:,}"
    if not spec.is_auto:
        found["first gamma"] = f"{1 / step_lengths(spec.step, budget, experiment.eta)(0, 1)[0]:.6g}"
    if experiment.threshold < math.inf:
        found["threshold"] = f"{experiment.threshold:.6g}"
    if spec.kernel.kind == "polynomial":
        phi = experiment.method.kernel.phi_coefficients
        found["kernel"] = ", ".join(f"p{j} = {value / j:.6g}" for j, value in enumerate(phi, 2))
    found["memory"] = f"{size_text(data_bytes)} of data, up to {size_text(budget.memory)} of history"
    if experiment.basis.factors:
        found["memory"] += ", and a rescaled copy of the matrix"
    if function := user_function(shard.dataset):
        error = function.gradient_error(experiment.start, np.random.default_rng(0))
        if not error <= GRADIENT_TOLERANCE:
            raise InputError(f"{function.file}: the gradient disagrees with finite differences, by {error:.0%}.")
        found["gradient"] = f"agrees with finite differences to {error:.0e}"
    if diagnoses := experiment.diagnoses():
        found["warning"] = "\n".join(diagnoses)
    return found


def _bytes(array: Any) -> int:
    return array.data.nbytes + array.indices.nbytes if hasattr(array, "nnz") else getattr(array, "nbytes", 0)


def _described(array: Any) -> str:
    storage = (
        f", sparse with {array.nnz:,} entries"
        if hasattr(array, "nnz")
        else ", memory-mapped" * isinstance(array, np.memmap)
    )
    return f"{shape_text(array.shape)} {array.dtype}{storage}"
