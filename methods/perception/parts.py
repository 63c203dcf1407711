"""Splits a picture of an object into parts with Segment Anything, by GaussianProperty's rules."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from pydantic import Field

from ...datasets.options import Options
from .hub import ModelSource
from .sam import Precision, SamImage, sam_identity

_CROP_OVERLAP = 512 / 1500
_NESTED_INSIDE, _NESTED_COVERS = 0.85, 0.5


@dataclass(frozen=True, eq=False)
class Proposal:
    """A mask that may become a part."""

    mask: np.ndarray
    score: float
    """Predicted IoU times stability."""


class SamParts(Options):
    """SAM's middle masks for a grid of prompts, thinned out and painted from large to small."""

    weights: ModelSource = "facebook/sam-vit-huge"
    """A hub name, a folder in transformers' layout, or an original .pth."""
    points_per_side: int = Field(32, ge=1, le=128)
    """Of the grid of prompts, on the image and on each crop."""
    crop_layers: int = Field(1, ge=0, le=3)
    """Layer n adds 4^n overlapping crops, each with an encoder pass of its own."""
    predicted_iou: float = Field(0.7, ge=0, le=1)
    """A mask's predicted IoU must be above this."""
    stability: float = Field(0.85, ge=0, le=1)
    """The least IoU between a mask cut at logit +1 and at -1."""
    min_score: float = Field(0.7, ge=0, le=1)
    """Predicted IoU times stability must be above this."""
    box_nms: float = Field(0.7, ge=0, le=1)
    """Of two masks whose boxes have a higher IoU, one is dropped."""
    mask_nms: float = Field(0.8, ge=0, le=1)
    """Of two masks with a higher IoU, the one with the lower score is dropped."""
    min_area: int = Field(300, ge=1)
    """In pixels: the least size of a part, and of a hole or an island in a mask."""
    precision: Precision = "float32"
    """Of SAM's encoder. bfloat16 is faster where the processor has it, and moves a few pixels of each mask."""

    def weights_identity(self) -> Any:
        """What pins the weights for the cache. It raises InputError if they or a library are missing."""
        return sam_identity(self.weights)

    def segment(self, image: np.ndarray, silhouette: np.ndarray | None = None) -> np.ndarray:
        """(H, W) int16 parts of an (H, W, 3) uint8 RGB image, numbered from 1; 0 is none.

        Only the (H, W) bool silhouette is prompted and labelled, and what no mask covers of it is a part too.
        """
        if silhouette is not None and silhouette.shape != image.shape[:2]:
            raise ValueError(f"the silhouette is {silhouette.shape}, and its image {image.shape[:2]}")
        inside = np.ones(image.shape[:2], bool) if silhouette is None else silhouette.astype(bool)
        masks = thin_out(self.propose(image, inside), self.mask_nms, self.min_score)
        parts = paint_parts(masks, inside, self.min_area)
        return parts if silhouette is None else _with_remainder(parts, inside, self.min_area)

    def propose(self, image: np.ndarray, inside: np.ndarray) -> list[Proposal]:
        """What segment-anything's generator gives for the middle mask alone, from the prompts that are `inside`."""
        self.weights_identity()
        from segment_anything.utils.amg import generate_crop_boxes, remove_small_regions

        crops, layers = generate_crop_boxes(image.shape[:2], self.crop_layers, _CROP_OVERLAP)
        found = [
            (layer, proposal)
            for crop, layer in zip(crops, layers, strict=True)
            for proposal in self._propose_in_crop(image, inside, crop)
        ]
        cleaned, untouched = [], []
        # Among duplicates, the mask from the smaller crop wins, and then the one that needs no cleaning.
        for index in self._box_nms([_box(proposal.mask) for _, proposal in found], [layer for layer, _ in found]):
            proposal = found[index][1]
            mask, filled = remove_small_regions(proposal.mask, self.min_area, "holes")
            mask, trimmed = remove_small_regions(mask, self.min_area, "islands")
            cleaned.append(replace(proposal, mask=mask))
            untouched.append(not (filled or trimmed))
        return [cleaned[index] for index in self._box_nms([_box(proposal.mask) for proposal in cleaned], untouched)]

    def _propose_in_crop(self, image: np.ndarray, inside: np.ndarray, crop: list[int]) -> Iterator[Proposal]:
        import torch
        from segment_anything.utils.amg import build_point_grid, is_box_near_crop_edge

        left, top, right, bottom = crop
        window, whole = np.s_[top:bottom, left:right], [0, 0, image.shape[1], image.shape[0]]
        points = build_point_grid(self.points_per_side) * inside[window].shape[::-1]
        points = points[inside[window][points[:, 1].astype(int), points[:, 0].astype(int)]]
        if not len(points):
            return
        sam = SamImage(self.weights, image[window], self.precision)
        passed, boxes, ious = [], [], []
        for coarse, iou in sam.point_logits(points):
            if iou <= self.predicted_iou:
                continue
            logits = sam.enlarge(coarse)
            mask = logits > 0
            if not mask.any():
                continue
            stability, box = np.count_nonzero(logits > 1) / np.count_nonzero(logits > -1), _box(mask)
            if stability >= self.stability and not is_box_near_crop_edge(torch.tensor([box]), crop, whole):
                passed.append((coarse, iou * stability))  # A thousand masks at full size would fill the memory.
                boxes.append(box)
                ious.append(iou)
        for index in self._box_nms(boxes, ious):
            coarse, score = passed[index]
            mask = np.zeros(inside.shape, bool)
            mask[window] = sam.enlarge(coarse) > 0
            yield Proposal(mask, score)

    def _box_nms(self, boxes: list[list[int]], priorities: list[Any]) -> list[int]:
        import torch
        from torchvision.ops import nms

        return nms(torch.tensor(boxes).float().view(-1, 4), torch.tensor(priorities).float(), self.box_nms).tolist()


def _box(mask: np.ndarray) -> list[int]:
    """The first and last column and row, as segment-anything counts them."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return [left, top, left + width - 1, top + height - 1]


def thin_out(proposals: list[Proposal], mask_nms: float, min_score: float) -> list[np.ndarray]:
    """Drop each mask that scores low, repeats a better one, or lies within one more than twice its size."""
    if not proposals:
        return []
    ranked = sorted(proposals, key=lambda proposal: -proposal.score)
    bits = np.stack([np.packbits(proposal.mask) for proposal in ranked])
    shared = np.stack([np.bitwise_count(bits & row).sum(1, dtype=np.int64) for row in bits])
    area = shared.diagonal()
    # Row i judges column j, even when i is itself dropped.
    repeats = np.triu(shared > mask_nms * (area[:, None] + area - shared), 1).any(0)
    nested = ((shared >= _NESTED_INSIDE * area) & (shared < _NESTED_COVERS * area[:, None])).any(0)
    kept = zip(ranked, np.ravel(~repeats & ~nested), strict=True)
    return [proposal.mask for proposal, keep in kept if keep and proposal.score > min_score]


def paint_parts(masks: list[np.ndarray], inside: np.ndarray, min_area: int) -> np.ndarray:
    """Paint from large to small, and number from 1 the masks of which enough stays visible."""
    painted = np.zeros(inside.shape, np.int16)
    clipped = [mask & inside for mask in sorted(masks, key=np.count_nonzero, reverse=True)]
    for number, mask in enumerate(clipped, 1):
        if np.count_nonzero(mask) >= min_area:
            painted[mask] = number
    large = np.bincount(painted.ravel()) >= min_area
    large[0] = False
    return (large.cumsum() * large).astype(np.int16)[painted]


def _with_remainder(parts: np.ndarray, silhouette: np.ndarray, min_area: int) -> np.ndarray:
    """Make a last part of the rest of the silhouette, unless that is only a rim around the other parts."""
    near_a_part = cv2.dilate((parts > 0).view(np.uint8), np.ones((5, 5), np.uint8)).astype(bool)
    if not parts.any() or np.count_nonzero(silhouette & ~near_a_part) >= min_area:
        parts[silhouette & (parts == 0)] = parts.max() + 1
    return parts
