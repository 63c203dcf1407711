"""The method `lifter-plus`."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, ClassVar, Literal

import numpy as np
import pydantic

from ...datasets.formats.mesh_ply import read_faces
from ...datasets.semantic import SemanticScene
from ..contract import Context
from ..lifting.contract import Members, SemanticPrediction, members_of
from ..lifting.geometry import Geometry
from ..lifting.lifter import Share
from ..lifting.mask_lifting import Lifted, MaskLifter, Voting
from ..lifting.oracle import ANNOTATION, REFERENCE
from ..lifting.stored_masks import Masks
from ..lifting.transfer import Reference, resolve_transfer_radius
from ..splat import Evidence
from .field import Field
from .transfer import compete, to_surface
from .votes import VOTING, Weighting, weighted_evidence

_SILENT_VIEW = 0.02
"""The weight against a class of a view that does not hold it: the detector may have missed it."""


@dataclass(eq=False, kw_only=True)
class Seen(Lifted):
    seen: np.ndarray
    """(Gaussians,) the votes of all views."""

    @cached_property
    def field(self) -> Field:
        return Field(self.geometry.gaussians, self.seen)


class LifterPlus(MaskLifter):
    """The lifter with votes weighted by visibility, competing classes, and a transfer that follows the surface."""

    tunable: ClassVar[tuple[str, ...]] = (*MaskLifter.tunable, "threshold", "smoothing")

    threshold: Annotated[float, pydantic.Field(gt=0, lt=1)] = 0.3
    """The share of the votes that a class needs."""
    visibility_power: Annotated[float, pydantic.Field(ge=0, le=8)] = 2
    """A view's votes on a Gaussian weigh the share of it that the view shows, to this power."""
    centre_share: Share = 0.5
    """The part of a view's votes on a Gaussian that goes to the label under its centre."""
    transfer: Literal["surface", "nearest", "radius_vote"] = "surface"  # pyright: ignore[reportIncompatibleVariableOverride]
    """How labels reach the mesh. The last two are the lifter's, and only they read its keys for a radius vote."""
    smoothing: Annotated[float, pydantic.Field(ge=0, le=1000)] = 4
    """How strongly neighbours on one smooth surface must agree. 0 turns it off."""

    def voting(self) -> Voting:
        return VOTING

    def lift(self, geometry: Geometry, masks: Masks) -> Seen:
        cameras = geometry.scene.capture.downscaled(geometry.scene.downscale).cameras
        weighting = Weighting(self.visibility_power, self.centre_share)
        stored = dict(geometry.cache.arrays(weighted_evidence, geometry, cameras, masks, weighting))
        seen = stored.pop("seen")
        # Classes are read one at a time.
        by_class = {name: np.asfortranarray(stored.pop(name)) for name in list(stored)}
        return Seen(geometry, masks, Evidence(**by_class), seen=seen)

    def prepare(self, scene: SemanticScene, context: Context) -> Lifted | Reference:
        if context.rung != REFERENCE or self.transfer != "surface":
            return super().prepare(scene, context)
        lifted = super().prepare(scene, replace(context, rung=ANNOTATION))
        assert isinstance(lifted, Seen)
        return _with_true_labels(lifted, context.oracle.labels, self._radius(lifted))

    def margin(self, lifted: Lifted, position: int) -> np.ndarray:
        """Each Gaussian's votes for a class, less the votes that the class needs there."""
        assert isinstance(lifted, Seen)
        target = lifted.evidence.target[:, position]
        holding = target + lifted.evidence.other[:, position]
        return target - np.float32(self.threshold) * (holding + np.float32(_SILENT_VIEW) * (lifted.seen - holding))

    def select(self, lifted: Lifted, position: int) -> Members:
        assert isinstance(lifted, Seen)
        margin = self.margin(lifted, position)
        won = np.flatnonzero(margin > 0)
        return Members(won, margin[won] / lifted.seen[won])

    def select_all(self, lifted: Lifted) -> list[Members]:
        labels, scores = compete(super().select_all(lifted), len(lifted.geometry.gaussians))
        return _members(labels, scores, len(lifted.masks.classes))

    def predict(self, prepared: Lifted | Reference) -> SemanticPrediction:
        if self.transfer != "surface":
            return super().predict(prepared)
        assert isinstance(prepared, Seen)
        geometry, count = prepared.geometry, len(prepared.masks.classes)
        vertices = geometry.vertices
        labels, scores = compete([], len(vertices))
        if prepared.field and geometry.scene.mesh:
            margin, mesh = partial(self.margin, prepared), (vertices, read_faces(geometry.scene.mesh))
            labels, scores = to_surface(prepared.field, margin, count, mesh, self._radius(prepared), self.smoothing)
        return SemanticPrediction.from_members(len(vertices), _members(labels, scores, count), prepared.masks)

    def _radius(self, lifted: Lifted) -> float:
        return resolve_transfer_radius(self.transfer_radius, lifted.geometry)


def _with_true_labels(lifted: Seen, vertex_labels: np.ndarray, radius: float) -> Seen:
    """The reference: each Gaussian is seen as much as before, and all its votes go to its true class."""
    target = np.zeros_like(lifted.evidence.target)
    for position, members in enumerate(lifted.geometry.reference(vertex_labels, radius)):
        target[members.indices, position] = lifted.seen[members.indices]
    return replace(lifted, evidence=replace(lifted.evidence, target=target, other=lifted.seen[:, None] - target))


def _members(labels: np.ndarray, scores: np.ndarray, class_count: int) -> list[Members]:
    return [Members(one.indices, scores[one.indices]) for one in members_of(labels, class_count)]
