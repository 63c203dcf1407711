"""The semantic lifter of arXiv 2610.08756, and the per-view baseline of the same paper."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat

from ..splat import Evidence
from .contract import Members
from .hysteresis import Links
from .mask_lifting import Lifted, MaskLifter, RulesName, Voting, target_share
from .transfer import Radius, resolve_radius

Share = Annotated[float, Field(ge=0, le=1)]


class Lifter(MaskLifter):
    """The semantic lifter: a threshold with hysteresis on each Gaussian's share of evidence."""

    tunable: ClassVar[tuple[str, ...]] = (*MaskLifter.tunable, "beta", "gamma", "link_radius")
    citation: ClassVar[str | None] = "lifter2026"

    beta: Annotated[float, Field(gt=0, le=1)] = 0.7
    """The score of an anchor."""
    gamma: Share = 0.8
    """A candidate scores gamma x beta. 0 turns hysteresis off."""
    link_radius: Radius = "auto"
    """The paper's eta. `auto` is 0.05 m or, without metric scale, 3 times the splat's spacing."""
    background_confidence: Share = 0.25
    """The paper's q0: the weight of an unlabelled pixel."""
    all_views_vote: bool = False
    """Whether views that don't hold a class vote against it."""
    rules: RulesName = "paper"
    """The rasteriser's cut-offs. `renderer` is faster, and is not the paper's."""

    def voting(self) -> Voting:
        return Voting(self.rules, self.all_views_vote, self.background_confidence)

    def tie_order(self) -> tuple[float, ...]:
        return *super().tie_order(), self.beta, self.gamma

    def scores(self, evidence: Evidence, position: int) -> np.ndarray:
        return target_share(evidence, position)

    def select(self, lifted: Lifted, position: int) -> Members:
        low = self.gamma * self.beta or self.beta
        radius = resolve_radius(self.link_radius, 0.05, lifted.geometry)
        links = lifted.links.get((position, radius))
        if links is None or links.floor > low:
            links = Links(lifted.geometry.gaussians.means, self.scores(lifted.evidence, position), low, radius)
            lifted.links[position, radius] = links
        return links.select(self.beta, low)


class PerView(Lifter):
    """The lifter paper's baseline: the score is the evidence for a class per view that holds it."""

    beta: PositiveFloat = 0.1
    """The score of an anchor. It is in pixels, so it scales with the resolution."""
    gamma: Share = 0.5
    """A candidate scores gamma x beta. 0 turns hysteresis off."""

    def scores(self, evidence: Evidence, position: int) -> np.ndarray:
        return evidence.target[:, position].astype(np.float64) / evidence.views[position]
