"""Simulated furnished rooms."""

import numpy as np

from ..class_map import load_classes, refuse_unmatched
from ..semantic import SemanticClass
from . import furniture
from .generator import Generator
from .shapes import about_z, mottled, shell
from .stage import Item, Stage, look_at

_NAMES = (
    *("wall", "floor", "ceiling", "chair", "table", "sofa", "tv-screen", "indoor-plant", "clock", "laptop", "sink"),
    *("bench", "cabinet", "cushion", "picture", "book", "box"),
)
_SCANNETPP_NAMES = {"tv-screen": "tv", "indoor-plant": "plant", "chair": "dining chair"}


class SyntheticRooms(Generator):
    """Simulated rooms of procedural furniture, written and read in the Replica or ScanNet++ layout."""

    kind = "room"

    def scored_classes(self) -> tuple[SemanticClass, ...]:
        classes = load_classes(self.classes or self.layout)
        refuse_unmatched(classes, self.dataset_names(), "synthetic-rooms")
        return classes

    def dataset_names(self) -> list[str]:
        return [self._spelled(name) for name in _NAMES]

    def _spelled(self, name: str) -> str:
        return _SCANNETPP_NAMES.get(name, name) if self.layout == "scannetpp" else name

    def stage(self, rng: np.random.Generator) -> Stage:
        size = np.array([rng.uniform(4.4, 5.4), rng.uniform(3.9, 4.5), 2.5])
        items = [Item(name, mesh, 0.07) for name, mesh in shell(size, rng, 0.06)]
        for name, mesh in _furnish(size, rng):
            items.append(Item(name and self._spelled(name), mottled(mesh, rng), 0.04))
        cameras = []
        for angle in np.linspace(0, 2 * np.pi, self.views, endpoint=False) + rng.uniform(0, 2 * np.pi):
            eye = about_z(angle)[0] * size * rng.uniform(0.2, 0.36) + (0, 0, rng.uniform(1.35, 1.8))
            target = about_z(angle + np.pi + rng.uniform(-1.2, 1.2))[0] * size * 0.35 + (0, 0, rng.uniform(0.3, 1.0))
            cameras.append(look_at(eye, target, self.width, self.height, self.width / 2))
        return Stage(items, cameras)


def _furnish(size: np.ndarray, rng: np.random.Generator) -> furniture.Piece:
    def at_wall(piece: furniture.Piece, wall: int, leeway: float) -> furniture.Piece:
        turn = wall * np.pi / 2
        position = about_z(turn) @ (rng.uniform(-leeway, leeway), -size[1 - wall % 2] / 2, 0)
        return furniture.placed(piece, turn, position)

    room = furniture.placed(furniture.dining_set(rng), rng.normal(0, 0.2), (*rng.uniform(-0.15, 0.15, 2), 0))
    against_walls = (furniture.sofa, furniture.television, furniture.washstand, furniture.bench)
    for make, wall in zip(against_walls, rng.permutation(4), strict=True):
        if rng.random() < 0.85:
            room += at_wall(make(rng), wall, 0.25)
    room += at_wall(furniture.clock(rng), int(rng.integers(4)), 1.2)
    corners = rng.permutation([(1, 1, 0), (1, -1, 0), (-1, 1, 0), (-1, -1, 0)]) * (size / 2 - 0.35)
    for make, corner in zip((furniture.plant, furniture.carton, furniture.carton), corners, strict=False):
        room += furniture.placed(make(rng), rng.uniform(0, np.pi), corner)
    return room
