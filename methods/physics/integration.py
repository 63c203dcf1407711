"""From materials on points to a mass, by NeRF2Physics' two rules."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..observers.contract import THICKNESS
from .contract import Uncertainty
from .materials import MaterialMap, Quantity, one_hot
from .shape import SURFACE_VOXEL, Shape, nearest
from .solid import nearest_counts

Volume = Literal["thickness", "solid"]
_BOUND_MARGIN, _SOLID_MARGIN = 0.05, 0.01


@dataclass(frozen=True, eq=False)
class Extent:
    """How much of the object each point stands for."""

    sizes: np.ndarray
    """(points,) areas of a shell, or volumes of a solid."""
    bound: float | None
    """The carved volume, which a shell may not exceed. None for a solid."""

    def scaled(self, by: float) -> "Extent":
        """With every length multiplied."""
        if self.bound is None:
            return Extent(self.sizes * by**3, None)
        return Extent(self.sizes * by**2, self.bound * by**3)


def measure(shape: Shape, points: np.ndarray, volume: Volume) -> Extent:
    if volume == "solid":
        carved = shape.carved(_SOLID_MARGIN)
        return Extent(nearest_counts(carved, points) * carved.step**3, None)
    voxels = np.bincount(nearest(points, shape.surface), minlength=len(points))
    return Extent(voxels * (SURFACE_VOXEL * shape.unit) ** 2, shape.carved(_BOUND_MARGIN).volume)


@dataclass(frozen=True, eq=False)
class Integral:
    volumes: np.ndarray
    """(materials, 2) the low and high end in cubic metres, after the bound and the factor."""
    masses: np.ndarray
    """(materials, 2) in kilograms."""
    shrink: float
    """What the carving bound multiplied them by; 1 if it did not bind."""
    uncertainty: Uncertainty | None


def integrate(materials: MaterialMap, extent: Extent, factor: float) -> Integral:
    density = materials.quantities["density"]
    depth = Quantity.of(np.ones(len(density.ends))) if extent.bound is None else materials.quantities[THICKNESS]
    shrink = 1.0
    if extent.bound is not None:
        filled = float(extent.sizes @ (materials.weights @ depth.ends).max(1))
        shrink = extent.bound / filled if filled > extent.bound else 1.0
    volumes = factor * shrink * (extent.sizes @ materials.weights)[:, None] * depth.ends
    uncertainty = None if materials.probabilities is None else _uncertainty(materials, extent.sizes, density, depth)
    return Integral(volumes, volumes * density.ends, shrink, uncertainty)


def _uncertainty(materials: MaterialMap, sizes: np.ndarray, density: Quantity, depth: Quantity) -> Uncertainty | None:
    """A lognormal with the sum's relative variance. Points of one top material err together, and materials apart."""
    assert materials.probabilities is not None
    load, amounts = density.mean * depth.mean, sizes @ materials.weights
    if not (total := amounts @ load) > 0:
        return None

    def product_variance(of_density: np.ndarray, of_depth: np.ndarray) -> np.ndarray:
        return amounts**2 @ (of_density * depth.mean**2 + of_depth * density.mean**2 + of_density * of_depth)

    aleatoric = product_variance(density.aleatoric, depth.aleatoric)
    of_values = product_variance(density.aleatoric + density.epistemic, depth.aleatoric + depth.epistemic)
    doubt = (materials.probabilities * (load - (materials.weights @ load)[:, None]) ** 2).sum(1)
    variance = of_values + (((sizes * np.sqrt(doubt)) @ one_hot(materials.weights.argmax(1), len(load))) ** 2).sum()
    logarithmic = float(np.log1p(variance / total**2))
    share = float(aleatoric / variance)
    return Uncertainty("lognormal", share * logarithmic, (1 - share) * logarithmic)
