"""What a 2D detector gives the lifting methods."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...datasets.options import Options


@dataclass(frozen=True, eq=False)
class Detections:
    """One image's detections, painted flat: where they overlap, the higher score wins."""

    labels: np.ndarray
    """(H, W) uint16: 1 + an index into `names`, or 0 for nothing."""
    confidence: np.ndarray
    """(H, W) uint8: floor(255 q), as the lifter's paper stores it; 0 where there is nothing."""
    names: tuple[str, ...]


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
