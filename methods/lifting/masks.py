"""Stage 1: where a scene's 2D masks come from."""

import json
from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ...datasets.capture import Frame
from ...datasets.errors import InputError, refuse_missing, unknown_name
from ...datasets.formats.stems import StemIndex
from ...datasets.options import InputPath, Options, for_scene
from ...datasets.semantic import SemanticScene
from ..contract import Context, shared_step
from ..perception.contract import Detector
from .stored_masks import MaskFile, Masks, write_picture


class MaskSource(Options):
    def files(self, scene: SemanticScene) -> Any:
        """As `Method.files`."""
        return None

    def simulates(self) -> str | None:
        return None

    @abstractmethod
    def masks(self, scene: SemanticScene, context: Context) -> Masks: ...


class AnnotationMasks(MaskSource):
    """The dataset's true masks. A method that uses them is ranked apart."""

    def masks(self, scene: SemanticScene, context: Context) -> Masks:
        return context.oracle.masks


class FolderMasks(MaskSource):
    """Label images made elsewhere, paired with the photos by stem."""

    path: InputPath
    """The folder; `{scene}` stands for the scene's id. A pixel holds its class's label, or 0 for nothing."""
    confidence: InputPath | None = None
    """A folder of 8-bit images of 255 q. Without it, q is 1."""
    values: dict[Annotated[int, Field(ge=1, le=65535)], str] | None = None
    """The class that each pixel value stands for, if the values are not the classes' labels."""

    def files(self, scene: SemanticScene) -> Masks:
        frames = scene.capture.frames
        labels = _pair(for_scene(self.path, scene.id), frames)
        if scene.splat is None and any(frame.valid_mask == one for frame, one in zip(frames, labels, strict=True)):
            raise InputError(
                f"{labels[0].parent} is also the capture's folder of pixels to use, so training would leave out the "
                "background: give the folder of label images another name, such as detections/"
            )
        confidence = _pair(for_scene(self.confidence, scene.id), frames) if self.confidence else [None] * len(frames)
        files = tuple(
            MaskFile(one, q, drawn_on=frame) for one, q, frame in zip(labels, confidence, frames, strict=True)
        )
        by_name = {one.name: one.label for one in scene.classes}
        for name in (self.values or {}).values():
            if name not in by_name:
                raise InputError(unknown_name("class", name, by_name))
        return Masks(files, scene.classes, tuple((value, by_name[name]) for value, name in self._names(scene).items()))

    def _names(self, scene: SemanticScene) -> dict[int, str]:
        return self.values or {value: one.name for one in scene.classes for value in one.file_values}

    def masks(self, scene: SemanticScene, context: Context) -> Masks:
        masks, found = self.files(scene), set()
        expected = self._names(scene)
        for file, frame in zip(masks.files, scene.capture.frames, strict=True):
            found.update(np.flatnonzero(np.bincount(frame.read_labels(file.labels).clip(0, 65535).ravel())).tolist())
            if found & set(expected):
                return masks
        if found := sorted(found - {0}):
            raise InputError(
                f"{for_scene(self.path, scene.id)}: the images hold the values {found[:10]}, and the classes' are "
                f"{dict(list(expected.items())[:10])}; say what they stand for, as in "
                f"`values: {{{found[0]}: {scene.classes[0].name}}}`"
            )
        return masks


class DetectorMasks(MaskSource):
    """Runs a detector once on each photo."""

    detector: Detector
    allow_unnamed: bool = False

    def files(self, scene: SemanticScene) -> Any:
        identity = self.detector.weights_identity()
        if not self.allow_unnamed and (names := self.detector.class_names()) is not None:
            for one in scene.classes:
                if one.detector_name.casefold() not in map(str.casefold, names):
                    cause = unknown_name("class", one.detector_name, names)
                    raise InputError(
                        f"the detector can't find {one.name}: {cause} "
                        "(set the class's `detector_name`, or score it as missed with `allow_unnamed_classes: true`)"
                    )
        return identity

    def masks(self, scene: SemanticScene, context: Context) -> Masks:
        identity = self.detector.weights_identity()
        frames = context.cache.track(scene.capture.frames, f"Detecting in {scene.id}")
        folders = [context.cache.folder(_detection, self.detector, identity, frame) for frame in frames]
        files = (MaskFile(one / "labels.png", one / "confidence.png", one / "names.json") for one in folders)
        return Masks(tuple(files), scene.classes)


@shared_step(version=1)
def _detection(folder: Path, detector: Detector, _weights: Any, frame: Frame) -> None:
    found = detector.detect(frame.image())
    write_picture(folder / "labels.png", found.labels)
    write_picture(folder / "confidence.png", found.confidence)
    (folder / "names.json").write_text(json.dumps(found.names))


def _pair(folder: Path, frames: tuple[Frame, ...]) -> list[Path]:
    index = StemIndex(folder)
    refuse_missing(folder, "image here", [frame.name for frame in frames if index.find(frame.name) is None])
    return [index.require(frame.name) for frame in frames]
