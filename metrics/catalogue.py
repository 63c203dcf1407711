"""How each summary metric reads: its label, its range, and which way is better."""

from dataclasses import dataclass
from math import inf
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Metric:
    label: str
    best: Literal["higher", "lower"] | float
    """The better direction, or the ideal value."""
    bounds: tuple[float, float] = (-inf, inf)
    digits: int = 3
    table: Literal["main", "decomposition", "calibration", "cost"] = "main"

    def merit(self, values: np.ndarray) -> np.ndarray:
        """Values turned so that higher is better."""
        if isinstance(self.best, str):
            return values if self.best == "higher" else -values
        return -np.abs(values - self.best)


_SHARE, _POSITIVE = (0.0, 1.0), (0.0, inf)

METRICS = {
    "miou": Metric("mIoU", "higher", _SHARE),
    "miou_relative": Metric("Rel. mIoU", "higher", _POSITIVE),
    "precision": Metric("Precision", "higher", _SHARE),
    "recall": Metric("Recall", "higher", _SHARE),
    "miou_2d": Metric("2D mIoU", "higher", _SHARE),
    "miou_annotation": Metric("Annotation", "higher", _SHARE, table="decomposition"),
    "miou_reference": Metric("Reference", "higher", _SHARE, table="decomposition"),
    "gap_detector": Metric("Detector gap", "lower", (-1, 1), table="decomposition"),
    "gap_lifting": Metric("Lifting gap", "lower", (-1, 1), table="decomposition"),
    "gap_representation": Metric("Repr. gap", "lower", _SHARE, table="decomposition"),
    "ade": Metric("ADE", "lower", _POSITIVE),
    "alde": Metric("ALDE", "lower", _POSITIVE),
    "ape": Metric("APE", "lower", _POSITIVE),
    "mnre": Metric("MnRE", "higher", _SHARE),
    "pra": Metric("PRA", "higher", _SHARE),
    "log_bias": Metric("Log bias", 0.0),
}
