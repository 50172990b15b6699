"""ART 2 (Carpenter and Grossberg, 1987), written as its equations.

    w = s + a·u    x = N(w)    v = f(x) + b·f(q)    u = N(v)    p = u + d·z    q = N(p)
    r = (u + c·p) / (‖u‖ + c‖p‖)

``s`` is the input and ``z`` a node's weights. ``w``, ``x``, ``v``, ``u``, ``p`` and ``q`` are the layers of
the comparison field F1, ``N`` scales to unit length, and ``f`` zeroes components of magnitude under θ.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

_SETTLED = 1e-7
_MAX_ROUNDS = 100


@dataclass(frozen=True)
class Art2:
    """The network's constants, and the operations that depend on them alone.

    θ is 0 by default because only then is a vigilance exactly a hypersphere around the input.
    """

    a: float = 10.0
    b: float = 10.0
    c: float = 0.1
    d: float = 0.9
    theta: float = 0.0

    def __post_init__(self) -> None:
        in_range = min(self.a, self.b, self.c) > 0 and 0 < self.d < 1 and 0 <= self.theta < 1
        if not (in_range and self._sigma <= 1):
            raise ValueError("ART-2 needs a, b, c > 0, 0 < d < 1, 0 <= theta < 1 and c·d / (1 - d) <= 1")

    @property
    def _sigma(self) -> float:
        return self.c * self.d / (1 - self.d)

    def settle(self, sample: Vector, z: Vector | None = None) -> Vector:
        """Run F1 to equilibrium, under a node's weights or with no node active, and return ``u``."""
        s = _unit(sample)
        feedback = 0.0 if z is None else self.d * z
        u = np.zeros_like(s)
        q = _unit(u + feedback)
        for _ in range(_MAX_ROUNDS):
            x = _unit(s + self.a * u)
            previous, u = u, _unit(self._suppress(x) + self.b * self._suppress(q))
            q = _unit(u + feedback)
            change = u - previous
            if change @ change < _SETTLED**2:
                break
        return u

    def choice(self, u: Vector, weights: NDArray[np.float64]) -> Vector:
        """Each node's activation, T. With no node active, p equals u."""
        return weights @ u

    def match(self, u: Vector, weights: NDArray[np.float64]) -> Vector:
        """‖r‖ at the first read-out of each node's weights.

        It must be read then: once F1 has settled on a template, nearly everything matches it.
        """
        p = u + self.d * weights
        r = (u + self.c * p) / (np.linalg.norm(u) + self.c * np.linalg.norm(p, axis=-1, keepdims=True))
        return np.linalg.norm(r, axis=-1)

    def learn(self, sample: Vector, z: Vector | None = None) -> Vector:
        """A node's weights after one fast-learning presentation; without ``z``, a new node's."""
        return self.settle(sample, z) / (1 - self.d)

    def match_at(self, cosine: Vector) -> Vector:
        """‖r‖ in closed form. It rises with the cosine between ``u`` and a node's weights."""
        c, sigma = self.c, self._sigma
        above = (1 + c) ** 2 + 2 * (1 + c) * sigma * cosine + sigma**2
        return np.sqrt(above) / (1 + np.sqrt(c**2 + 2 * c * sigma * cosine + sigma**2))

    def cosine_at(self, vigilance: Vector) -> Vector:
        """The smallest cosine that passes each vigilance: the inverse of `match_at`."""
        low, high = -np.ones_like(vigilance), np.ones_like(vigilance)
        for _ in range(52):
            middle = (low + high) / 2
            passes = self.match_at(middle) >= vigilance
            low, high = np.where(passes, low, middle), np.where(passes, middle, high)
        return high

    def _suppress(self, x: Vector) -> Vector:
        return np.where(np.abs(x) < self.theta, 0.0, x) if self.theta else x


def _unit(x: Vector) -> Vector:
    length = math.sqrt(x @ x)
    return x / length if length else x
