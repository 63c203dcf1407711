"""The truth of a semantic scene, worked out once: vertex labels, visibility and annotation masks."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ...datasets.semantic import SemanticScene, SemanticTruth
from ..contract import Cache, shared_step
from .stored_masks import MaskFile, Masks, write_picture

ANNOTATION, REFERENCE = "annotation", "reference"
"""The rungs: true masks in place of the detector's, and true Gaussian labels in place of lifted ones."""


@dataclass(frozen=True, eq=False)
class SemanticOracle:
    masks: Masks
    arrays: Path

    @classmethod
    def of(cls, scene: SemanticScene, truth: SemanticTruth, cache: Cache) -> "SemanticOracle":
        folder = cache.folder(_annotation, replace(scene, splat=None), truth, cache)
        files = tuple(MaskFile(folder / f"{index}.png") for index in range(len(scene.capture.frames)))
        return cls(Masks(files, scene.classes), folder / "truth.npz")

    @cached_property
    def labels(self) -> np.ndarray:
        """(V,), as `SemanticTruth.vertex_labels`."""
        return self._array("labels")

    @cached_property
    def visible(self) -> np.ndarray:
        """(V,) bool: seen in some view."""
        return self._array("visible")

    @cached_property
    def present(self) -> np.ndarray:
        """(classes,) bool: in some annotation mask."""
        return self._array("present")

    def _array(self, name: str) -> np.ndarray:
        with np.load(self.arrays) as arrays:
            return arrays[name]


@shared_step()
def _annotation(folder: Path, scene: SemanticScene, truth: SemanticTruth, cache: Cache) -> None:
    labels = truth.vertex_labels(scene)
    visible, painted = np.zeros(len(labels), bool), np.zeros(2**16, bool)
    views = cache.track(truth.annotate(scene), f"Annotation masks of {scene.id}", len(scene.capture.frames))
    for index, view in enumerate(views):
        visible[view.visible] = painted[view.labels] = True
        write_picture(folder / f"{index}.png", view.labels)
    np.savez(
        folder / "truth.npz", labels=labels, visible=visible, present=painted[[one.label for one in scene.classes]]
    )
