"""What the physics methods predict."""

from dataclasses import dataclass, field
from math import inf
from typing import Any, Literal

from ...datasets.errors import SceneFailure
from ..observers.contract import Usage

TRUE_MATERIALS = "materials"
"""The rung after TRUE_OBSERVATIONS: the true material at every point."""


@dataclass(frozen=True)
class Uncertainty:
    """A stated distribution about an estimate's midpoint: normal in the value, or in its logarithm."""

    family: Literal["normal", "lognormal"]
    aleatoric: float
    """A variance, as is `epistemic`. Their sum is the distribution's."""
    epistemic: float = 0


@dataclass(frozen=True)
class Estimate:
    """A range, scored at its midpoint. A single value has equal ends."""

    low: float
    high: float
    uncertainty: Uncertainty | None = None


@dataclass(frozen=True)
class PointPrediction:
    estimates: tuple[Estimate, ...]
    """One for each of the scene's queries, in order."""
    usage: Usage = field(default_factory=Usage)
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class MassPrediction(Estimate):
    """In kilograms."""

    usage: Usage = field(default_factory=Usage)
    details: dict[str, Any] = field(default_factory=dict)
    """JSON for the report. It shows `materials` and `replies`, each a list of flat rows, as tables."""

    def __post_init__(self) -> None:
        # Here, since a clamp would turn a missing answer into a plausible one.
        if not (0 <= self.low < inf and 0 <= self.high < inf and self.low + self.high > 0):
            shown = self.low if str(self.low) == str(self.high) else f"[{self.low}, {self.high}]"
            raise SceneFailure(f"the predicted mass is {shown} kg, not a positive number")
