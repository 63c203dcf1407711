"""What simulated objects are made of: rounded handbook values, and a look for each."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..geometry.mesh import Mesh
from .shapes import waves

Rgb = tuple[int, int, int]
_BRIGHT = ((200, 45, 40), (35, 95, 190), (240, 195, 40), (50, 150, 75), (40, 40, 45))
_MUTED = ((95, 110, 140), (135, 130, 125), (130, 65, 75), (80, 110, 95))


@dataclass(frozen=True)
class Substance:
    material: str
    density: float
    friction: float
    hardness: float
    stiffness: float
    spread: float
    """The standard deviation of the logarithm of its density, between one part and the next."""
    wall: tuple[float, float]
    """How thick a shell or sheet of it is, in metres."""
    colours: tuple[Rgb, ...]
    look: Literal["grain", "sheen", "gloss", "weave", "speckle", "blotches"]

    def draw(self, rng: np.random.Generator) -> dict[str, float]:
        """One part's properties."""
        return {
            "density": self.density * rng.lognormal(0, self.spread),
            "friction": self.friction * rng.lognormal(0, 0.15),
            "hardness": float(np.clip(self.hardness + rng.normal(0, 4), 2, 200)),
            "stiffness": self.stiffness * rng.lognormal(0, 2 * self.spread),
        }

    def paint(self, mesh: Mesh, rng: np.random.Generator) -> np.ndarray:
        """Vertex colours for a mesh about one unit across."""
        points = mesh.vertices
        match self.look:
            case "grain":
                pattern = 0.13 * np.sin(5 * waves(points * (0.15, 1, 0.3), 0.45, rng))
            case "sheen":
                pattern = 0.2 * waves(points * (1, 1, 0.05), 0.35, rng)
            case "gloss":
                pattern = 0.15 * np.maximum(waves(points * (1, 1, 0.3), 0.7, rng) - 0.7, 0)
            case "weave":
                pattern = 0.07 * np.sign(np.sin(60 * points + 1)).sum(1) / 2 + rng.normal(0, 0.04, len(points))
            case "speckle":
                pattern = rng.normal(0, 0.06, len(points))
            case "blotches":
                pattern = 0.08 * waves(points, 0.3, rng)
        colour = rng.choice(self.colours) * rng.uniform(0.88, 1.08)
        return np.clip(colour * (1 + pattern[:, None]), 0, 255)


SUBSTANCES = {
    "wood": Substance("wood", 620, 0.4, 160, 11, 0.18, (0.008, 0.02), ((190, 145, 95), (125, 80, 45)), "grain"),
    "steel": Substance("metal", 7850, 0.3, 195, 200, 0.02, (0.0005, 0.0015), ((135, 140, 148),), "sheen"),
    "aluminium": Substance("metal", 2700, 0.35, 188, 69, 0.02, (0.001, 0.003), ((195, 198, 204),), "sheen"),
    "plastic": Substance("plastic", 1080, 0.3, 172, 2, 0.12, (0.0015, 0.004), _BRIGHT, "gloss"),
    "glass": Substance("glass", 2500, 0.25, 196, 70, 0.03, (0.002, 0.006), ((165, 210, 210), (75, 135, 95)), "gloss"),
    "fabric": Substance("fabric", 300, 0.6, 25, 0.05, 0.25, (0.001, 0.003), _MUTED, "weave"),
    "foam": Substance("foam", 45, 0.7, 15, 0.0005, 0.3, (0.015, 0.03), ((235, 215, 130), (80, 80, 85)), "speckle"),
    "food": Substance("food", 900, 0.45, 45, 0.004, 0.1, (0.01, 0.02), ((235, 135, 30), (140, 175, 55)), "blotches"),
    "ceramic": Substance(
        "ceramic", 2300, 0.4, 192, 70, 0.08, (0.004, 0.009), ((232, 230, 222), (190, 100, 65)), "gloss"
    ),
    "paper": Substance("paper", 700, 0.35, 85, 3, 0.15, (0.0008, 0.003), ((195, 160, 115), (228, 222, 205)), "speckle"),
    "leather": Substance("leather", 860, 0.55, 70, 0.15, 0.08, (0.0015, 0.004), ((105, 58, 35),), "blotches"),
}
