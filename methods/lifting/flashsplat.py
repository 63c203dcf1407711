"""FlashSplat's label assignment (arXiv 2409.08270)."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from .contract import Members
from .mask_lifting import Lifted, MaskLifter, RulesName, Voting, target_share


class FlashSplat(MaskLifter):
    """FlashSplat: a weighted majority of all views, each class against the rest."""

    tunable: ClassVar[tuple[str, ...]] = (*MaskLifter.tunable, "background_bias")
    citation: ClassVar[str | None] = "shen2024flashsplat"

    background_bias: Annotated[float, Field(ge=-1, le=1)] = 0
    """Added to the share of the rest, before the two shares are compared."""
    rules: RulesName = "gsplat"
    """The rasteriser's cut-offs. FlashSplat sums its weights inside a renderer that keeps off-image Gaussians."""

    def voting(self) -> Voting:
        return Voting(self.rules, all_views_vote=True, background_confidence=None)

    def select(self, lifted: Lifted, position: int) -> Members:
        share = target_share(lifted.evidence, position)
        won = np.flatnonzero(share > (1 + self.background_bias) / 2)
        return Members(won, share[won])
