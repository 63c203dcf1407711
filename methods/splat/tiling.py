"""Which ellipses touch which blocks of pixels, nearest first.

An image is cut into bands, which are the work of one thread. The cut depends on the image's size alone, and the
bands' sums are added in order, so no result depends on the number of threads.

A band is a grid of cells, each with a list of ellipses. With cut-offs a cell is one block; without, it is a tile, whose
two blocks share the list. In one row of the grid, the cells that an ellipse touches form a run. Listing all runs first
spares each ellipse two nested loops, whose lengths no CPU could predict.
"""

from typing import NamedTuple

import numpy as np

from ...datasets.camera import Camera
from .compiled import inlined, kernel
from .lanes import WIDTH, Lanes, at_least, at_most, prefetch, ramp, spread, sqrt, store, store_number
from .memory import aligned
from .projection import FIELDS, REACH, ROWS, TILE, U_DX, U_DY, V_DX, Projection, X, Y

LOOK_AHEAD = 32
"""How far past the last entry a kernel may read, to fetch ellipses early."""
_STRIDE = 4
_START, _STOP, _MEMBER = range(3)


class Band(NamedTuple):
    members: np.ndarray
    """(B,) the rows of the projection that reach the band, nearest first."""
    ellipses: np.ndarray
    """(B, FIELDS) of the members."""
    entries: np.ndarray
    """The lists of all cells, as indices of members."""
    blocks: np.ndarray
    """(blocks, 4) each one's first entry, last entry + 1, left and top."""
    width: int
    height: int


def band_rows(camera: Camera) -> list[range]:
    """The tile rows of each band."""
    rows = -(-camera.height // TILE)
    step = max(4, -(-rows // 8))
    return [range(top, min(top + step, rows)) for top in range(0, rows, step)]


def bin_band(projection: Projection, rows: range) -> Band:
    camera, cut_offs = projection.camera, projection.rules.cut_offs
    cell_height, columns = ROWS if cut_offs else TILE, -(-camera.width // TILE)
    grid = top, bottom, _ = rows.start * TILE // cell_height, rows.stop * TILE // cell_height, columns
    keys = np.empty(len(projection.spans), np.int64)
    count, run_count = _select(projection.depths.view(np.int32), projection.spans, top, bottom, keys)
    keys = keys[:count]
    keys.sort()
    members, ellipses = np.empty(count, np.int32), aligned(count, FIELDS)
    runs = np.empty((3, run_count + WIDTH), np.uint32)
    _list_runs(projection.ellipses, projection.spans, keys, grid, cut_offs, members, ellipses, runs)
    ends = np.zeros((bottom - top) * columns + _STRIDE, np.int64)
    blocks = np.empty((len(rows) * TILE // ROWS * columns, 4), np.int64)
    entries = np.zeros(_make_room(runs, run_count, grid, cell_height, ends, blocks) + LOOK_AHEAD, np.uint32)
    _fill(runs, run_count, ends, entries)
    return Band(members, ellipses, entries, blocks, camera.width, camera.height)


@kernel
def _select(depth_bits: np.ndarray, spans: np.ndarray, top: int, bottom: int, keys: np.ndarray) -> tuple[int, int]:
    """Give a sort key to each ellipse that reaches the band. Returns their number, and that of their runs."""
    count = run_count = 0
    for row in range(len(spans)):
        # Positive floats sort as their bits do, and the row below them breaks ties.
        keys[np.uintp(count)] = np.int64(depth_bits[row]) << 32 | row
        runs = max(min(spans[row, 3], bottom) - max(spans[row, 2], top), 0)
        count, run_count = count + (runs > 0), run_count + runs
    return count, run_count


@inlined
def _extent(ellipse: np.ndarray, tops: Lanes) -> tuple[Lanes, Lanes]:
    """An ellipse's least and greatest x over the ROWS rows of pixels from each top. NaN where it misses them."""
    v_dx, u_dx, u_dy, reach = ellipse[V_DX], ellipse[U_DX], ellipse[U_DY], ellipse[REACH]
    # In terms of w = U_DY dy, its edges are at dx = -slope w +- sqrt(square - (narrowing w)^2).
    inverse = np.float32(1) / (v_dx * v_dx + u_dx * u_dx)
    slope, narrowing, square, leftmost = u_dx * inverse, v_dx * inverse, reach * inverse, u_dx * np.sqrt(reach) / v_dx
    first = (tops + 0.5 - ellipse[Y]) * u_dy
    last = first + spread(u_dy) * (ROWS - 1)
    left, right = at_most(at_least(leftmost, first), last), at_most(at_least(-leftmost, first), last)
    return (
        ellipse[X] - left * slope - sqrt(square - (left * narrowing) * (left * narrowing)),
        ellipse[X] - right * slope + sqrt(square - (right * narrowing) * (right * narrowing)),
    )


@kernel
def _list_runs(
    source: np.ndarray,
    spans: np.ndarray,
    keys: np.ndarray,
    grid: tuple[int, int, int],
    cut_offs: bool,
    members: np.ndarray,
    ellipses: np.ndarray,
    runs: np.ndarray,
) -> None:
    top, bottom, columns = grid
    count, line = 0, runs.shape[1]
    for member in range(len(keys)):
        row, ahead = np.uint32(keys[member]), np.uint32(keys[min(member + 32, len(keys) - 1)])
        prefetch(source, ahead * FIELDS)
        prefetch(spans, ahead * 4)
        members[member] = row
        for field in range(FIELDS):
            ellipses[member, field] = source[row, field]
        first, last = max(spans[row, 2], top), min(spans[row, 3], bottom)
        while first < last:  # A lane for each row of the grid. The next ellipse overwrites the spare ones.
            start, stop = spread(spans[row, 0]), spread(spans[row, 1])
            if cut_offs:
                least, greatest = _extent(source[row], ramp(first) * ROWS)
                # Pixel centres are half a pixel inside a cell, and half of that is left for rounding.
                start = at_most(at_least((least + 0.25) * (1 / TILE), start), stop)
                stop = at_most(at_least((greatest - 0.25) * (1 / TILE) + 1, start), stop)
            origin = ramp(first - top) * columns
            store(runs, _START * line + count, origin + start)
            store(runs, _STOP * line + count, origin + stop)
            store_number(runs, _MEMBER * line + count, member)
            count += min(last - first, WIDTH)
            first += WIDTH


@kernel
def _make_room(
    runs: np.ndarray, count: int, grid: tuple[int, int, int], cell_height: int, ends: np.ndarray, blocks: np.ndarray
) -> int:
    """Set `ends` to where each cell's list starts, fill in `blocks`, and return the room that all lists need."""
    top, _, columns = grid
    for run in range(count):
        ends[runs[_START, run]] += 1
        ends[runs[_STOP, run]] -= 1
    room = covering = 0
    for cell in range(len(ends)):
        covering += ends[cell]
        ends[cell] = room
        room += covering + 1  # `_fill` writes one entry too many.
    for block in range(len(blocks)):
        cell, part = divmod(block, cell_height // ROWS)
        row, column = divmod(cell, columns)
        blocks[block, 0], blocks[block, 1] = ends[cell], ends[cell + 1] - 1
        blocks[block, 2], blocks[block, 3] = column * TILE, (top + row) * cell_height + part * ROWS
    return room


@kernel
def _fill(runs: np.ndarray, count: int, ends: np.ndarray, entries: np.ndarray) -> None:
    for run in range(count):
        start, stop, member = np.int64(runs[_START, run]), runs[_STOP, run], runs[_MEMBER, run]
        while True:  # Most runs take one turn. A cell past the run is written to, but its list does not grow.
            for offset in range(_STRIDE):
                cell = np.uintp(start + offset)
                end = ends[cell]
                entries[np.uintp(end)], ends[cell] = member, end + (start + offset < stop)
            start += _STRIDE
            if start >= stop:
                break
