"""The method `lifter-plus`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, ClassVar, Literal

import numpy as np
import pydantic

from ...datasets.semantic import SemanticScene
from ..contract import Context
from ..lifting.contract import Members, SemanticPrediction, members_of
from ..lifting.geometry import Geometry
from ..lifting.mask_lifting import Lifted, MaskLifter, Voting
from ..lifting.oracle import ANNOTATION, REFERENCE
from ..lifting.stored_masks import Masks
from ..lifting.transfer import Reference, resolve_transfer_radius
from ..splat import Evidence
from .field import Field
from .surface import Patches, vertex_normals
from .transfer import label_points
from .votes import VOTING, Weighting, weighted_evidence

_PATCH_SIZE = 0.25
"""In spacings of the splat."""


@dataclass(eq=False, kw_only=True)
class Seen(Lifted):
    seen: np.ndarray
    """(Gaussians,) the votes of all views."""

    @cached_property
    def field(self) -> Field:
        return Field(self.geometry.gaussians, self.seen)

    @cached_property
    def patches(self) -> Patches:
        scene, vertices = self.geometry.scene, self.geometry.vertices
        assert scene.mesh is not None
        normals = vertex_normals(scene.mesh, vertices, scene.capture.cameras)
        return Patches.of(vertices, normals, _PATCH_SIZE * self.field.spacing)


class LifterPlus(MaskLifter):
    """The lifter with one vote a view, masks named in 3D, competing classes, and a transfer along the surface."""

    tunable: ClassVar[tuple[str, ...]] = (*MaskLifter.tunable, "threshold", "smoothing")

    threshold: Annotated[float, pydantic.Field(gt=0, lt=1)] = 0.3
    """The share of the votes that a class needs."""
    visibility_power: Annotated[float, pydantic.Field(ge=0, le=8)] = 2
    """A view's votes on a Gaussian weigh the share of it that the view shows, to this power."""
    centre_vote: bool = True
    """Whether a view's votes on a Gaussian all go to the label under its centre."""
    equal_views: bool = True
    """Whether each view has one vote on a Gaussian. If not, it has one for each pixel, so near views decide."""
    rename: bool = True
    """Whether a mask takes the class that all views together give to its Gaussians."""
    transfer: Literal["surface", "nearest", "radius_vote"] = "surface"  # pyright: ignore[reportIncompatibleVariableOverride]
    """How labels reach the mesh. The last two are the lifter's, and only they read its keys for a radius vote."""
    smoothing: Annotated[float, pydantic.Field(ge=0, le=1000)] = 4
    """How strongly neighbours on one smooth surface must agree. 0 turns it off."""

    def voting(self) -> Voting:
        return VOTING

    def lift(self, geometry: Geometry, masks: Masks) -> Seen:
        cameras = geometry.scene.capture.downscaled(geometry.scene.downscale).cameras
        weighting = Weighting(self.visibility_power, self.centre_vote, self.equal_views, self.rename)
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

    def select(self, lifted: Lifted, position: int) -> Members:
        return self.select_all(lifted)[position]

    def select_all(self, lifted: Lifted) -> list[Members]:
        """Each Gaussian is labelled as a point at its centre, so hidden ones follow their neighbours."""
        assert isinstance(lifted, Seen)
        return _members(lifted, *self._label(lifted, lifted.geometry.gaussians.means, None))

    def predict(self, prepared: Lifted | Reference) -> SemanticPrediction:
        if self.transfer != "surface":
            return super().predict(prepared)
        assert isinstance(prepared, Seen)
        count = len(prepared.geometry.vertices)
        if not prepared.field:
            return replace(SemanticPrediction.from_labels(np.full(count, -1)), masks=prepared.masks)
        patches = prepared.patches
        labels, scores = self._label(prepared, patches.points, patches.normals)
        members = _members(prepared, labels[patches.of_vertex], scores[patches.of_vertex])
        return SemanticPrediction.from_members(count, members, prepared.masks)

    def _label(self, lifted: Seen, points: np.ndarray, normals: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        target, other = lifted.evidence.target, lifted.evidence.other

        def margin(position: int) -> np.ndarray:
            return (1 - self.threshold) * target[:, position] - self.threshold * other[:, position]

        radius = self._radius(lifted)
        return label_points(lifted.field, margin, target.shape[1], points, normals, radius, self.smoothing)

    def _radius(self, lifted: Lifted) -> float:
        return resolve_transfer_radius(self.transfer_radius, lifted.geometry)


def _with_true_labels(lifted: Seen, vertex_labels: np.ndarray, radius: float) -> Seen:
    """The reference: each Gaussian is seen as much as before, and all its votes go to its true class."""
    target = np.zeros_like(lifted.evidence.target)
    for position, members in enumerate(lifted.geometry.reference(vertex_labels, radius)):
        target[members.indices, position] = lifted.seen[members.indices]
    return replace(lifted, evidence=replace(lifted.evidence, target=target, other=lifted.seen[:, None] - target))


def _members(lifted: Lifted, labels: np.ndarray, scores: np.ndarray) -> list[Members]:
    return [Members(one.indices, scores[one.indices]) for one in members_of(labels, len(lifted.masks.classes))]
