"""A ball in an interior-point step: (radius, x) lies in the second-order cone, with Nesterov and Todd's scaling W.

The primal point is s = (radius, x), and the dual one is z. A step changes z by offset - W^-2 (change of s).
"""

import math

import numpy as np

from ..arrays import Floats
from .pieces import Room


class Cone:
    def __init__(self, x: Floats, radius: float, weight: float, barrier: float) -> None:
        """The radius begins wide enough to hold x well inside, and shrinks to the true one."""
        self.radius, self.weight, self.mass = radius, weight, weight
        self.s = np.append(max(radius, 1.5 * np.linalg.norm(x)), x)
        self.z = barrier * _reflected(self.s) / _determinant(self.s)
        self._s_change = self._z_change = np.zeros(len(self.s))

    def reweigh(self) -> None:
        """On x, W^-2 is `stiffness` times I + 2 normal normal'."""
        s_size, z_size = np.sqrt(_determinant(self.s)), np.sqrt(_determinant(self.z))
        s, z = self.s / s_size, self.z / z_size
        self._w = (s + _reflected(z)) / np.sqrt(2 + 2 * s @ z)
        self.stiffness, self.normal = z_size / s_size, self._w[1:]

    def _scaled(self, v: Floats, power: int) -> Floats:
        """W v, or W^-1 v."""
        first, rest = self._w[0], power * self.normal
        along = rest @ v[1:]
        return np.append(first * v[0] + along, v[1:] + (v[0] + along / (1 + first)) * rest) / self.stiffness ** (
            power / 2
        )

    def pull(self, barrier: float, correction: float) -> tuple[Floats, float]:
        """The ball's gradient but for its part along the normal, and the constant in that part's equation."""
        middle, a, b = self._scaled(self.z, 1), self._scaled(self._s_change, -1), self._scaled(self._z_change, 1)
        first, rest = barrier - correction * a @ b, -correction * (a[0] * b[1:] + b[0] * a[1:])
        head = (middle[0] * first - middle[1:] @ rest) / _determinant(middle)
        self._aim = self._scaled(np.append(head, (rest - head * middle[1:]) / middle[0]), -1)
        return -self.weight * self._aim[1:], self._w[0] * (self.s[0] - self.radius)

    def follow(self, change: Floats, force: float) -> Room:
        """`force` is the dual change's part along the normal."""
        self._s_change = np.append(self.radius - self.s[0], change)
        self._z_change = self._aim - self.z + _reflected(self.stiffness * self._s_change + force * self._w)
        products = (self._s_change @ self.z, self.s @ self._z_change, self._s_change @ self._z_change)
        return Room(
            _room(self.s, self._s_change), _room(self.z, self._z_change), *(self.weight * float(p) for p in products)
        )

    def move(self, primal: float, dual: float) -> float:
        self.s, self.z = self.s + primal * self._s_change, self.z + dual * self._z_change
        return self.weight * float(self.s @ self.z)


def _reflected(v: Floats) -> Floats:
    return np.append(v[0], -v[1:])


def _determinant(v: Floats) -> float:
    norm = np.linalg.norm(v[1:])
    return (v[0] - norm) * (v[0] + norm)


def _room(v: Floats, change: Floats) -> float:
    """How far v can go before it leaves the cone."""
    size = np.sqrt(_determinant(v))
    v, change = v / size, change / size
    first = _reflected(v) @ change
    fall = np.linalg.norm(change[1:] - (first + change[0]) / (v[0] + 1) * v[1:]) - first
    return math.inf if fall <= 0 else 1 / fall
