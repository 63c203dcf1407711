"""Match the views' masks in 3D, and choose the few that are worth a question."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from ...datasets.errors import SceneFailure
from ..contract import Arrays
from ..observers.contract import PartView
from ..observers.pictures import part_numbers
from ..physics.shape import Shape, nearest
from .survey import Surface

_SAME_PART = 0.5
"""The cosine between two masks' reaches above which they show one part."""


def plan_questions(shape: Shape, views: Sequence[PartView], share: float) -> Arrays:
    """`asked` has rows of a view's index, a mask's number in it and its 3D part. `parts` is each sample's, or -1."""
    surface = Surface.of(shape)
    masks = np.array([(index, part) for index, view in enumerate(views) for part in part_numbers(view.parts)])
    seen, shown = np.zeros((2, len(surface.points), len(masks)), np.float32)
    for index, view in enumerate(views):
        rows, pixels, _ = surface.seen(shape.view(view.frame), shape.unit)
        own = np.flatnonzero(masks[:, 0] == index)
        seen[np.ix_(rows, own)] = 1
        shown[np.ix_(rows, own)] = view.parts[pixels[:, 1], pixels[:, 0], None] == masks[own, 1]
    count, useful = max(1, int(share * len(masks) + 1e-9)), shown.any(0)
    if not useful.any():
        raise SceneFailure("no part covers any point of the reconstruction: check the cameras and masks")
    masks, seen, shown = masks[useful], seen[:, useful], shown[:, useful]
    parts = match_parts(seen, shown)
    chosen = choose_masks(shown, parts, surface.areas, count)
    return {"asked": np.array([(*masks[mask], part) for mask, part in sorted(chosen)]), "parts": parts}


def match_parts(seen: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """Each sample's part, or -1. Both are (samples, masks): what a mask's view sees, and what the mask holds.

    Masks from opposite sides share no sample, so each first reaches out through the masks that overlap it.
    """
    common, overlap = shown.T @ seen, shown.T @ shown
    reach = (shown @ (overlap / (common + 1))) / np.maximum(shown @ (common / (common + 1)), 1)
    groups = np.ones(1, int)
    if reach.shape[1] > 1:
        groups = fcluster(np.maximum(linkage(reach.T, "average", "cosine"), 0), 1 - _SAME_PART, "distance")
    votes = shown @ (groups[:, None] == np.unique(groups))
    return np.where(votes.any(1), votes.argmax(1), -1)


def choose_masks(shown: np.ndarray, parts: np.ndarray, areas: np.ndarray, count: int) -> list[tuple[int, int]]:
    """Pairs of a mask and its part. Questions go to parts by their area, and to the masks that match a part best."""
    within = (parts[:, None] == np.arange(parts.max() + 1)) * areas[:, None]
    overlap, sizes = shown.T @ within, within.sum(0)
    # The share of the mask that is the part counts most: a mask of two parts gets an answer about either.
    merit = overlap * (overlap / overlap.sum(1, keepdims=True)) ** 4
    owner = overlap.argmax(1)
    bids = []
    for part in np.unique(owner).tolist():
        own = np.flatnonzero(owner == part)
        ranked = own[np.argsort(-merit[own, part], kind="stable")].tolist()
        # Every part of some size is asked about once before any is asked again.
        bids += [(sizes[part] / (looks + 0.1), mask, part) for looks, mask in enumerate(ranked)]
    return [(mask, part) for _, mask, part in sorted(bids, key=lambda bid: -bid[0])[:count]]


def spread(parts: np.ndarray, answered: Sequence[int], points: np.ndarray) -> np.ndarray:
    """Each sample's index in `answered`, which is sorted. One of any other part takes the nearest answered one's."""
    known = np.isin(parts, answered)
    filled = parts.copy()
    filled[~known] = parts[known][nearest(points[known], points[~known])]
    return np.searchsorted(answered, filled)
