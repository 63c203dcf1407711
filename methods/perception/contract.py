"""What a 2D detector gives the lifting methods."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...datasets.options import Options


@dataclass(frozen=True, eq=False)
class Instance:
    """One detected object."""

    index: int
    """Of its class, in the detector's names."""
    score: float
    mask: np.ndarray
    """(H, W) bool."""
    probability: np.ndarray | float = 1.0
    """Of each pixel of the mask, in the order of `image[mask]`. A pixel's q is this times the score."""


@dataclass(frozen=True, eq=False)
class Detections:
    """One image's detections, painted flat: where they overlap, the higher score wins."""

    labels: np.ndarray
    """(H, W) uint16: 1 + an index into `names`, or 0 for nothing."""
    confidence: np.ndarray
    """(H, W) uint8: floor(255 q), as the lifter's paper stores it; 0 where there is nothing."""
    names: tuple[str, ...]

    @classmethod
    def paint(cls, shape: tuple[int, ...], names: tuple[str, ...], instances: Iterable[Instance]) -> "Detections":
        """Flatten a stream of instances, in any order, onto an image of this shape."""
        labels, confidence = np.zeros(shape[:2], np.uint16), np.zeros(shape[:2], np.uint8)
        best = np.full(shape[:2], -1.0)
        for instance in instances:
            wins = instance.mask & (instance.score > best)
            quality = np.floor(255 * instance.score * np.asarray(instance.probability, np.float64))
            confidence[wins] = quality[wins[instance.mask]] if quality.ndim else quality
            labels[wins], best[wins] = instance.index + 1, instance.score
        return cls(labels, confidence, names)


class Detector(Options):
    """A detector with its settings. Models load on first use, once a process."""

    @abstractmethod
    def weights_identity(self) -> Any:
        """What pins the weights for the cache: their `Path`s, or a hub name with its revision.

        It runs before any heavy work, and raises InputError if the weights or a library are missing.
        """

    def class_names(self) -> tuple[str, ...] | None:
        """All that it can name, if that is known without much work."""
        return None

    @abstractmethod
    def detect(self, image: np.ndarray) -> Detections:
        """Detect in an (H, W, 3) uint8 RGB image."""
