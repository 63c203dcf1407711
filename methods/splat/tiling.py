"""Which ellipses touch which rows of which tiles, nearest first.

An image is cut into bands of tiles, which are the work of one thread. The cut depends on the image's size alone,
and the bands' sums are added in order, so no result depends on the number of threads.
"""

from dataclasses import dataclass

import numpy as np

from ...datasets.camera import Camera
from .compiled import kernel
from .compositing import ALL_ROWS
from .lanes import bits, prefetch, ramp, sqrt
from .projection import DEPTH, REACH, TILE, U_DX, U_DY, V_DX, Projection, X, Y


@dataclass(frozen=True, eq=False)
class Band:
    members: np.ndarray
    """(B,) the rows of the projection that reach the band, ascending."""
    tiles: tuple
    """What the compositing kernels read: the members' ellipses; the entries, each a member's index above a bit for
    each pixel row that it touches; each tile's first entry, last entry + 1, left and top; and the image's size."""


def band_rows(camera: Camera) -> list[range]:
    """The tile rows of each band."""
    rows = -(-camera.height // TILE)
    step = max(4, -(-rows // 8))
    return [range(top, min(top + step, rows)) for top in range(0, rows, step)]


def bin_band(projection: Projection, rows: range) -> Band:
    camera, spans = projection.camera, projection.spans
    members = np.empty(len(spans), np.int32)
    members = members[: _select(spans, rows.start, rows.stop, members)]
    ellipses, spans = projection.ellipses.take(members, 0), spans.take(members, 0)
    # Positive floats sort as their bits do, and the index below them breaks ties.
    keys = ellipses[:, DEPTH].view(np.int32).astype(np.int64) << 32 | np.arange(len(members))
    keys.sort()
    columns = -(-camera.width // TILE)
    corners = np.zeros((len(rows) + 1, columns + 1), np.int64)
    table = np.empty((len(rows) * columns, 4), np.int64)
    entries = np.empty(_make_room(spans, rows.start, corners, table), np.int64)
    _fill(ellipses, spans, keys, rows.start, columns, projection.rules.cut_offs, table, entries)
    return Band(members, (ellipses, entries, table, camera.width, camera.height))


@kernel
def _select(spans: np.ndarray, top: int, bottom: int, members: np.ndarray) -> int:
    count = 0
    for row in range(len(spans)):
        members[count] = row
        count += (spans[row, 2] < bottom) & (spans[row, 3] > top)
    return count


@kernel
def _make_room(spans: np.ndarray, first_row: int, corners: np.ndarray, table: np.ndarray) -> int:
    """Give each tile room for all the spans that cover it, counted by a summed-area table. Makes `spans` local."""
    rows, columns = corners.shape[0] - 1, corners.shape[1] - 1
    for member in range(len(spans)):
        left, right = spans[member, 0], spans[member, 1]
        top, bottom = max(spans[member, 2] - first_row, 0), min(spans[member, 3] - first_row, rows)
        spans[member, 2], spans[member, 3] = top, bottom
        corners[top, left] += 1
        corners[top, right] -= 1
        corners[bottom, left] -= 1
        corners[bottom, right] += 1
    room = 0
    for row in range(rows):
        covering = 0
        for column in range(columns):
            covering += corners[row, column]
            corners[row + 1, column] += corners[row, column]
            tile = row * columns + column
            table[tile, 0] = table[tile, 1] = room
            table[tile, 2], table[tile, 3] = column * TILE, (first_row + row) * TILE
            room += covering
    return room


@kernel
def _fill(
    ellipses: np.ndarray,
    spans: np.ndarray,
    keys: np.ndarray,
    first_row: int,
    columns: int,
    cut_offs: bool,
    table: np.ndarray,
    entries: np.ndarray,
) -> None:
    for index in range(len(keys)):
        member, ahead = keys[index] & 0xFFFFFFFF, keys[min(index + 4, len(keys) - 1)] & 0xFFFFFFFF
        prefetch(ellipses, ahead * ellipses.shape[1])
        prefetch(spans, ahead * spans.shape[1])
        ellipse = ellipses[member]
        v_dx, u_dx, u_dy = np.float64(ellipse[V_DX]), np.float64(ellipse[U_DX]), np.float64(ellipse[U_DY])
        inverse = 1 / (v_dx * v_dx + u_dx * u_dx)
        for row in range(spans[member, 2], spans[member, 3]):
            # Where each pixel row enters and leaves the ellipse. A row that misses it gets NaN, and no bit.
            dy = ramp((first_row + row) * TILE + 0.5) - ellipse[Y]
            middle, narrowing = ellipse[X] - dy * (u_dx * u_dy * inverse), dy * (v_dx * u_dy * inverse)
            half = sqrt(ellipse[REACH] * inverse - narrowing * narrowing)
            enters, leaves = middle - half, middle + half
            for column in range(spans[member, 0], spans[member, 1]):
                touched = ALL_ROWS
                if cut_offs:
                    touched = bits(leaves > column * TILE + 0.25) & bits(enters < (column + 1) * TILE - 0.25)
                tile = row * columns + column
                entries[table[tile, 1]] = member << TILE | touched
                table[tile, 1] += touched != 0
