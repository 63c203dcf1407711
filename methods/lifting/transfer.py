"""The settings that every method which labels Gaussians shares: how labels reach the mesh."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from ...datasets.semantic import SemanticScene
from ...datasets.splat_file import SplatFile
from ..contract import Method, PreparedT
from .contract import Members, SemanticPrediction
from .geometry import Geometry
from .stored_masks import Masks

Radius = PositiveFloat | Literal["auto"]

_SPACINGS_A_METRE = 60
"""In a capture without metric scale, the paper's 0.05 and 0.10 m become 3 and 6 spacings."""


def resolve_radius(radius: Radius, paper_metres: float, geometry: Geometry) -> float:
    if radius != "auto":
        return radius
    return paper_metres if geometry.scene.metric else paper_metres * _SPACINGS_A_METRE * geometry.spacing


def resolve_transfer_radius(radius: Radius, geometry: Geometry) -> float:
    return resolve_radius(radius, 0.10, geometry)


@dataclass(eq=False)
class Reference:
    """What the reference rung prepares."""

    geometry: Geometry
    vertex_labels: np.ndarray


class LabelsGaussians(Method[SemanticScene, PreparedT, SemanticPrediction]):
    tasks: ClassVar[tuple[str, ...]] = ("semantic",)
    tunable: ClassVar[tuple[str, ...]] = (
        *("transfer", "transfer_radius", "transfer_share"),
        *("opacity_weight", "unselected_compete"),
    )

    transfer: Literal["nearest", "radius_vote"] = "nearest"
    """How a vertex gets its label from the Gaussians around it."""
    transfer_radius: Radius = "auto"
    """The paper's tau. `auto` is 0.10 m or, without metric scale, 6 times the splat's spacing."""
    transfer_share: Annotated[float, Field(gt=0, le=1)] = 0.3
    """The paper's theta: the share of a radius vote that labels a vertex."""
    opacity_weight: bool = True
    """Whether a radius vote weighs Gaussians by their opacity."""
    unselected_compete: bool = True
    """Whether unselected Gaussians count in a radius vote. If not, any selected one in reach labels a vertex."""

    def tie_order(self) -> tuple[float, ...]:
        return (self.transfer != "radius_vote",)

    def own_splat(self, scene: SemanticScene) -> SplatFile | None:
        """The splat that it labels, if that is not the scene's. The harness checks its alignment too."""
        return None

    def reference_prediction(self, reference: Reference) -> SemanticPrediction:
        """The true labels, carried from the mesh to the Gaussians, and back by this method's operator."""
        radius = resolve_transfer_radius(self.transfer_radius, reference.geometry)
        return self.to_vertices(reference.geometry, reference.geometry.reference(reference.vertex_labels, radius))

    def to_vertices(
        self, geometry: Geometry, selected: Sequence[Members], masks: Masks | None = None
    ) -> SemanticPrediction:
        """Carry each class's Gaussians over to the mesh."""
        radius = resolve_transfer_radius(self.transfer_radius, geometry)
        if self.transfer == "nearest":
            members = geometry.copy_nearest(selected, radius)
        else:
            rule = self.transfer_share, self.opacity_weight, self.unselected_compete
            members = geometry.vote(selected, radius, *rule)
        return SemanticPrediction.from_members(len(geometry.vertices), members, masks)
