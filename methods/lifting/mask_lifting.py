"""Stages 1 to 4 and the oracle ladder, for every method that lifts 2D masks."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from ...datasets.camera import Camera
from ...datasets.plugins import pluggable
from ...datasets.semantic import SemanticScene
from ...datasets.threads import thread_map
from ..contract import Arrays, Context, shared_step
from ..perception.contract import Detector
from ..splat import Evidence, accumulate_evidence, device_for
from .contract import Members, SemanticPrediction
from .geometry import Geometry
from .hysteresis import Links
from .masks import AnnotationMasks, DetectorMasks, MaskSource
from .oracle import ANNOTATION, REFERENCE
from .stored_masks import Masks
from .transfer import LabelsGaussians, Reference

RulesName = Literal["paper", "renderer", "gsplat"]


@dataclass(frozen=True)
class Voting:
    """How pixels vote on Gaussians."""

    rules: RulesName
    all_views_vote: bool
    background_confidence: float | None
    """The q of unlabelled pixels. None gives every pixel a q of 1."""


@dataclass(eq=False)
class Lifted:
    geometry: Geometry
    masks: Masks
    evidence: Evidence
    links: dict[tuple[int, float], Links] = field(default_factory=dict)
    """By class and radius, kept between the candidates of a sweep."""


class MaskLifter(LabelsGaussians[Lifted | Reference]):
    replaced_by_oracle: ClassVar[tuple[str, ...]] = ("masks",)

    masks: Annotated[MaskSource | Detector, pluggable("masks", MaskSource, Detector)]
    """Where the 2D masks come from: a name under 'Masks' in `bench list`, with its settings."""
    allow_unnamed_classes: bool = False
    """Whether a class that the detector has no name for scores 0, and is not refused as a mistake."""

    @abstractmethod
    def voting(self) -> Voting: ...

    @abstractmethod
    def select(self, lifted: Lifted, position: int) -> Members:
        """The Gaussians of the class at this position."""

    @property
    def _source(self) -> MaskSource:
        return (
            DetectorMasks(detector=self.masks, allow_unnamed=self.allow_unnamed_classes)
            if isinstance(self.masks, Detector)
            else self.masks
        )

    def rungs(self) -> tuple[str, ...]:
        return ANNOTATION, REFERENCE

    def needs_splat(self) -> bool:
        return True

    def simulates(self) -> str | None:
        return self._source.simulates()

    def oracle_rung(self) -> str | None:
        return ANNOTATION if isinstance(self.masks, AnnotationMasks) else None

    def files(self, scene: SemanticScene) -> Any:
        return self._source.files(scene)

    def prepare(self, scene: SemanticScene, context: Context) -> Lifted | Reference:
        assert scene.splat is not None
        geometry = Geometry(scene, scene.splat, context.cache)
        if context.rung == REFERENCE:
            return Reference(geometry, context.oracle.labels)
        masks = context.oracle.masks if context.rung == ANNOTATION else self._source.masks(scene, context)
        return self.lift(geometry, masks)

    def lift(self, geometry: Geometry, masks: Masks) -> Lifted:
        return Lifted(geometry, masks, gather_evidence(geometry, masks, self.voting()))

    def select_all(self, lifted: Lifted) -> list[Members]:
        nothing = Members(np.zeros(0, int), np.zeros(0))
        return [self.select(lifted, at) if views else nothing for at, views in enumerate(lifted.evidence.views)]

    def predict(self, prepared: Lifted | Reference) -> SemanticPrediction:
        if isinstance(prepared, Reference):
            return self.reference_prediction(prepared)
        return self.to_vertices(prepared.geometry, self.select_all(prepared), prepared.masks)


def gather_evidence(geometry: Geometry, masks: Masks, voting: Voting) -> Evidence:
    cameras = geometry.scene.capture.downscaled(geometry.scene.downscale).cameras
    return Evidence(**geometry.cache.arrays(_evidence, geometry, cameras, masks, voting, device_for(voting.rules)))


def target_share(evidence: Evidence, position: int) -> np.ndarray:
    """The paper's rho for one class: E+ / (E+ + E-). A Gaussian without support gets -1, and is never labelled."""
    target = evidence.target[:, position].astype(np.float64)
    total = target + evidence.other[:, position]
    return np.divide(target, total, out=np.full(len(total), -1.0), where=total > 0)


def read_view(masks: Masks, index: int, camera: Camera, voting: Voting) -> tuple[np.ndarray, np.ndarray]:
    """One view's labels, and the confidence with which each pixel votes."""
    labels, stored = masks.read(index, camera)
    confidence = np.ones(labels.shape, np.float32)
    if voting.background_confidence is not None:
        if stored is not None:
            np.divide(stored, np.float32(255), out=confidence)
        confidence[labels == 0] = voting.background_confidence
    return labels, confidence


@shared_step()
def _evidence(geometry: Geometry, cameras: list[Camera], masks: Masks, voting: Voting, device: Any) -> Arrays:
    def view(index: int) -> tuple[Camera, np.ndarray, np.ndarray]:
        return cameras[index], *read_view(masks, index, cameras[index], voting)

    views = geometry.cache.track(thread_map(view, range(len(cameras))), f"Votes on {geometry.scene.id}", len(cameras))
    labels = [one.label for one in masks.classes]
    evidence = accumulate_evidence(
        geometry.gaussians, views, labels, voting.rules, all_views_vote=voting.all_views_vote, device=device
    )
    return {"target": evidence.target, "other": evidence.other, "views": evidence.views}
