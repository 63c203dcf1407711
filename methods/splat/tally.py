"""Adding what bands gather to the rows of their Gaussians, which lie scattered in large arrays."""

import numpy as np

from .compiled import kernel
from .lanes import prefetch

_BATCH = 4096
_AHEAD = 24


@kernel
def add_rows(rows: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """`sums[rows] += values`, for as many columns as `sums` has."""
    width = sums.shape[1]
    for index in range(len(rows)):
        start, row = rows[min(index + _AHEAD, len(rows) - 1)] * width, np.uintp(rows[index])
        prefetch(sums, start)
        prefetch(sums, start + width - 1)
        for column in range(width):
            sums[row, column] += values[index, column]


def add_votes(ids: np.ndarray, votes: np.ndarray, voting: np.ndarray, target: np.ndarray, other: np.ndarray) -> None:
    """Add each column of votes to E+ of its class in `voting`, and to E- of the other classes in `voting`.

    The last column has no class. E- is never a total less E+, which would lose a small share to rounding.
    """
    takes_part = np.zeros(target.shape[1], np.float32)
    takes_part[voting] = 1
    classes, places = np.append(voting, -1).astype(np.int32), np.empty(_BATCH + votes.shape[1], np.int64)
    _add(ids, votes, classes, takes_part, places, target, other)


@kernel
def _add(
    ids: np.ndarray,
    votes: np.ndarray,
    classes: np.ndarray,
    takes_part: np.ndarray,
    places: np.ndarray,
    target: np.ndarray,
    other: np.ndarray,
) -> None:
    """Most votes are 0. Listing the rest first spares branches, and tells which scattered rows to fetch early."""
    count, width = 0, len(takes_part)
    for member in range(len(ids)):
        for column in range(votes.shape[1]):
            places[np.uintp(count)] = member << 32 | column
            count += votes[member, column] > 0
        if count < _BATCH and member < len(ids) - 1:
            continue
        for index in range(count):
            ahead = places[min(index + _AHEAD, count - 1)]
            start = ids[np.uint32(ahead >> 32)] * width
            prefetch(target, start + classes[np.uint32(ahead)])
            for offset in (0, width // 2, width - 1):
                prefetch(other, start + offset)
            voter, column = np.uint32(places[index] >> 32), np.uint32(places[index])
            row, own, vote = np.uintp(ids[voter]), classes[column], votes[voter, column]
            if own >= 0:
                target[row, own] += vote
            for each in range(width):
                other[row, each] += takes_part[each] * (vote if np.int32(each) != own else np.float32(0))
        count = 0
