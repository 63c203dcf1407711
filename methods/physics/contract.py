"""What a mass method predicts."""

from dataclasses import dataclass
from math import inf

from ...datasets.errors import SceneFailure


@dataclass(frozen=True)
class MassPrediction:
    """A range in kilograms, scored at its midpoint. A single value has equal ends."""

    low: float
    high: float

    def __post_init__(self) -> None:
        # Here, since a clamp would turn a missing answer into a plausible one.
        if not (0 <= self.low < inf and 0 <= self.high < inf and self.low + self.high > 0):
            shown = self.low if str(self.low) == str(self.high) else f"[{self.low}, {self.high}]"
            raise SceneFailure(f"the predicted mass is {shown} kg, not a positive number")
