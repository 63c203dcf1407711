"""A mask shows one thing, so all views together decide what it is called."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.sparse import csr_array

_LEAST_SHARE = 0.3
"""Of the votes on a mask's Gaussians, for a class to take the mask over."""


class Regions(NamedTuple):
    """The connected masks of one view."""

    votes: csr_array
    """(masks, Gaussians): what each gave to the Gaussians whose centres it covers."""
    classes: np.ndarray
    """(masks,) positions among the scene's classes."""
    held: np.ndarray
    """The positions of all classes that the view holds."""


def connected_masks(columns: np.ndarray, count: int, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mask at each of these flat pixel indices, or -1; and each mask's value in `columns`, below `count`."""
    masks, values, under = np.full(len(pixels), -1), [], columns.take(pixels)
    for value in range(count):
        found, numbers = cv2.connectedComponents((columns == value).view(np.uint8))
        masks[under == value] = numbers.take(pixels[under == value]) - 1 + len(values)
        values += [value] * (found - 1)
    return masks, np.array(values, np.intp)


def rename(views: Sequence[Regions], target: np.ndarray, other: np.ndarray) -> None:
    """Move each mask's votes to the class with the largest margin over all of its Gaussians, if one is above 0."""
    for view, names in zip(views, [_names(view, target, other) for view in views], strict=True):
        for mask in np.flatnonzero(names != view.classes):
            entries = slice(*view.votes.indptr[mask : mask + 2])
            ids, votes = view.votes.indices[entries], view.votes.data[entries]
            old, new = view.classes[mask], names[mask]
            target[ids, old] -= votes
            other[ids, old] += votes
            target[ids, new] += votes
            if new in view.held:
                other[ids, new] -= votes


def _names(view: Regions, target: np.ndarray, other: np.ndarray) -> np.ndarray:
    margins = view.votes @ target * (1 - _LEAST_SHARE) - view.votes @ other * _LEAST_SHARE
    return np.where(margins.max(axis=1) > 0, margins.argmax(axis=1), view.classes)
