"""Rays against triangle meshes."""

from dataclasses import dataclass

import numpy as np

from ..camera import Camera


@dataclass(frozen=True, eq=False)
class Hits:
    """What each ray meets first. The arrays have the shape of the rays, (H, W) for a camera."""

    triangle: np.ndarray
    """Its index, or -1."""
    depth: np.ndarray
    """In lengths of the ray's direction, which for a camera is z-depth; 0 for a miss."""
    barycentrics: np.ndarray
    """(..., 3) weights of the triangle's corners."""


def _flat(origins: np.ndarray, directions: np.ndarray) -> list[np.ndarray]:
    return [np.array(array, np.float32, order="C").reshape(-1, 3) for array in np.broadcast_arrays(origins, directions)]


class RayCaster:
    """Both sides of a triangle stop a ray. Several threads may cast at once."""

    def __init__(self, vertices: np.ndarray, triangles: np.ndarray) -> None:
        from embreex.mesh_construction import TriangleMesh  # pyright: ignore[reportMissingImports]
        from embreex.rtcore_scene import EmbreeScene  # pyright: ignore[reportMissingImports]

        self._scene = EmbreeScene(robust=True)  # Else rays slip between triangles that share an edge.
        TriangleMesh(self._scene, np.array(vertices, np.float32, order="C"), np.array(triangles, np.int32, order="C"))
        self.cast_rays(np.zeros(3), np.ones((1, 3)))  # The first ray builds the tree: do it before threads race to.

    def cast(self, camera: Camera) -> Hits:
        return self.cast_rays(camera.centre, camera.rays())

    def triangles_seen(self, camera: Camera) -> np.ndarray:
        """`cast(camera).triangle`, without the cost of the rest."""
        return self._scene.run(*_flat(camera.centre, camera.rays())).reshape(camera.height, camera.width)

    def cast_rays(self, origins: np.ndarray, directions: np.ndarray) -> Hits:
        """`origins` and `directions` are (..., 3), and broadcast against each other."""
        shape = np.broadcast_shapes(np.shape(origins), np.shape(directions))[:-1]
        found = self._scene.run(*_flat(origins, directions), output=1)
        triangle, depth, u, v = (found[key].reshape(shape) for key in ("primID", "tfar", "u", "v"))
        return Hits(triangle, np.where(triangle < 0, np.float32(0), depth), np.stack([1 - u - v, u, v], axis=-1))
