"""NeRF2Physics' space carving: the grid nodes that every view has inside its silhouette and behind its surface."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...datasets.camera import focal_and_centre
from ...datasets.errors import SceneFailure
from ..splat.compiled import inlined, kernel
from .views import ShapeView

_SIDE = 4
"""A block of 4 x 4 x 4 nodes is one 64-bit word. Most blocks are kept or cleared whole, by a single test."""
_TILE = 8
_MAX_NODES = 2**31


@dataclass(frozen=True, eq=False)
class Carved:
    origin: np.ndarray
    step: float
    blocks: np.ndarray
    """(X, Y, Z) uint64. Bit 16 i + 4 j + k is the node (4 X + i, 4 Y + j, 4 Z + k)."""

    @property
    def volume(self) -> float:
        return int(np.bitwise_count(self.blocks).sum(dtype=np.int64)) * self.step**3


def padded_box(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the 1st to the 99th percentile, and a tenth more on each side."""
    low, high = np.percentile(points, [1, 99], axis=0)
    return low - 0.1 * (high - low), high + 0.1 * (high - low)


def carve(box: tuple[np.ndarray, np.ndarray], step: float, views: Iterable[ShapeView], margin: float) -> Carved:
    """Keep the nodes up to `margin` in front of each view's surface. Beyond an image, its nearest pixel decides."""
    low, high = np.asarray(box, np.float64)
    counts = np.ceil((high - low) / step)
    if counts.prod() > _MAX_NODES:
        raise SceneFailure(f"its points span {counts.max():.0f} carving cells: they are a scene, and not one object")
    blocks = _full_blocks(counts.astype(int))
    for view in views:
        camera = view.camera
        limit = np.empty(view.distance.shape, np.float32)
        tiles = np.empty((-(-camera.height // _TILE), -(-camera.width // _TILE), 2), np.float32)
        _find_limits(view.silhouette, view.distance, np.float32(margin), limit, tiles)
        rotation, shift = camera.world_to_camera[:3, :3], camera.world_to_camera[:3, 3]
        grid_to_camera = np.column_stack([rotation * step, rotation @ low + shift])
        lens = focal_and_centre(camera.intrinsics)
        _carve_view(blocks, grid_to_camera, 1.001 * step * (_SIDE - 1) / 2 * 3**0.5, lens, limit, tiles)
    return Carved(low, step, blocks)


def _full_blocks(counts: np.ndarray) -> np.ndarray:
    bit = np.arange(64)
    words = []
    for count, offset in zip(counts, (bit >> 4, bit >> 2 & 3, bit & 3), strict=True):
        exists = np.arange(0, count, _SIDE)[:, None] + offset < count
        words.append((exists.astype(np.uint64) << bit.astype(np.uint64)).sum(1, dtype=np.uint64))
    return words[0][:, None, None] & words[1][:, None] & words[2]


@kernel
def _find_limits(
    silhouette: np.ndarray, distance: np.ndarray, margin: float, limit: np.ndarray, tiles: np.ndarray
) -> None:
    """The distance that a node must exceed at each pixel, and its least and greatest value in each tile."""
    height, width = limit.shape
    for y in range(height):
        for x in range(width):
            limit[y, x] = distance[y, x] - margin if silhouette[y, x] else np.float32(np.inf)
    for row in range(tiles.shape[0]):
        for column in range(tiles.shape[1]):
            least, greatest = np.float32(np.inf), np.float32(-np.inf)
            for y in range(row * _TILE, min(row * _TILE + _TILE, height)):
                for x in range(column * _TILE, min(column * _TILE + _TILE, width)):
                    least, greatest = min(least, limit[y, x]), max(greatest, limit[y, x])
            tiles[row, column, 0], tiles[row, column, 1] = least, greatest


@inlined
def _in_camera(matrix: np.ndarray, i: float, j: float, k: float) -> tuple[float, float, float]:
    return (
        matrix[0, 0] * i + matrix[0, 1] * j + matrix[0, 2] * k + matrix[0, 3],
        matrix[1, 0] * i + matrix[1, 1] * j + matrix[1, 2] * k + matrix[1, 3],
        matrix[2, 0] * i + matrix[2, 1] * j + matrix[2, 2] * k + matrix[2, 3],
    )


@inlined
def _pixel(position: float, size: int) -> int:
    return int(min(position, size - 1.0)) if position > 0 else 0


@inlined
def _limits_around(
    x: float, y: float, z: float, radius: float, lens: tuple, size: tuple, tiles: np.ndarray
) -> tuple[float, float]:
    """Bounds on the limits of all pixels that a ball can project to."""
    if z <= 2 * radius:
        return -np.inf, np.inf
    (fx, fy, cx, cy), (height, width) = lens, size
    u, v, reach = x / z, y / z, radius / (z - radius)
    across, down = reach * np.sqrt(1 + u * u), reach * np.sqrt(1 + v * v)
    left, right = _pixel(fx * (u - across) + cx, width), _pixel(fx * (u + across) + cx, width)
    top, bottom = _pixel(fy * (v - down) + cy, height), _pixel(fy * (v + down) + cy, height)
    least, greatest = np.inf, -np.inf
    for row in range(top // _TILE, bottom // _TILE + 1):
        for column in range(left // _TILE, right // _TILE + 1):
            least, greatest = min(least, tiles[row, column, 0]), max(greatest, tiles[row, column, 1])
    return least, greatest


@kernel
def _carve_view(
    blocks: np.ndarray, matrix: np.ndarray, radius: float, lens: tuple, limit: np.ndarray, tiles: np.ndarray
) -> None:
    (fx, fy, cx, cy), (height, width), middle = lens, limit.shape, (_SIDE - 1) / 2
    for a in range(blocks.shape[0]):
        for b in range(blocks.shape[1]):
            for c in range(blocks.shape[2]):
                word, i, j, k = blocks[a, b, c], _SIDE * a, _SIDE * b, _SIDE * c
                if not word:
                    continue
                x, y, z = _in_camera(matrix, i + middle, j + middle, k + middle)
                least, greatest = _limits_around(x, y, z, radius, lens, limit.shape, tiles)
                distance = np.sqrt(x * x + y * y + z * z)
                if distance + radius <= least:
                    blocks[a, b, c] = 0
                elif distance - radius <= greatest:
                    kept = np.uint64(0)
                    for bit in range(64):
                        x, y, z = _in_camera(matrix, i + (bit >> 4), j + (bit >> 2 & 3), k + (bit & 3))
                        row, column = _pixel(fy * y / z + cy, height), _pixel(fx * x / z + cx, width)
                        needed = limit[row, column] if z > 0 else limit[0, 0]
                        kept |= np.uint64(np.sqrt(x * x + y * y + z * z) > needed) << np.uint64(bit)
                    blocks[a, b, c] = word & kept
