"""The transpose of rendering: each pixel's confidence goes back to the Gaussians, by label."""

import numpy as np

from .compiled import inlined, kernel
from .compositing import AREA, BATCH, Workspace, is_dark, member_at, open_block, weigh, workspace
from .lanes import WIDTH, bits, load, lowest_bit, prefetch, store, total, where
from .memory import aligned
from .projection import ROWS, Projection
from .tiling import Band, bin_band


def band_votes(
    projection: Projection, rows: range, columns: np.ndarray, confidence: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The ids (B,) of a band's Gaussians, and their votes (B, count). `columns` says where each pixel votes."""
    band, rules = bin_band(projection, rows), projection.rules
    votes = np.zeros((len(band.members), count), np.float32)
    slots = min(count, AREA)
    split = aligned(2, AREA), aligned(slots, AREA), np.empty(slots, np.uint32)
    _vote(band, rules.cut_offs, rules.max_alpha, columns, confidence, workspace(), split, votes)
    return projection.ids.take(band.members), votes


@inlined
def _read_block(image: np.ndarray, left: int, top: int, pixels: np.ndarray) -> None:
    """Copy a block out of an image. Beyond its edges, the last row and column repeat."""
    height, width = image.shape
    for row in range(ROWS):
        y = min(top + row, height - 1)
        if left + WIDTH <= width:
            store(pixels, row * WIDTH, load(image, y * width + left))
            prefetch(image, y * width + left + 2 * WIDTH)
        else:
            store(pixels, row * WIDTH, image[y, width - 1])
            for x in range(left, width):
                pixels[row * WIDTH + x - left] = image[y, x]


@inlined
def _split_block(columns: np.ndarray, confidence: np.ndarray, left: int, top: int, split: tuple) -> int:
    """Give each label in a block a plane of its confidences, so that the cost follows the labels present."""
    pixels, planes, owners = split
    waiting, values = pixels[0], pixels[1]
    _read_block(columns, left, top, waiting)
    _read_block(confidence, left, top, values)
    slots = 0
    for first in range(0, AREA, WIDTH):
        while bits(load(waiting, first) >= 0):
            label = owners[slots] = waiting[first + lowest_bit(bits(load(waiting, first) >= 0))]
            for at in range(0, AREA, WIDTH):
                labels = load(waiting, at)
                store(planes, slots * AREA + at, where(labels == label, load(values, at), 0))
                store(waiting, at, where(labels == label, -1, labels))
            slots += 1
    return slots


@inlined
def _rows_of(plane: np.ndarray) -> tuple:
    """A plane in registers."""
    a, b, c, d = load(plane, 0), load(plane, WIDTH), load(plane, 2 * WIDTH), load(plane, 3 * WIDTH)
    return a, b, c, d, load(plane, 4 * WIDTH), load(plane, 5 * WIDTH), load(plane, 6 * WIDTH), load(plane, 7 * WIDTH)


@kernel
def _vote(
    band: Band,
    cut_offs: bool,
    max_alpha: float,
    columns: np.ndarray,
    confidence: np.ndarray,
    work: Workspace,
    split: tuple,
    votes: np.ndarray,
) -> None:
    _, planes, owners = split
    for block in range(len(band.blocks)):
        first, last, left, top = open_block(band, block, cut_offs, work)
        slots = _split_block(columns, confidence, left, top, split) if first < last else 0
        for start in range(first, last, BATCH):
            if is_dark(work):
                break
            count = weigh(band, block, start, cut_offs, max_alpha, work, None)
            for slot in range(slots):
                column, plane = owners[slot], _rows_of(planes[slot])
                for index in range(count):
                    prefetch(votes, member_at(band, start + index + BATCH) * votes.shape[1] + column)
                    vote = load(work.weights, index * AREA) * plane[0]
                    for row in range(1, ROWS):
                        vote += load(work.weights, index * AREA + row * WIDTH) * plane[row]
                    votes[member_at(band, start + index), column] += total(vote)
