"""A mesh as small oriented patches, and smoothing that runs along them and stops at creases.

Faces give normals and nothing else. Patches are linked by distance, whether or not the mesh joins them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg
from scipy.spatial import KDTree

from ...datasets.camera import Camera
from ...datasets.formats.mesh_ply import read_faces
from ...datasets.formats.ply import read_ply_header
from ...datasets.geometry.mesh import area_normals, triangulate, unit_vectors
from ...datasets.threads import thread_map
from ..splat.compiled import kernel
from ..splat.vectors import dot, mix, row_of
from .field import SEARCH_SLACK

_NEIGHBOURS = 12
_BEND = 4.0
"""A link weakens by e^-4 across a right angle."""
_STEP = 0.3
"""It weakens by 1/e where it leaves either patch's plane at an angle of this sine."""
_WEAKEST_LINK = 1e-3
_PATCHES_A_JOB = 20_000


@dataclass(frozen=True, eq=False)
class Patches:
    points: np.ndarray
    normals: np.ndarray
    of_vertex: np.ndarray

    @classmethod
    def of(cls, vertices: np.ndarray, normals: np.ndarray, size: float) -> "Patches":
        """Merge the vertices that share a cube of this size and face the same of its six sides."""
        side = np.hstack([normals, -normals]).argmax(axis=1)
        keys = np.vstack([side, np.floor((vertices - vertices.min(axis=0)) / size).T])
        order = np.lexsort(keys)
        of_vertex = np.empty(len(vertices), np.intp)
        of_vertex[order] = np.r_[0, np.diff(keys[:, order]).any(axis=0).cumsum()]
        counts = np.bincount(of_vertex)
        points, normals = (_sums(of_vertex[None], values, len(counts)) for values in (vertices, normals))
        return cls(points / counts[:, None], unit_vectors(normals), of_vertex)


def vertex_normals(mesh: Path, vertices: np.ndarray, cameras: Sequence[Camera]) -> np.ndarray:
    """Of any length. A point cloud's are those of its neighbours' planes, turned towards the nearest camera."""
    header = read_ply_header(mesh)
    if "face" in header and header["face"].count:
        triangles = triangulate(read_faces(mesh))
        return _sums(triangles.T, area_normals(vertices, triangles), len(vertices))
    tree, eyes = KDTree(vertices), KDTree([camera.centre for camera in cameras])

    def fit(start: int) -> np.ndarray:
        points = vertices[start : start + _PATCHES_A_JOB]
        near = vertices[np.reshape(tree.query(points, min(_NEIGHBOURS, tree.n))[1], (len(points), -1))]
        near -= near.mean(axis=1, keepdims=True)
        normals = np.linalg.eigh(near.mT @ near)[1][..., 0]
        return normals * np.sign(np.vecdot(normals, eyes.data[eyes.query(points)[1]] - points))[:, None]

    return np.concatenate(list(thread_map(fit, range(0, len(vertices), _PATCHES_A_JOB))))


def link(points: np.ndarray, normals: np.ndarray) -> csr_array:
    """Symmetric weights between nearby patches: the strongest between those in one plane."""
    tree, shape = (
        KDTree(points, balanced_tree=False, compact_nodes=False),
        (len(points), min(_NEIGHBOURS + 1, len(points))),
    )
    others, weights = np.empty(shape, np.int32), np.empty(shape, np.float32)

    def fill(start: int) -> None:
        part = slice(start, start + _PATCHES_A_JOB)
        others[part] = np.reshape(tree.query(points[part], shape[1], eps=SEARCH_SLACK)[1], (-1, shape[1]))
        _link_weights(points, normals, start, others[part], weights[part])

    list(thread_map(fill, range(0, len(points), _PATCHES_A_JOB)))
    starts = np.arange(0, others.size + 1, shape[1], dtype=np.int32)
    links = csr_array((weights.ravel(), others.ravel(), starts), shape=(len(points), len(points)))
    return links + links.T


def smooth(values: np.ndarray, trust: np.ndarray, links: csr_array) -> np.ndarray:
    """The x that minimises the sum of trust (x - values)^2 over patches, and of weight (x_i - x_j)^2 over links."""
    diagonal = trust + links.sum(axis=1, dtype=np.float64)
    system = LinearOperator(links.shape, lambda x: diagonal * x - links @ x, dtype=np.float64)  # pyright: ignore
    scaling = LinearOperator(links.shape, lambda x: x / diagonal, dtype=np.float64)  # pyright: ignore
    return cg(system, trust * values, rtol=0.01, maxiter=200, M=scaling)[0]


def _sums(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(count, 3): values (N, 3), added to each of their groups (K, N)."""
    return np.stack([np.bincount(groups.ravel(), np.tile(axis, len(groups)), count) for axis in values.T], axis=1)


@kernel
def _link_weights(points: np.ndarray, normals: np.ndarray, start: int, others: np.ndarray, weights: np.ndarray) -> None:
    for index in range(len(others)):
        point, normal = row_of(points, start + index), row_of(normals, start + index)
        for slot in range(others.shape[1]):
            other = others[index, slot]
            offset, facing = mix(1.0, row_of(points, other), -1.0, point), row_of(normals, other)
            rise = max(dot(offset, normal) ** 2, dot(offset, facing) ** 2) / (dot(offset, offset) + 1e-300)
            weight = math.exp(_BEND * (dot(normal, facing) - 1) - rise / _STEP**2)
            weights[index, slot] = weight if weight > _WEAKEST_LINK and other != start + index else 0.0
