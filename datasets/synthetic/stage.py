"""A generated scene before it is written: what stands in it, and where the cameras are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..camera import Camera
from ..geometry.mesh import Mesh, unit_vectors
from ..threads import thread_map
from .renderer import Picture, Renderer


@dataclass(frozen=True, eq=False)
class Item:
    name: str | None
    """Its class in the dataset. None for a thing that the annotation skips."""
    mesh: Mesh
    grain: float
    """The usual distance between the Gaussians on it, in metres."""


@dataclass(frozen=True, eq=False)
class Stage:
    items: list[Item]
    cameras: list[Camera]
    """All with the same intrinsics."""

    @cached_property
    def renderer(self) -> Renderer:
        return Renderer([item.mesh for item in self.items])

    @cached_property
    def pictures(self) -> list[Picture]:
        return list(thread_map(self.renderer.render, self.cameras))

    def sightings(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which views see each surface point (views, N), and its mean colour in them (N, 3)."""
        seen, colours = np.zeros((len(self.cameras), len(points)), bool), np.zeros((len(points), 3))
        for view, (camera, picture) in enumerate(zip(self.cameras, self.pictures, strict=True)):
            index, rows, columns, depth = camera.pixels_of(points)
            near = np.abs(picture.depth[rows, columns] - depth) < 3 * depth / camera.intrinsics[0, 0]
            seen[view, index[near]] = True
            colours[index[near]] += picture.colour[rows[near], columns[near]]
        return seen, colours / np.maximum(seen.sum(axis=0), 1)[:, None]


def look_at(eye: np.ndarray, target: np.ndarray, width: int, height: int, focal: float) -> Camera:
    """An upright camera in a world whose z is up."""
    forward = unit_vectors(target - eye)
    right = unit_vectors(np.cross(forward, (0, 0, 1)))
    pose = np.eye(4)
    pose[:3, :3] = right, np.cross(forward, right), forward
    pose[:3, 3] = -pose[:3, :3] @ eye
    return Camera(pose, np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]]), width, height)
