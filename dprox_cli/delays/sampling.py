"""Which rows are drawn."""

import numpy as np

from ..engine.cache import call
from ..engine.sampling import shuffle_epochs
from ..engine.simulate import Indices
from ..streams import Uniforms


class Sampler:
    """An endless sequence of row numbers that can be read anywhere."""

    def __init__(self, sampling: str, samples: int, uniforms: Uniforms) -> None:
        self.sampling, self.samples, self.uniforms = sampling, samples, uniforms
        self._shuffled, self._shuffled_from = np.empty(0, np.uint32), 0

    def batches(self, first: int, count: int, batch: int) -> Indices:
        return self._rows(first * batch, count * batch).reshape(count, batch)

    def _rows(self, first: int, count: int) -> Indices:
        samples = self.samples
        if self.sampling == "iid":
            uniforms = self.uniforms.at(first, count)
            uniforms *= samples
            return uniforms.astype(np.uint32)
        if self.sampling == "cyclic":
            return ((np.arange(count) + first % samples) % samples).astype(np.uint32)
        if not self._shuffled_from <= first <= self._shuffled_from + len(self._shuffled) - count:
            self._shuffled_from = first - first % samples
            rows = np.zeros((-((self._shuffled_from - first - count) // samples), samples), np.uint32)
            call(shuffle_epochs, self.uniforms.at(self._shuffled_from, rows.size).reshape(rows.shape), rows)
            self._shuffled = rows.ravel()
        return self._shuffled[first - self._shuffled_from :][:count]
