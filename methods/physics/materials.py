"""What every method that reasons about materials arrives at: weights on points, and values for each material."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..observers.contract import Usage
from .contract import Estimate, Uncertainty


@dataclass(frozen=True, eq=False)
class Quantity:
    """One property of K materials."""

    ends: np.ndarray
    """(K, 2): low and high."""
    aleatoric: np.ndarray
    """(K,) variances, as is `epistemic`."""
    epistemic: np.ndarray

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        """From a range or a single value for each material, with no stated variance."""
        values = np.asarray(values, np.float64)
        none = np.zeros(len(values))
        return cls(np.broadcast_to(values.reshape(len(values), -1), (len(values), 2)), none, none)

    @property
    def mean(self) -> np.ndarray:
        return self.ends.mean(1)


@dataclass(frozen=True, eq=False)
class MaterialMap:
    materials: tuple[str, ...]
    weights: np.ndarray
    """(points, K): how each point mixes the materials' values. Rows sum to 1."""
    quantities: Mapping[str, Quantity]
    probabilities: np.ndarray | None = None
    """(points, K): the belief in each material, for a method that states its uncertainty."""

    def variances(self, name: str, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Aleatoric and epistemic variance about each point's value. Doubt about the material is epistemic."""
        assert self.probabilities is not None
        quantity, belief = self.quantities[name], self.probabilities[rows]
        doubt = belief * (quantity.mean - (self.weights[rows] @ quantity.mean)[:, None]) ** 2
        return belief @ quantity.aleatoric, belief @ quantity.epistemic + doubt.sum(1)

    def estimate(self, name: str, row: int) -> Estimate:
        low, high = (self.weights[row] @ self.quantities[name].ends).tolist()
        if self.probabilities is None:
            return Estimate(low, high)
        aleatoric, epistemic = self.variances(name, np.array([row]))
        return Estimate(low, high, Uncertainty("normal", aleatoric.item(), epistemic.item()))

    def rows(self) -> list[dict[str, Any]]:
        """The materials' values, for the report."""
        return [
            {"material": material} | {name: float(quantity.mean[index]) for name, quantity in self.quantities.items()}
            for index, material in enumerate(self.materials)
        ]


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings:
    """The slow part of a method's work. Each method adds what it needs to make a `MaterialMap`."""

    points: np.ndarray
    """(N, 3): the points that it has seen. Any other place is like the nearest of them."""
    usage: Usage
    details: Mapping[str, Any]


def one_hot(chosen: np.ndarray, count: int) -> np.ndarray:
    return np.eye(count)[chosen]
