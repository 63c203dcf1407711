"""Pictures of coloured meshes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..camera import Camera
from ..geometry.mesh import Mesh, area_normals, unit_vectors
from ..geometry.raycast import Hits, RayCaster


@dataclass(frozen=True, eq=False)
class Picture:
    colour: np.ndarray
    """(H, W, 3) uint8, white where there is nothing."""
    depth: np.ndarray
    """(H, W) float32 z-depth, 0 where there is nothing."""
    mesh: np.ndarray
    """(H, W): which of the meshes a pixel shows, or -1."""


class Renderer:
    """Matte meshes under ambient light and one distant lamp, so that a point looks the same from every side."""

    def __init__(self, meshes: Sequence[Mesh], light: Sequence[float] = (0.4, 0.3, 0.85)) -> None:
        self._meshes = meshes
        starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
        sizes = [len(mesh.triangles) for mesh in meshes]
        vertices = np.concatenate([mesh.vertices for mesh in meshes])
        triangles = np.concatenate([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)])
        self._first_triangle = np.cumsum([0, *sizes])
        self._mesh_of = np.append(np.repeat(np.arange(len(meshes), dtype=np.int32), sizes), -1)
        facing = unit_vectors(area_normals(vertices, triangles)) @ unit_vectors(np.array(light))
        self._brightness = (0.8 + 0.25 * facing).astype(np.float32)
        self.caster = RayCaster(vertices, triangles)

    def render(self, camera: Camera) -> Picture:
        return self.shade(self.caster.cast(camera))

    def shade(self, hits: Hits) -> Picture:
        shown = self._mesh_of[hits.triangle]
        colour = np.full((shown.size, 3), 255, np.uint8)
        for index, mesh in enumerate(self._meshes):
            pixels = np.flatnonzero(shown == index)
            triangles = hits.triangle.ravel()[pixels]
            unlit = mesh.colours_at(triangles - self._first_triangle[index], hits.barycentrics.reshape(-1, 3)[pixels])
            colour[pixels] = np.clip(unlit * self._brightness[triangles, None] + 0.5, 0, 255)
        return Picture(colour.reshape(*shown.shape, 3), hits.depth, shown)
