"""Errors of a positive quantity, such as mass, as NeRF2Physics defines them."""

import numpy as np

from .statistics import PairRatio


def errors(predicted: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    """Each item's term of ADE, ALDE, APE, MnRE and the signed log bias."""
    log_ratio = np.log(predicted) - np.log(truth)
    return {
        "ade": np.abs(predicted - truth),
        "alde": np.abs(log_ratio),
        "ape": np.abs(predicted - truth) / truth,
        "mnre": np.minimum(predicted / truth, truth / predicted),
        "log_bias": log_ratio,
    }


def pairwise_accuracy(predicted: np.ndarray, truth: np.ndarray) -> PairRatio:
    """PRA: the share of pairs put in the right order. Tied truths are skipped, and tied predictions are wrong."""
    right = (truth[:, None] > truth) & (predicted[:, None] > predicted)
    return PairRatio(right | right.T, truth[:, None] != truth)
