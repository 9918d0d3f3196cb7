"""A change of variables, between the user's x and the w that is iterated on."""

from dataclasses import dataclass, field

import numpy as np

from ..engine.jit import Floats
from ..problems.base import Model


@dataclass
class Basis:
    """x = P w on each segment, with P a matrix or a diagonal. An intercept absorbs the columns' means."""

    model: Model
    factors: dict[str, Floats] = field(default_factory=dict)
    means: Floats | None = None
    is_white: bool = True  # whether the working columns are known to be well conditioned
    metric: Floats | None = None  # of a linear problem whose working columns are not
    diagnoses: list[str] = field(default_factory=list)

    def to_user(self, w: Floats) -> Floats:
        x = w.copy()
        for name, segment in self.model.segments:
            if (factor := self.factors.get(name)) is not None:
                x[segment] = factor @ w[segment] if factor.ndim == 2 else factor * w[segment]
        if self.means is not None:
            x[-1] -= self.means @ x[:-1]
        return x

    def to_working(self, x: Floats) -> Floats:
        w = x.copy()
        for name, segment in self.model.segments:
            if (factor := self.factors.get(name)) is not None:
                w[segment] = np.linalg.solve(factor, x[segment]) if factor.ndim == 2 else x[segment] / factor
        if self.means is not None:
            w[-1] += self.means @ x[:-1]
        return w

    def stretch(self) -> Floats:
        """The lengths of P's columns. Where a regularizer needs it, they are orthogonal or along the axes."""
        stretch = np.ones(self.model.size)
        for name, segment in self.model.segments:
            if (factor := self.factors.get(name)) is not None:
                stretch[segment] = np.linalg.norm(factor, axis=0) if factor.ndim == 2 else factor
        return stretch

    def whitened(self, gradient: Floats) -> Floats:
        """A gradient in the variables that would be white, where the working ones are not."""
        return gradient if self.metric is None else self.metric @ gradient
