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
    fewest_scenes: int = 5
    """Below this, its interval covers the truth less than 90% of the time, as docs/comparing.md shows."""
    decomposed: bool = False
    """Whether it is the whole that the decomposition table splits, and so leads that table."""

    def merit(self, values: np.ndarray) -> np.ndarray:
        """Values turned so that higher is better."""
        if isinstance(self.best, str):
            return values if self.best == "higher" else -values
        return -np.abs(values - self.best)


_SHARE, _POSITIVE = (0.0, 1.0), (0.0, inf)

METRICS = {
    "miou": Metric("mIoU", "higher", _SHARE, decomposed=True),
    "miou_relative": Metric("Rel. mIoU", "higher", _POSITIVE),
    "precision": Metric("Precision", "higher", _SHARE),
    "recall": Metric("Recall", "higher", _SHARE),
    "miou_2d": Metric("2D mIoU", "higher", _SHARE),
    "miou_annotation": Metric("Annotation", "higher", _SHARE, table="decomposition"),
    "miou_reference": Metric("Reference", "higher", _SHARE, table="decomposition"),
    "gap_detector": Metric("Detector gap", "lower", (-1, 1), table="decomposition"),
    "gap_lifting": Metric("Lifting gap", "lower", (-1, 1), table="decomposition"),
    "gap_representation": Metric("Repr. gap", "lower", _SHARE, table="decomposition"),
    "ade": Metric("ADE", "lower", _POSITIVE, fewest_scenes=20),
    "alde": Metric("ALDE", "lower", _POSITIVE, decomposed=True),
    "ape": Metric("APE", "lower", _POSITIVE, fewest_scenes=100),
    "mnre": Metric("MnRE", "higher", _SHARE),
    "pra": Metric("PRA", "higher", _SHARE),
    "log_bias": Metric("Log bias", 0.0, decomposed=True),
    "alde_observations": Metric("ALDE, true answers", "lower", _POSITIVE, table="decomposition"),
    "alde_materials": Metric("ALDE, true materials", "lower", _POSITIVE, table="decomposition"),
    "gap_perception": Metric("Perception", 0.0, table="decomposition"),
    "gap_fusion": Metric("Fusion", 0.0, table="decomposition"),
    "gap_geometry": Metric("Geometry", 0.0, table="decomposition"),
    "coverage_90": Metric("90% coverage", 0.9, _SHARE, table="calibration"),
    "log_score": Metric("Log score", "higher", digits=2, table="calibration", fewest_scenes=50),
    "z_rms": Metric("RMS z", 1.0, _POSITIVE, digits=2, table="calibration"),
    "spread_correlation": Metric("Spread vs. error", "higher", (-1, 1), digits=2, table="calibration"),
    "model_calls": Metric("Calls a scene", "lower", _POSITIVE, digits=1, table="cost"),
    "input_tokens": Metric("Tokens in", "lower", _POSITIVE, digits=0, table="cost"),
    "output_tokens": Metric("Tokens out", "lower", _POSITIVE, digits=0, table="cost"),
}
