"""A scene's 2D class masks, as files. Every source ends in this form, so their contents key the cache."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ...datasets.camera import Camera
from ...datasets.capture import Frame
from ...datasets.errors import InputError
from ...datasets.geometry.resampling import resample_values
from ...datasets.semantic import SemanticClass

UNSCORED = 65535
"""The label of a detection that is of none of the scene's classes. It keeps its confidence."""

_FAST_PNG = (cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE)


@dataclass(frozen=True, eq=False)
class MaskFile:
    labels: Path
    confidence: Path | None = None
    """floor(255 q). Without it, q is 1."""
    names: Path | None = None
    """If given, the values are 1 + an index into this JSON list of a detector's class names."""
    drawn_on: Frame | None = None
    """The frame of a user's picture, which is distorted as the photo is."""


@dataclass(frozen=True, eq=False)
class Masks:
    files: tuple[MaskFile, ...]
    """One for each frame."""
    classes: tuple[SemanticClass, ...]
    renumbered: tuple[tuple[int, int], ...] | None = None
    """If given, the stored values that stand for classes, each with its class's label."""

    def read(self, index: int, camera: Camera) -> tuple[np.ndarray, np.ndarray | None]:
        """One view's labels and floor(255 q), resized to the camera by nearest neighbour."""
        file = self.files[index]

        def picture(path: Path) -> np.ndarray:
            return resample_values(file.drawn_on.read_labels(path) if file.drawn_on else _read(path), None, camera)

        labels, pairs = picture(file.labels), self.renumbered
        if file.names:
            wanted = {one.detector_name.casefold(): one.label for one in self.classes}
            names = enumerate(json.loads(file.names.read_bytes()), 1)
            pairs = [(value, wanted[name.casefold()]) for value, name in names if name.casefold() in wanted]
        if pairs is not None:
            labels = _renumber(labels, pairs)
        confidence = file.confidence and picture(file.confidence)
        if confidence is not None and confidence.dtype != np.uint8:
            raise InputError(f"{file.confidence}: a confidence image has 8 bits and holds 255 q, and this has more")
        return labels, confidence

    def positions(self, index: int, camera: Camera) -> np.ndarray:
        """One view's pixels as positions in `classes`, with -1 for all others."""
        table = np.full(UNSCORED + 1, -1, np.int16)
        table[[one.label for one in self.classes]] = range(len(self.classes))
        return table.take(self.read(index, camera)[0], mode="clip")

    def detected_names(self) -> set[str]:
        """What a detector found in any view."""
        named = ((json.loads(file.names.read_bytes()), _read(file.labels)) for file in self.files if file.names)
        return {names[value] for names, labels in named for value in np.flatnonzero(np.bincount(labels.ravel())[1:])}


def write_picture(path: Path, values: np.ndarray) -> None:
    narrow = values.astype(np.uint8 if values.max(initial=0) < 256 else np.uint16)
    path.write_bytes(cv2.imencode(".png", narrow, _FAST_PNG)[1].tobytes())


def _read(path: Path) -> np.ndarray:
    values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    assert values is not None
    return values


def _renumber(values: np.ndarray, pairs: Sequence[tuple[int, int]]) -> np.ndarray:
    table = np.full(UNSCORED + 1, UNSCORED, np.uint16)
    table[0] = 0
    for value, label in pairs:
        table[value] = label
    return table.take(values, mode="clip")
