"""Quad meshes with evenly spaced vertices, as a scan has them. Faces wind outwards, and z is up."""

from collections.abc import Sequence

import numpy as np

from ..geometry.mesh import Mesh

Triple = Sequence[float] | np.ndarray
"""A position, a size or a colour."""


def _steps(length: float, spacing: float) -> np.ndarray:
    return np.linspace(0, 1, max(1, round(length / spacing)) + 1)


def _grid(points: np.ndarray, colour: Triple) -> Mesh:
    index = np.arange(points.size // 3).reshape(points.shape[:2])
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1).reshape(-1, 4)
    return Mesh(points.reshape(-1, 3), quads, np.tile(np.asarray(colour, float), (index.size, 1)))


def sheet(corner: Triple, first: Triple, second: Triple, colour: Triple, spacing: float) -> Mesh:
    """A parallelogram that faces along first x second."""
    one, two = (np.outer(_steps(float(np.linalg.norm(edge)), spacing), edge) for edge in (first, second))
    return _grid(np.asarray(corner) + one[:, None] + two[None], colour)


def box(base: Triple, size: Triple, colour: Triple, spacing: float) -> Mesh:
    """`base` is the middle of its underside."""
    edges = np.diag(np.asarray(size, float))
    low = np.asarray(base) - (edges[0] + edges[1]) / 2
    sides = []
    for axis in range(3):
        first, second = edges[(axis + 1) % 3], edges[(axis + 2) % 3]
        sides += [sheet(low, second, first, colour, spacing), sheet(low + edges[axis], first, second, colour, spacing)]
    return merge(sides)


def lathe(base: Triple, outline: Sequence[tuple[float, float]], colour: Triple, spacing: float) -> Mesh:
    """An outline of (radius, height) points, listed from the bottom, spun round the vertical through `base`."""
    corners = np.array(outline, float)
    along = np.append(0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum())
    stops = np.union1d(along.round(6), (along[-1] * _steps(along[-1], spacing)).round(6))
    radius, height = (np.interp(stops, along, column) for column in corners.T)
    angle = 2 * np.pi * _steps(max(2 * np.pi * radius.max(), 10 * spacing), spacing)[:, None]
    points = np.stack(np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), height), axis=-1)
    return _grid(points + base, colour)


def merge(meshes: Sequence[Mesh]) -> Mesh:
    """One vertex-coloured mesh: of quads if all are, else of triangles."""
    quads = all(mesh.faces.shape[1] == 4 for mesh in meshes)
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([(m.faces if quads else m.triangles) + start for m, start in zip(meshes, starts, strict=False)]),
        np.concatenate([mesh.vertex_colours() for mesh in meshes]),
    )


def about_z(angle: float) -> np.ndarray:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def waves(points: np.ndarray, wavelength: float, rng: np.random.Generator) -> np.ndarray:
    """A smooth random field with a standard deviation near 1."""
    frequencies = rng.normal(0, 2 * np.pi / wavelength / np.sqrt(3), (3, 8))
    return np.sin((points @ frequencies + rng.uniform(0, 2 * np.pi, 8)).astype(np.float32)).sum(axis=1) / 2


def mottled(mesh: Mesh, rng: np.random.Generator) -> Mesh:
    """The mesh with a pattern in its colours, without which photos would say nothing of depth."""
    shade = 1 + 0.07 * waves(mesh.vertices, 0.6, rng) + rng.normal(0, 0.05, len(mesh.vertices))
    return Mesh(mesh.vertices, mesh.faces, np.clip(mesh.vertex_colours() * shade[:, None], 0, 255))


def shell(size: Triple, rng: np.random.Generator, spacing: float) -> list[tuple[str, Mesh]]:
    """The floor, ceiling and walls of a room whose floor is centred on the origin, facing inwards."""
    x, y, z = np.diag(np.asarray(size, float))
    low, paint = -(x + y) / 2, rng.uniform(185, 225, 3)
    sides = [
        ("floor", sheet(low, x, y, np.array([150, 115, 80]) * rng.uniform(0.7, 1.1), spacing)),
        ("ceiling", sheet(low + z, y, x, (235, 235, 235), spacing)),
    ]
    for corner, along in ((low, x), (low + x, y), (low + x + y, -x), (low + y, -y)):
        sides.append(("wall", sheet(corner, z, along, paint, spacing)))
    return [(name, mottled(mesh, rng)) for name, mesh in sides]
