"""Shapes whose volume of material has a closed form. Each stands on `base`, with z up."""

from dataclasses import dataclass
from math import pi, prod

import numpy as np

from ..geometry.mesh import Mesh
from .shapes import box, lathe, merge

Point = tuple[float, float, float]
_BLANK = (0, 0, 0)
_SPACING = 0.025
"""Between vertices, which carry the colours. Shapes are built about one unit across."""


@dataclass(frozen=True, eq=False)
class Solid:
    mesh: Mesh
    """The outside alone, where a cavity is closed."""
    volume: float

    def __add__(self, other: "Solid") -> "Solid":
        """The two must not overlap."""
        return Solid(merge([self.mesh, other.mesh]), self.volume + other.volume)


def block(base: Point, size: Point, wall: float | None = None) -> Solid:
    """With a `wall`, here and below, the shape is a closed shell."""
    cavity = prod(max(side - 2 * wall, 0) for side in size) if wall else 0
    return Solid(box(base, size, _BLANK, _SPACING), prod(size) - cavity)


def drum(base: Point, radius: float, height: float, wall: float | None = None) -> Solid:
    cavity = pi * max(radius - wall, 0) ** 2 * max(height - 2 * wall, 0) if wall else 0
    return _spun(base, [(0, 0), (radius, 0), (radius, height), (0, height)], pi * radius**2 * height - cavity)


def ball(base: Point, radius: float, wall: float | None = None) -> Solid:
    angles = np.linspace(0, pi, 41)
    outline = list(zip(radius * np.sin(angles), radius * (1 - np.cos(angles)), strict=True))
    return _spun(base, outline, 4 / 3 * pi * (radius**3 - (max(radius - wall, 0) ** 3 if wall else 0)))


def sleeve(base: Point, bottom: float, top: float, height: float, wall: float) -> Solid:
    """A cone's wall, open at both ends, by its outer radii. `wall` is measured level."""
    outline = [(bottom - wall, 0), (bottom, 0), (top, height), (top - wall, height), (bottom - wall, 0)]
    return _spun(base, outline, pi * height * wall * (bottom + top - wall))


def _spun(base: Point, outline: list[tuple[float, float]], volume: float) -> Solid:
    spacing = min(_SPACING, max(radius for radius, _ in outline) / 5)  # At least 31 sides: within 1% of the volume.
    return Solid(lathe(base, outline, _BLANK, spacing), volume)
