"""PhysGS's beliefs: a Dirichlet over materials on each point, and a normal-inverse-gamma over each property."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...datasets.errors import SceneFailure
from ..observers.contract import Observation
from .materials import Quantity

_KAPPA_0, _SHAPE_0, _PRIOR_SPREAD = 0.001, 2.0, 0.1
"""The prior is centred on the observed mean, with a standard deviation of a tenth of it."""
_DIGITS = 9
"""Sums are compared at this precision, so that the order of adding breaks no tie."""


@dataclass(frozen=True, eq=False)
class Moments:
    """The confidence-weighted sums of one property, each (materials,)."""

    weight: np.ndarray
    total: np.ndarray
    squares: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return self.total / self.weight

    @property
    def variance(self) -> np.ndarray:
        return np.maximum(self.squares / self.weight - self.mean**2, 0)

    def quantity(self) -> Quantity:
        kappa, shape = _KAPPA_0 + self.weight, _SHAPE_0 + self.weight / 2
        aleatoric = ((_PRIOR_SPREAD * self.mean) ** 2 + self.weight * self.variance / 2) / (shape - 1)
        return Quantity(np.stack([self.mean, self.mean], 1), aleatoric, aleatoric / kappa)


@dataclass(frozen=True, eq=False)
class Posterior:
    materials: tuple[str, ...]
    """By falling total confidence, then by name."""
    seen: np.ndarray
    """The indices of the points that have any evidence."""
    evidence: np.ndarray
    """(seen, materials) sums of confidence."""
    moments: Mapping[str, Moments]

    def probabilities(self, strength: float = 1) -> np.ndarray:
        """The Dirichlet's mean. The prior's counts sum to 1, and `strength` is the paper's lambda."""
        alpha = 1 / len(self.materials) + strength * self.evidence
        return alpha / alpha.sum(1, keepdims=True)

    def top(self) -> np.ndarray:
        """Each seen point's likeliest material; in a tie, the commoner one on the object."""
        return self.evidence.round(_DIGITS).argmax(1)


class Beliefs:
    """Running sums, whose size does not grow with the views."""

    def __init__(self, points: int, properties: Sequence[str]) -> None:
        self._points, self._properties = points, tuple(properties)
        self._evidence: dict[str, np.ndarray] = {}
        self._sums: dict[str, np.ndarray] = {}

    def update(self, observations: Sequence[Observation], rows: np.ndarray, shares: np.ndarray) -> None:
        """Add one view. `shares` (rows, observations) says how much of each point in `rows` lies in each part."""
        for observation, share in zip(observations, shares.T, strict=True):
            confidence, material = min(observation.confidence, 1), observation.material
            if not confidence > 0:
                continue
            if material not in self._sums:
                self._evidence[material] = np.zeros(self._points)
                self._sums[material] = np.zeros((3, len(self._properties)))
            within = np.flatnonzero(share)
            self._evidence[material][rows[within]] += confidence * share[within].astype(np.float64)
            low, high = np.array([observation.values[name] for name in self._properties], np.float64).T
            middle = (low + high) / 2
            # A range is read as uniform, so an observer that repeats one range still leaves its spread.
            self._sums[material] += confidence * np.stack([middle**0, middle, middle**2 + (high - low) ** 2 / 12])

    def posterior(self) -> Posterior:
        materials = sorted(self._sums, key=lambda name: (-round(self._sums[name][0, 0], _DIGITS), name))
        evidence = np.array([self._evidence[name] for name in materials]).reshape(-1, self._points).T
        seen = np.flatnonzero(evidence.any(1))
        if not len(seen):
            raise SceneFailure("no observed part covers any point of the reconstruction: check the cameras and masks")
        sums = np.stack([self._sums[name] for name in materials], -1)
        moments = {name: Moments(*sums[:, index]) for index, name in enumerate(self._properties)}
        return Posterior(tuple(materials), seen, evidence[seen], moments)
