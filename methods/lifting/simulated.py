"""A stand-in for a 2D detector, made by spoiling the true masks."""

from pathlib import Path
from typing import Annotated
from zlib import crc32

import cv2
import numpy as np
from pydantic import Field, NonNegativeInt

from ...datasets.camera import Camera
from ...datasets.semantic import SemanticScene
from ...datasets.threads import thread_map
from ..contract import Context, shared_step
from .masks import MaskSource
from .stored_masks import MaskFile, Masks, write_picture

Chance = Annotated[float, Field(ge=0, le=1)]
_LOWEST_SCORE = 0.75


class SimulatedDetector(MaskSource):
    """Simulated: the true masks, with objects missed, confused and blurred."""

    miss: Chance = 0.25
    """The chance that a view misses an object of a typical class."""
    confuse: Chance = 0.1
    """The chance that it names such an object as one other class."""
    blur: Annotated[float, Field(ge=0, le=0.2)] = 0.01
    """How far outlines are smoothed and stray, as a share of the image's long side."""
    seed: NonNegativeInt = 0

    def simulates(self) -> str | None:
        return "detector"

    def masks(self, scene: SemanticScene, context: Context) -> Masks:
        cameras = scene.capture.cameras
        entropy = (self.seed, context.seed, crc32(scene.id.encode()))
        folder = context.cache.folder(_simulated_masks, self, context.oracle.masks, cameras, entropy)
        files = (MaskFile(folder / f"{index}.png", folder / f"{index}-q.png") for index in range(len(cameras)))
        return Masks(tuple(files), scene.classes)


@shared_step()
def _simulated_masks(
    folder: Path, detector: SimulatedDetector, truth: Masks, cameras: list[Camera], entropy: tuple[int, ...]
) -> None:
    # Real detectors fail on the same objects from most sides; independent errors would average out over the views.
    rng, labels = np.random.default_rng(entropy), [one.label for one in truth.classes]
    difficulty = rng.lognormal(0, 0.7, len(labels))
    look_alike = np.roll(labels, rng.integers(1, max(2, len(labels))))

    def simulate(index: int) -> None:
        rng = np.random.default_rng((*entropy, index + 1))
        true, _ = truth.read(index, cameras[index])
        painted, confidence = np.zeros(true.shape, np.uint16), np.zeros(true.shape, np.uint8)
        for label, hardness, other in zip(labels, difficulty, look_alike, strict=True):
            count, objects = cv2.connectedComponents((true == label).view(np.uint8))
            for one in range(1, count):
                missed, confused = rng.random(2) ** hardness < (detector.miss, detector.confuse)
                if not missed:
                    score = int(255 * rng.uniform(_LOWEST_SCORE, 1))
                    wins = _blurred(objects == one, detector.blur * max(true.shape), rng) & (confidence < score)
                    painted[wins], confidence[wins] = other if confused else label, score
        write_picture(folder / f"{index}.png", painted)
        write_picture(folder / f"{index}-q.png", confidence)

    list(thread_map(simulate, range(len(cameras))))


def _blurred(mask: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
    if not sigma:
        return mask
    level = cv2.resize(rng.uniform(0.15, 0.65, (8, 8)).astype(np.float32), mask.shape[::-1])
    return cv2.GaussianBlur(mask.astype(np.float32), (0, 0), sigma) > level
