"""A coloured mesh in memory, and arithmetic on triangles."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray
    """(V, 3)."""
    faces: np.ndarray
    """(F, 3) triangles or (F, 4) quads."""
    colours: np.ndarray | None = None
    """(V, 3) RGB from 0 to 255, for a mesh without a texture."""
    uv: np.ndarray | None = None
    """(V, 2), with v = 0 at the texture's bottom row."""
    texture: np.ndarray | None = None
    """(H, W, 3) uint8."""

    @cached_property
    def triangles(self) -> np.ndarray:
        return triangulate(self.faces)

    @property
    def area(self) -> float:
        return np.linalg.norm(area_normals(self.vertices, self.triangles), axis=1).sum() / 2

    def moved(self, rotation: np.ndarray, shift: np.ndarray) -> "Mesh":
        return replace(self, vertices=self.vertices @ np.transpose(rotation) + shift)

    def vertex_colours(self) -> np.ndarray:
        if self.uv is not None and self.texture is not None:
            return _texels(self.texture, self.uv)
        return np.full((len(self.vertices), 3), 160.0) if self.colours is None else self.colours

    def colours_at(self, triangles: np.ndarray, barycentrics: np.ndarray) -> np.ndarray:
        """(N, 3) unlit colours of points on the surface."""
        corners = self.triangles[triangles]
        if self.uv is not None and self.texture is not None:
            return _texels(self.texture, interpolate(self.uv, corners, barycentrics))
        return interpolate(self.vertex_colours(), corners, barycentrics)


def triangulate(faces: np.ndarray) -> np.ndarray:
    """Polygons of k corners as fans: triangle t comes from face t // (k - 2)."""
    return faces[:, [(0, corner, corner + 1) for corner in range(1, faces.shape[1] - 1)]].reshape(-1, 3)


def interpolate(values: np.ndarray, corners: np.ndarray, barycentrics: np.ndarray) -> np.ndarray:
    """Blend per-vertex values (V, C) over triangles (N, 3) with weights (N, 3)."""
    return np.einsum("nk,nkc->nc", barycentrics, np.asarray(values, np.float32).take(corners, axis=0))


def area_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(F, 3) normals whose lengths are twice the triangles' areas."""
    first = vertices[triangles[:, 0]]
    return np.cross(vertices[triangles[:, 1]] - first, vertices[triangles[:, 2]] - first)


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def sample_surface(
    vertices: np.ndarray, triangles: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Points spread evenly over the area, and their unit normals."""
    normals = area_normals(vertices, triangles)
    areas = np.linalg.norm(normals, axis=1).astype(np.float64)
    chosen = rng.choice(len(triangles), count, p=areas / areas.sum())
    return interpolate(vertices, triangles[chosen], rng.dirichlet((1, 1, 1), count)), unit_vectors(normals[chosen])


def _texels(texture: np.ndarray, uv: np.ndarray) -> np.ndarray:
    height, width = texture.shape[:2]
    rows, columns = np.floor((1 - uv[:, 1]) * height), np.floor(uv[:, 0] * width)
    return texture[rows.astype(np.intp) % height, columns.astype(np.intp) % width].astype(np.float32)
