"""The quantity that the theorems bound: rho norm(x - prox(x)), the gradient norm of the Moreau envelope."""

import math
from typing import Any

import numpy as np

from ..engine.jit import Floats
from ..errors import InputError
from ..problems.shard import Shard
from .components import REGULARIZERS, prox
from .eigen import leading_eigenvectors
from .experiment import Experiment
from .full_batch import FullBatch

MAX_STEPS = 5000
SWEEPS = 3
ABSOLUTE = 1e-7  # relative to rho norm(x): below this, rounding in the duality gap decides


class Stationarity:
    """Minimizes psi(y) + rho norm(y - x)^2 / 2 by prox-linear steps, until a bound proves the accuracy.

    That function is strongly convex with modulus mu = rho - curvature. With the slopes s, a duality gap
    and a residual r of its optimality condition at y give mu d^2 <= gap + r d for the distance d to the minimizer.
    """

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, model, spec = experiment, experiment.model, experiment.spec
        lo, hi = experiment.method.loss.slope(-1e300), experiment.method.loss.slope(1e300)
        if spec.problem.kind == "custom":  # nothing is known, so the user's rho is trusted
            self.curvature = (spec.record.rho or 0.0) / 2
        elif model.is_convex:
            self.curvature = 0.0
        elif spec.problem.loss == "squared":
            raise InputError("record.stationarity needs a loss with bounded slopes here; try the Huber loss.")
        else:
            norms = {name: self._gram_norm(name, segment) for name, segment in dict(model.segments).items()}
            self.curvature = max(-lo, hi) * model.curvature(norms)
        self.rho = spec.record.rho or 2 * self.curvature or 1.0
        if self.rho <= self.curvature:
            raise InputError(f"record.rho must be above the weak-convexity modulus, {self.curvature:.4g}.")
        variables = experiment.variables._replace(stretch=np.ones(model.size))
        self.method = experiment.method._replace(
            regularizer=REGULARIZERS[spec.regularizer.kind](spec.regularizer, variables)
        )

    def at(self, working: Floats) -> float:
        """NaN if the accuracy could not be proved."""
        experiment, method, rho = self.experiment, self.method, self.rho
        x = experiment.basis.to_user(working)
        batch = FullBatch(experiment.shards, method, experiment.model.samples, stated=True)
        length, modulus, y = 1 / (rho + self.curvature), rho - self.curvature, prox(method, x, 0.0)
        for step in range(MAX_STEPS):
            here = batch.linearize(y, shuffle=step)
            gap = max(batch.losses_and_gaps(here.values)[1].mean(), 0.0)
            dual_point = y - length * (here.gradient + rho * (y - x))
            move, distance = np.linalg.norm(y - prox(method, dual_point, length)), np.linalg.norm(x - y)
            # Twice the gradient mapping bounds a subgradient at the point that it leads to.
            residual = move / length * (1 if method.regularizer.flat_radius() == math.inf else 2)
            error = (residual + math.sqrt(residual**2 + 4 * modulus * gap)) / (2 * modulus)
            if not math.isfinite(error):
                break
            if error <= experiment.spec.record.accuracy * distance + ABSOLUTE * np.linalg.norm(x):
                return float(rho * distance)
            y = batch.ascend(dual_point, length, SWEEPS)
        return math.nan

    def _gram_norm(self, name: str, segment: slice) -> float:
        def apply(block: Floats) -> Floats:
            return sum(self.experiment.shards.each(_gram_times, name, block)) / self.experiment.model.samples

        block = np.random.default_rng(0).standard_normal((segment.stop - segment.start, 1))
        return float(leading_eigenvectors(apply, block, 40, 1)[0][0])


def _gram_times(shard: Shard, name: str, block: Floats) -> Any:
    matrix = shard.matrices[name]
    return (matrix.T @ (matrix @ block.astype(matrix.dtype))).astype(float)
