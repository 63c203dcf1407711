"""The transpose of rendering: each pixel's confidence goes back to the Gaussians, by label."""

import numpy as np

from .compiled import inlined, kernel
from .compositing import AREA, blend, open_tile, place, read_entry, sweep, sweep_length
from .lanes import aligned, load, lowest_bit, prefetch, spread, store, total
from .projection import TILE, Projection
from .tiling import bin_band


def band_votes(
    projection: Projection, rows: range, columns: np.ndarray, confidence: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The ids (B,) of a band's Gaussians, and their votes (B, count). `columns` says where each pixel votes."""
    band, rules = bin_band(projection, rows), projection.rules
    votes = np.zeros((len(band.members), count), np.float32)
    slots = min(count, AREA)
    scratch = aligned(AREA), aligned(AREA), aligned(slots, AREA), np.empty(slots, np.int32)
    _vote(band.tiles, rules.cut_offs, rules.max_alpha, columns, confidence, scratch, votes)
    return projection.ids[band.members], votes


@inlined
def _split_tile(
    columns: np.ndarray, confidence: np.ndarray, left: int, top: int, planes: np.ndarray, owners: np.ndarray
) -> int:
    """Give each label in a tile a plane of its confidences, so that the cost follows the labels present."""
    slots, slot, current = 0, 0, -1
    for y in range(top, min(top + TILE, columns.shape[0])):
        for x in range(left, min(left + TILE, columns.shape[1])):
            if columns[y, x] != current:
                current, slot = columns[y, x], 0
                while slot < slots and owners[slot] != current:
                    slot += 1
                if slot == slots:
                    owners[slot] = current
                    slots += 1
                    for row in range(TILE):
                        store(planes, slot * AREA + row * TILE, 0)
            planes[slot, (y - top) * TILE + x - left] = confidence[y, x]
    return slots


@kernel
def _vote(
    tiles: tuple,
    cut_offs: bool,
    max_alpha: float,
    columns: np.ndarray,
    confidence: np.ndarray,
    scratch: tuple,
    votes: np.ndarray,
) -> None:
    ellipses, _, table, _, _ = tiles
    light, weights, planes, owners = scratch
    for tile in range(len(table)):
        first, last, left, top, lit = open_tile(tiles, tile, light)
        slots = _split_tile(columns, confidence, left, top, planes, owners)
        for position in range(first, last):
            member, touched, lit = read_entry(tiles, position, last, light, lit, votes)
            if not lit:
                break
            placed = place(ellipses[member], left, top)
            vote, rows, length = spread(0), touched, 0 if cut_offs else sweep_length(placed)
            if length == 16:
                vote, rows = sweep(placed, 0, 16, light, weights, planes), 0
            elif length == 8:
                vote = sweep(placed, 0, 8, light, weights, planes)
                vote, rows = vote + sweep(placed, 8, 8, light, weights, planes), 0
            while rows:
                row = lowest_bit(rows)
                rows &= rows - 1
                weight = blend(placed, row, light, cut_offs, max_alpha)[0]
                store(weights, row * TILE, weight)
                vote += weight * load(planes, row * TILE)
            votes[member, owners[0]] += total(vote)
            for slot in range(1, slots):
                vote, rows = spread(0), touched
                while rows:
                    offset = lowest_bit(rows) * TILE
                    rows &= rows - 1
                    vote += load(weights, offset) * load(planes, slot * AREA + offset)
                votes[member, owners[slot]] += total(vote)


@kernel
def add_votes(ids: np.ndarray, votes: np.ndarray, voting: np.ndarray, target: np.ndarray, other: np.ndarray) -> None:
    """Add a column of votes to E+ of its class in `voting`, and the rest of the row to that class's E-."""
    classes = target.shape[1]
    for member in range(len(ids)):
        ahead = ids[min(member + 8, len(ids) - 1)] * classes
        for offset in (ahead, ahead + classes - 1):
            prefetch(target, offset)
            prefetch(other, offset)
        # The sum less its largest term is kept apart: a subtraction would lose it to rounding.
        largest = rest = np.float32(0)
        for column in range(votes.shape[1]):
            rest += min(largest, votes[member, column])
            largest = max(largest, votes[member, column])
        if largest > 0:
            row = ids[member]
            for column in range(len(voting)):
                vote = votes[member, column]
                target[row, voting[column]] += vote
                other[row, voting[column]] += (largest - vote) + rest


@kernel
def mark_labels(labels: np.ndarray, seen: np.ndarray) -> None:
    for pixel in range(len(labels)):
        seen[labels[pixel]] = True


@kernel
def relabel(labels: np.ndarray, table: np.ndarray) -> None:
    for pixel in range(len(labels)):
        labels[pixel] = table[labels[pixel]]
