"""Share out a carved solid among surface points: each node goes to the nearest one."""

import numpy as np

from ...datasets.threads import thread_map
from ..splat.compiled import inlined, kernel
from .carving import Carved

_GROUP = 4
"""Blocks along the side of a group. A tree is slow deep inside a solid, so nearby nodes share a shortlist instead."""


def nearest_counts(carved: Carved, points: np.ndarray) -> np.ndarray:
    """(points,) how many of the carved nodes are nearest to each point."""
    everyone = np.vstack([((points - carved.origin) / carved.step).T, np.arange(len(points))])

    def slab(first: int) -> np.ndarray:
        counts = np.zeros(len(points), np.int64)
        lists = np.ascontiguousarray(everyone), np.empty(everyone.shape), np.empty(everyone.shape)
        _count_slab(carved.blocks, first, *lists, np.empty(len(points)), np.empty((2, 64)), counts)
        return counts

    return sum(thread_map(slab, range(0, len(carved.blocks), _GROUP)), np.zeros(len(points), np.int64))


@inlined
def _shortlist(
    source: np.ndarray, count: int, corner: tuple, side: int, squares: np.ndarray, target: np.ndarray
) -> int:
    """Copy the points that can be the nearest to some node of a cube: those that its centre's nearest doesn't beat."""
    half = (side - 1) / 2
    x, y, z = corner[0] + half, corner[1] + half, corner[2] + half
    for at in range(count):
        squares[at] = (source[0, at] - x) ** 2 + (source[1, at] - y) ** 2 + (source[2, at] - z) ** 2
    best, least = 0, np.inf
    for at in range(count):
        if squares[at] < least:
            best, least = at, squares[at]
    x, y, z, kept = source[0, best], source[1, best], source[2, best], 0
    for at in range(count):
        # The difference of two squared distances is linear in the node, so it is least at a corner.
        apart = abs(source[0, at] - x) + abs(source[1, at] - y) + abs(source[2, at] - z)
        if squares[at] - least <= 2 * half * apart + 1e-6:
            for row in range(4):
                target[row, kept] = source[row, at]
            kept += 1
    return kept


@inlined
def _count_block(word: int, corner: tuple, near: np.ndarray, count: int, best: np.ndarray, counts: np.ndarray) -> None:
    for bit in range(64):
        best[0, bit] = np.inf
    for at in range(count):
        x, y, z, index = near[0, at] - corner[0], near[1, at] - corner[1], near[2, at] - corner[2], near[3, at]
        for bit in range(64):
            square = (x - (bit >> 4)) ** 2 + (y - (bit >> 2 & 3)) ** 2 + (z - (bit & 3)) ** 2
            best[1, bit] = index if square < best[0, bit] else best[1, bit]
            best[0, bit] = min(square, best[0, bit])
    for bit in range(64):
        counts[int(best[1, bit])] += np.int64(word >> np.uint64(bit) & np.uint64(1))


@kernel
def _count_slab(
    blocks: np.ndarray,
    first: int,
    everyone: np.ndarray,
    group: np.ndarray,
    near: np.ndarray,
    squares: np.ndarray,
    best: np.ndarray,
    counts: np.ndarray,
) -> None:
    for second in range(0, blocks.shape[1], _GROUP):
        for third in range(0, blocks.shape[2], _GROUP):
            listed = 0
            for a in range(first, min(first + _GROUP, blocks.shape[0])):
                for b in range(second, min(second + _GROUP, blocks.shape[1])):
                    for c in range(third, min(third + _GROUP, blocks.shape[2])):
                        if not blocks[a, b, c]:
                            continue
                        if not listed:
                            origin = 4 * first, 4 * second, 4 * third
                            listed = _shortlist(everyone, len(counts), origin, 4 * _GROUP, squares, group)
                        corner = 4 * a, 4 * b, 4 * c
                        count = _shortlist(group, listed, corner, 4, squares, near)
                        _count_block(blocks[a, b, c], corner, near, count, best, counts)
