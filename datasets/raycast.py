"""Rays against triangle meshes, and pictures of coloured ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from .camera import Camera
from .errors import InputError

MESH_SUFFIXES = (".glb", ".obj", ".ply")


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


_BLOCK = 16_384
"""Points at a time: few enough to stay in the processor's cache, and for BLAS to start no threads of its own."""


def pixels_of(camera: Camera, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The indices of the points that fall inside the picture, and their rows, columns and z-depths."""
    blocks = []
    for start in range(0, max(1, len(points)), _BLOCK):
        position, depth = camera.project(points[start : start + _BLOCK])
        u, v = position.T
        index = np.flatnonzero((depth > 0) & (u >= 0) & (u < camera.width) & (v >= 0) & (v < camera.height))
        blocks.append((index + start, v[index].astype(np.intp), u[index].astype(np.intp), depth[index]))
    index, rows, columns, depth = map(np.concatenate, zip(*blocks, strict=True))
    return index, rows, columns, depth


def _texels(texture: np.ndarray, uv: np.ndarray) -> np.ndarray:
    height, width = texture.shape[:2]
    rows, columns = np.floor((1 - uv[:, 1]) * height), np.floor(uv[:, 0] * width)
    return texture[rows.astype(np.intp) % height, columns.astype(np.intp) % width].astype(np.float32)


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


def find_meshes(folder: Path) -> dict[str, Path]:
    """A folder's meshes by name: `<name>.glb|obj|ply`, or the one such file in a subfolder `<name>/`."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder of meshes")
    found: dict[str, Path] = {}
    for path in sorted([*folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")]):
        if path.suffix.lower() in MESH_SUFFIXES and path.is_file():
            name = path.stem if path.parent == folder else path.parent.name
            if found.setdefault(name, path) != path:
                raise InputError(f"{found[name]} and {path} would both be the mesh '{name}': keep one")
    if not found:
        raise InputError(f"{folder} holds no mesh ({', '.join(MESH_SUFFIXES)})")
    return found


def read_mesh(path: Path) -> Mesh:
    """A GLB, OBJ or PLY as one mesh with its texture or colours, in the file's own axes and units."""
    import trimesh
    from trimesh.visual import TextureVisuals

    try:
        loaded = trimesh.load_mesh(path, process=False)
    except Exception as error:  # trimesh lets the errors of each format's parser through.
        raise InputError(f"{path} can't be read as a mesh: {error}") from error
    vertices, faces = np.asarray(loaded.vertices), np.asarray(loaded.faces)
    if not len(faces) or not np.isfinite(vertices).all() or not 0 <= faces.min() <= faces.max() < len(vertices):
        raise InputError(f"{path} is not a mesh: it has no faces, or faces without finite vertices")
    visual = loaded.visual
    if not isinstance(visual, TextureVisuals):
        return Mesh(vertices, faces, np.asarray(visual.vertex_colors, np.float32)[:, :3])  # pyright: ignore
    image = getattr(visual.material, "baseColorTexture", None) or getattr(visual.material, "image", None)
    if image is None or visual.uv is None:
        return Mesh(vertices, faces, np.tile(np.float32(visual.material.main_color[:3]), (len(vertices), 1)))
    return Mesh(vertices, faces, uv=np.asarray(visual.uv, np.float32), texture=np.asarray(image.convert("RGB")))
