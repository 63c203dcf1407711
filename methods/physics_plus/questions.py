"""Match the views' masks in 3D, and choose the few that are worth a question."""

from collections.abc import Sequence
from typing import NamedTuple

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
_CLEAR_LOOK = 0.2
"""A mask that holds this share of a part's area is a full look at it."""
_MOST_NUMBERS = 12
"""In one picture. More would crowd it, and make the reply long."""


class Fit(NamedTuple):
    """How well each mask shows a part."""

    part: np.ndarray
    purity: np.ndarray
    """The share of the mask's area that is its part's."""
    merit: np.ndarray
    """The area that it shows of its part, discounted steeply: a mask of two parts gets an answer about either."""
    part_areas: np.ndarray
    """(parts,)"""

    @classmethod
    def of(cls, shown: np.ndarray, parts: np.ndarray, areas: np.ndarray) -> "Fit":
        within = (parts[:, None] == np.arange(parts.max() + 1)) * areas[:, None]
        overlap = shown.T @ within
        purity = overlap.max(1) / overlap.sum(1)
        return cls(overlap.argmax(1), purity, overlap.max(1) * purity**4, within.sum(0))


def plan_questions(shape: Shape, views: Sequence[PartView], share: float, numbered: bool) -> Arrays:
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
    fit = Fit.of(shown, parts, surface.areas)
    chosen = sorted(choose_views(fit, masks[:, 0], count) if numbered else choose_masks(fit, count))
    return {"asked": np.c_[masks[chosen], fit.part[chosen]], "parts": parts}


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


def choose_masks(fit: Fit, count: int) -> list[int]:
    """Questions go to parts by their area, and to the masks that match a part best."""
    bids = []
    for part in np.unique(fit.part).tolist():
        own = np.flatnonzero(fit.part == part)
        ranked = own[np.argsort(-fit.merit[own], kind="stable")].tolist()
        # Every part of some size is asked about once before any is asked again.
        bids += [(fit.part_areas[part] / (looks + 0.1), mask) for looks, mask in enumerate(ranked)]
    return [mask for _, mask in sorted(bids, key=lambda bid: -bid[0])[:count]]


def choose_views(fit: Fit, view_of_mask: np.ndarray, count: int) -> list[int]:
    """The masks of `count` views. Each next view is the one that leaves the least area short of looks."""
    candidates, gains = {}, {}
    worth = np.minimum(fit.merit / (_CLEAR_LOOK * fit.part_areas[fit.part]), fit.purity**4)
    for view in np.unique(view_of_mask).tolist():
        own = np.flatnonzero(view_of_mask == view)
        candidates[view] = own = own[np.argsort(-fit.merit[own], kind="stable")[:_MOST_NUMBERS]]
        gains[view] = np.zeros(len(fit.part_areas))
        np.maximum.at(gains[view], fit.part[own], worth[own])
    looks, chosen = np.zeros(len(fit.part_areas)), []
    for _ in range(min(count, len(gains))):
        view = min(gains, key=lambda view: (fit.part_areas / (looks + gains[view] + 0.3)).sum())
        looks += gains.pop(view)
        chosen += candidates[view].tolist()
    return chosen


def spread(parts: np.ndarray, answered: Sequence[int], points: np.ndarray) -> np.ndarray:
    """Each sample's index in `answered`, which is sorted. One of any other part takes the nearest answered one's."""
    known = np.isin(parts, answered)
    filled = parts.copy()
    filled[~known] = parts[known][nearest(points[known], points[~known])]
    return np.searchsorted(answered, filled)
