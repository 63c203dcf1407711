"""From a few answers about a part, and the room inside it, to a distribution of its mass. All is in logarithms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy.special import expit, logit, softmax

from ...datasets.objects import MATERIALS
from ..observers.contract import THICKNESS, Observation, Range
from ..observers.materials import Materials

_SHARED = 0.5
"""The correlation between the errors of two looks at one part."""
_SOLID_CHANCE, _SOLID_FILL, _SOLID_SPREAD = 0.3, 0.9, 0.2
"""A solid fills less than its room, since carving keeps what no camera sees."""
_WALL_SPREAD, _ANY_WALL = 0.5, 2.0
"""How far a wall strays from its material's typical thickness, and from a filled room if there is none."""
_CHOICES = len(MATERIALS)
_DOUBT = {"density": 1.7, THICKNESS: 2.3}
"""An answer's standard deviation, in half-widths of its range."""
_SUREST = 0.99
"""An answer that claims certainty must not outweigh any number of others."""
_TAILS = 4
"""Degrees of freedom."""
_DRAWS = 4001


class Normal(NamedTuple):
    mean: float
    variance: float

    @classmethod
    def of(cls, value: Range) -> "Normal":
        return cls(float(np.log(value.midpoint)), ((value.high - value.low) / (value.high + value.low)) ** 2)

    def given(self, answer: "Normal") -> "Normal":
        gain = self.variance / (self.variance + answer.variance)
        return Normal(self.mean + gain * (answer.mean - self.mean), gain * answer.variance)

    def allowing(self, answer: "Normal") -> "Normal":
        """Widened as a Student's t would be by an answer far from it: some things are not typical of their material."""
        surprise = (answer.mean - self.mean) ** 2 / (self.variance + answer.variance)
        return self._replace(variance=self.variance * max(1, (_TAILS + surprise) / (_TAILS + 1)))

    def log_chance(self, answer: "Normal") -> float:
        variance = self.variance + answer.variance
        return float(-((answer.mean - self.mean) ** 2 / variance + np.log(variance)) / 2)


class Build(NamedTuple):
    """One thing that a part may be."""

    material: str
    solid: bool
    density: Normal
    thickness: Normal


@dataclass(frozen=True, eq=False)
class PartBelief:
    area: float
    depth: float
    """The thickness that would fill the part's room."""
    builds: tuple[Build, ...]
    """For each material, a wall and then a solid."""
    chances: np.ndarray
    material: str
    """The likeliest of those that were named."""

    @property
    def likeliest(self) -> Build:
        """The likelier build of that material."""
        own = np.array([build.material == self.material for build in self.builds])
        return self.builds[int((self.chances * own).argmax())]

    def draw(self) -> tuple[np.ndarray, np.ndarray]:
        """Samples of its volume and its mass. Parts that look alike err alike, so cutting one up changes nothing."""
        rng = np.random.default_rng(crc32(self.material.encode()))
        chosen = rng.choice(len(self.builds), _DRAWS, p=self.chances)
        means, variances = np.array([(build.density, build.thickness) for build in self.builds])[chosen].T
        density, thickness = np.exp(rng.normal(means, np.sqrt(variances)))
        volumes = self.area * np.minimum(thickness, self.depth)
        return volumes, volumes * density


def material_chances(answers: Sequence[Observation], others: Iterable[str] = ()) -> dict[str, float]:
    """Of each material that was named, and then of the others. A wrong answer is taken to name any material alike."""
    weight, odds = _independent(len(answers)) / len(answers), {}
    for answer in answers:
        right = float(np.clip(answer.confidence, 1 / _CHOICES, _SUREST))
        odds[answer.material] = odds.get(answer.material, 0) + weight * np.log(right / (1 - right) * (_CHOICES - 1))
    if unnamed := [material for material in others if material not in odds]:
        odds |= dict.fromkeys(unnamed, np.log(max(_CHOICES - len(odds), 1) / len(unnamed)))
    return dict(zip(odds, softmax(list(odds.values())).tolist(), strict=True))


def believe(answers: Sequence[Observation], area: float, room: float, table: Materials, solids: bool) -> PartBelief:
    """Weigh each material, as a wall and as a solid, by the answers and by how well its thickness fits.

    What the observer's confidence leaves goes to the table's other materials, so a guess moves the mass little.
    """
    depth, builds, chances = float(np.log(room / area)), [], []
    for material, chance in material_chances(answers, table).items():
        said = [answer.values for answer in answers if answer.material == material] or [table[material]]
        density, thickness = _pooled(said, "density"), _pooled(said, THICKNESS)
        # A solid's thickness is stated right through, which is more than its volume over its area.
        thickness = thickness._replace(mean=min(thickness.mean, depth))
        wall = Normal(depth - _ANY_WALL, _ANY_WALL**2)
        if typical := table.get(material):
            density = Normal.of(typical["density"]).allowing(density).given(density)
            wall = Normal(min(Normal.of(typical[THICKNESS]).mean, depth), _WALL_SPREAD**2)
        solid = Normal(depth + np.log(_SOLID_FILL), _SOLID_SPREAD**2)
        odds = solid.log_chance(thickness) - wall.log_chance(thickness) + logit(_SOLID_CHANCE) if solids else -np.inf
        builds.append(Build(material, False, density, wall.allowing(thickness).given(thickness)))
        builds.append(Build(material, True, density, solid.given(thickness)))
        chances += [chance * expit(-odds), chance * expit(odds)]
    named = material_chances(answers)
    return PartBelief(area, room / area, tuple(builds), np.array(chances), max(named, key=named.__getitem__))


def _independent(looks: int) -> float:
    """How many independent looks these are worth."""
    return looks / (1 + _SHARED * (looks - 1))


def _pooled(answers: Sequence[Mapping[str, Range]], name: str) -> Normal:
    mean, variance = np.mean([Normal.of(values[name]) for values in answers], axis=0).tolist()
    return Normal(mean, _DOUBT[name] ** 2 * variance / _independent(len(answers)))
