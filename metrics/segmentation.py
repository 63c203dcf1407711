"""Counts and scores of labelled vertices and pixels. Counts are (classes, 3) arrays of TP, FP and FN."""

import numpy as np

from .statistics import ratio

COUNTS = ("tp", "fp", "fn")


def one_against_rest(claimed_class: np.ndarray, true_class: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Count claims that an item is of a class, where an item may be claimed by several.

    `true_class` is each claimed item's truth, and `sizes` how many items each class truly has.
    """
    claims = np.bincount(claimed_class, minlength=len(sizes))
    hits = np.bincount(claimed_class[claimed_class == true_class], minlength=len(sizes))
    return np.stack([hits, claims - hits, sizes - hits], axis=1)


def single_label(predicted: np.ndarray, accepted: np.ndarray, classes: int) -> np.ndarray:
    """Count one label an item, by the official ScanNet++ rule. Negative labels stand for no class.

    A hit on any of an item's `accepted` (items, K) labels counts; a miss is charged to its first.
    """
    hit = (predicted >= 0) & (accepted == predicted[:, None]).any(1)
    truth = np.where(hit, predicted, accepted[:, 0])
    claimed = predicted >= 0
    return one_against_rest(predicted[claimed], truth[claimed], np.bincount(truth[truth >= 0], minlength=classes))


def fractions(counts: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The numerator and denominator of IoU, precision and recall, for counts of shape (..., 3)."""
    tp, fp, fn = np.moveaxis(counts, -1, 0)
    return {"iou": (tp, tp + fp + fn), "precision": (tp, tp + fp), "recall": (tp, tp + fn)}


def scores(counts: np.ndarray) -> dict[str, np.ndarray]:
    """IoU, precision and recall of each class. An empty denominator gives 0."""
    return {name: ratio(*parts) for name, parts in fractions(counts).items()}


GAPS = {
    "gap_detector": (("miou_annotation", "miou"), np.subtract),
    "gap_lifting": (("miou_reference", "miou_annotation"), np.subtract),
    "gap_representation": (("miou_reference",), lambda reference: 1 - reference),
}
"""The steps of the oracle ladder, each with the scores that it is made from. Together they are 1 - mIoU."""
