"""Where the parts of a view come from."""

from typing import Annotated, Any

import cv2
import numpy as np
from pydantic import Field, NonNegativeInt

from ...datasets.capture import Frame
from ...datasets.contract import Scene
from ..contract import Arrays, Context, shared_step
from ..perception.parts import SamParts
from .contract import TRUE_OBSERVATIONS, Segmenter
from .pictures import photo_only
from .truth import part_truth, stream


class SamSegmenter(Segmenter, SamParts):  # pyright: ignore[reportIncompatibleMethodOverride]
    """Segment Anything's parts, by GaussianProperty's rules."""

    def files(self, scene: Scene) -> Any:
        return self.weights_identity()

    def segment(self, scene: Scene, frame: Frame, context: Context) -> np.ndarray:  # pyright: ignore[reportIncompatibleMethodOverride]
        return context.cache.arrays(_parts, self, self.weights_identity(), photo_only(frame))["parts"]


@shared_step(version=1, compress=True)
def _parts(sam: SamParts, _weights: Any, frame: Frame) -> Arrays:
    return {"parts": SamParts.segment(sam, frame.image(), frame.silhouette())}


class TrueSegmenter(Segmenter):
    """The true parts. A method that uses them is ranked apart."""

    def oracle_rung(self) -> str | None:
        return TRUE_OBSERVATIONS

    def segment(self, scene: Scene, frame: Frame, context: Context) -> np.ndarray:
        return _renumbered(part_truth(scene, context).part_map(frame) + 1)


class SimulatedSegmenter(Segmenter):
    """Simulated: the true parts, with some merged and with borders that stray."""

    merge: Annotated[float, Field(ge=0, le=1)] = 0.1
    """The chance that a view joins a part to the neighbour with which it has the longest border."""
    stray: Annotated[float, Field(ge=0, le=0.2)] = 0.005
    """How far borders move, as a share of the image's long side."""
    seed: NonNegativeInt = 0

    def simulates(self) -> str | None:
        return "segmenter"

    def segment(self, scene: Scene, frame: Frame, context: Context) -> np.ndarray:
        rng = stream("segmenter", self.seed, context.seed, scene.id, frame.name)
        true = (part_truth(scene, context).part_map(frame) + 1).astype(np.int16)
        height, width = true.shape
        drift = rng.normal(0, self.stray * max(height, width), (8, 8, 2)).astype(np.float32)
        across, down = cv2.split(cv2.resize(drift, (width, height)))
        across += np.arange(width, dtype=np.float32)
        down += np.arange(height, dtype=np.float32)[:, None]
        moved = cv2.remap(true, across, down, cv2.INTER_NEAREST)
        parts = np.where((true > 0) & (moved > 0), moved, true)
        for part in np.flatnonzero(rng.random(true.max()) < self.merge) + 1:
            mask = parts == part
            rim = parts[(cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)) > 0) & ~mask & (parts > 0)]
            if rim.size:
                parts[mask] = np.bincount(rim).argmax()
        return _renumbered(parts)


def _renumbered(parts: np.ndarray) -> np.ndarray:
    present = np.bincount(parts.ravel()) > 0
    present[0] = False
    return present.cumsum().astype(np.int16)[parts]
