"""Scenes to predictions. What a new method needs is here, and loads when it is used."""

from typing import TYPE_CHECKING

from ..datasets.exports import loaded_on_use

if TYPE_CHECKING:
    from .contract import Context, Method
    from .lifting.contract import Members, SemanticPrediction
    from .lifting.mask_lifting import Lifted, MaskLifter, Voting
    from .physics.contract import Estimate, MassPrediction, PointPrediction, Uncertainty

__all__ = [
    "Context",
    "Estimate",
    "Lifted",
    "MaskLifter",
    "MassPrediction",
    "Members",
    "Method",
    "PointPrediction",
    "SemanticPrediction",
    "Uncertainty",
    "Voting",
]

__getattr__ = loaded_on_use(
    __name__,
    {
        ".contract": ("Context", "Method"),
        ".lifting.contract": ("Members", "SemanticPrediction"),
        ".lifting.mask_lifting": ("Lifted", "MaskLifter", "Voting"),
        ".physics.contract": ("Estimate", "MassPrediction", "PointPrediction", "Uncertainty"),
    },
)
