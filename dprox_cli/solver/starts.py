"""Starting points."""

from typing import Any

import numpy as np

from ..data.generators import random_entries
from ..data.user import read_dense
from ..engine.jit import Floats
from ..problems.base import Model
from ..problems.shard import Shard, Shards, gathered, linearized
from .basis import Basis
from .eigen import leading_eigenvectors


def starting_point(options: Any, model: Model, shards: Shards, basis: Basis, rng: np.random.Generator) -> Floats:
    """In the working variables."""
    match options.kind:
        case "file":
            x = model.flat(read_dense(options.file, "start.file"), "start.file")
        case "near-truth":
            x = options.scale * (model.truth + options.noise * rng.standard_normal(model.size))
        case "random":
            x = options.scale * random_direction(model, rng, options.distribution)
        case _ if model.is_quadratic:
            return spectral_start(model, shards, rng)
        case _:
            x = np.zeros(model.size) if model.is_convex else random_direction(model, rng)
    return basis.to_working(x)


def random_direction(model: Model, rng: np.random.Generator, distribution: str = "normal") -> Floats:
    x = random_entries(rng, model.size, distribution, False)
    for block in np.split(x, model.edges[1:-1]):
        block /= np.linalg.norm(block)
    return x


def another_start(model: Model, shards: Shards, rng: np.random.Generator, hint: Floats, like: Floats) -> Floats:
    """Halfway between `hint` and a random direction. Where the data do not give its size, it has that of `like`."""
    x = random_direction(model, rng)
    x += hint * (np.linalg.norm(x) / (np.linalg.norm(hint) or 1.0))
    return matched_to_data(x, shards) if model.is_quadratic else x * (np.linalg.norm(like) or 1.0) / np.linalg.norm(x)


def spectral_start(model: Model, shards: Shards, rng: np.random.Generator) -> Floats:
    """The leading eigenvectors of sum_i w_i Hessian(c_i). Each c_i is quadratic, so its gradient applies that."""
    b, energies = gathered(shards, Shard.targets), gathered(shards, Shard.energies)
    per_energy = np.divide(1, energies, out=np.zeros_like(b), where=energies > 0)
    weights = model.spectral_weights(b * per_energy / typical(b * per_energy)) * per_energy

    def apply(block: Floats) -> Floats:
        return model.as_columns(linearized(shards, model.from_columns(block), weights).gradient)

    # With complex unknowns every eigenvalue is double.
    copies = 1 + (model.is_complex and model.rank > 1)
    # The more samples, the more the leading eigenvalues stand out.
    depth = int(np.clip(56 * model.freedom / model.samples, 7, 24))
    block = model.as_columns(rng.standard_normal(model.size))
    vectors = leading_eigenvectors(apply, block, depth, copies * model.rank)[1]
    vectors = vectors[:, ::copies] if vectors.shape[1] == copies * model.rank else vectors
    return matched_to_data(model.from_columns(vectors), shards)


def matched_to_data(x: Floats, shards: Shards) -> Floats:
    """x, scaled so that a quadratic problem's predictions are as large as its measurements."""
    b = gathered(shards, Shard.targets)
    if not b.any():
        return 0 * x
    x = x / np.linalg.norm(x)
    # A prediction is read as c + b, which loses it unless it is about as large as b.
    x *= np.sqrt(typical(b) / typical(gathered(shards, Shard.energies)) * len(x))
    return x * np.sqrt(typical(b) / typical(linearized(shards, x).values + b))


def typical(values: Floats) -> float:
    """The median size of the entries that are not zero, or 1."""
    sizes = np.abs(values[values != 0])
    return float(np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]) if len(sizes) else 1.0
