"""Observers that read the truth: as it is, or with the kinds of error that models make."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt

from ...datasets.capture import Frame
from ...datasets.contract import Scene
from ...datasets.objects import MATERIALS, PartTruth
from ..contract import Context
from .contract import THICKNESS, TRUE_OBSERVATIONS, Answer, Candidate, Observation, Observer, PartView, Range
from .materials import SHIPPED_TABLE, Materials, read_materials
from .quantities import LIMITS, MASS
from .truth import part_truth, stream

Spread = Annotated[float, Field(ge=0, le=3)]
_HARDER = {"hardness": 0.3, THICKNESS: 1.5, MASS: 2.5}
"""How the error of these compares with that of a density."""


class TrueObserver(Observer):
    """The true materials and values. A method that uses it is ranked apart."""

    reads_numbers: ClassVar[bool] = True
    """It stands for a vision-language model that judges numbered parts as well as it does single ones."""

    def oracle_rung(self) -> str | None:
        return TRUE_OBSERVATIONS

    def observe(
        self, scene: Scene, views: Sequence[PartView], properties: Sequence[str], context: Context
    ) -> Answer[tuple[Observation, ...]]:
        truth, observations, omitted = part_truth(scene, context), [], 0
        for index, view in enumerate(views):
            shown = _shown_parts(view, truth)
            omitted += sum(true < 0 for true in shown.values())
            for part, true in shown.items():
                if true >= 0:
                    said = self._say(scene, truth, true, f"{view.frame.name} {part}", properties, context)
                    observations.append(Observation(index, part, *said))
        return Answer(tuple(observations), omitted=omitted)

    def caption(self, scene: Scene, frame: Frame, context: Context) -> Answer[str]:
        return Answer(f"the simulated object {scene.id}")

    def candidates(
        self, scene: Scene, caption: str, property: str, count: int, context: Context
    ) -> Answer[tuple[Candidate, ...]]:
        names = self._listed(scene, count, context)
        return Answer(tuple(Candidate(name, self._of_material(scene, name, property, context)) for name in names))

    def thicknesses(
        self, scene: Scene, caption: str, materials: Sequence[str], context: Context
    ) -> Answer[tuple[Candidate, ...]]:
        return Answer(tuple(Candidate(name, self._of_material(scene, name, THICKNESS, context)) for name in materials))

    def mass(self, scene: Scene, frames: Sequence[Frame], context: Context) -> Answer[Range]:
        return Answer(self._stated(scene, MASS, part_truth(scene, context).kilograms, "object", "", context))

    def _say(
        self, scene: Scene, truth: PartTruth, true: int, look: str, properties: Sequence[str], context: Context
    ) -> tuple[str, float, dict[str, Range]]:
        part = truth.parts[true]
        return part.material, 1.0, {name: Range(getattr(part, name), getattr(part, name)) for name in properties}

    def _listed(self, scene: Scene, count: int, context: Context) -> list[str]:
        """The object's materials, those that cover most of it first."""
        area: dict[str, float] = {}
        for part in part_truth(scene, context).parts:
            area[part.material] = area.get(part.material, 0) + part.area
        return sorted(area, key=lambda name: -area[name])[:count]

    def _of_material(self, scene: Scene, material: str, name: str, context: Context) -> Range:
        """Averaged so that density x thickness x area is the material's true mass."""
        parts = [part for part in part_truth(scene, context).parts if part.material == material]
        if parts:
            weights = [part.volume if name == "density" else part.area for part in parts]
            value = float(np.average([getattr(part, name) for part in parts], weights=weights))
        else:
            value = _typical().get(material, _typical()["plastic"])[name].midpoint
        return self._stated(scene, name, value, material, "", context)

    def _stated(self, scene: Scene, name: str, value: float, material: str, look: str, context: Context) -> Range:
        return Range(value, value)


class SimulatedObserver(TrueObserver):
    """Simulated: the truth, with wrong materials and with biased and noisy values."""

    confuse: Annotated[float, Field(ge=0, le=1)] = 0.15
    """The chance that a look at a typical part names another material, and gives that one's values."""
    bias: Spread = 0.2
    """The standard deviation of the log error that all looks at one material of an object share."""
    noise: Spread = 0.2
    """That of each look's own log error."""
    width: Annotated[float, Field(ge=0, lt=1)] = 0.2
    """How far a range reaches to each side, as a share of its midpoint."""
    seed: NonNegativeInt = 0

    def simulates(self) -> str | None:
        return "observer"

    def oracle_rung(self) -> str | None:
        return None

    def _say(
        self, scene: Scene, truth: PartTruth, true: int, look: str, properties: Sequence[str], context: Context
    ) -> tuple[str, float, dict[str, Range]]:
        # A real model misreads the same part from most sides; independent errors would average out over the views.
        part, shared = truth.parts[true], self._stream(scene, context, "part", true)
        difficulty = shared.lognormal(0, 0.7)
        look_alike = str(shared.choice([name for name in MATERIALS if name != part.material]))
        own = self._stream(scene, context, "look", look)
        wrong = own.random() ** difficulty < self.confuse
        material, confidence = (look_alike, own.beta(4, 3)) if wrong else (part.material, own.beta(8, 2))
        values = {name: _typical()[material][name].midpoint if wrong else getattr(part, name) for name in properties}
        stated = {name: self._stated(scene, name, value, material, look, context) for name, value in values.items()}
        return material, float(confidence), stated

    def _listed(self, scene: Scene, count: int, context: Context) -> list[str]:
        """A language model fills its list with materials that the object lacks, and leaves out some that it has."""
        true, rng = super()._listed(scene, len(part_truth(scene, context).parts), context), self._stream(scene, context)
        kept = [name for name in true if rng.random() >= self.confuse]
        return [*kept, *(str(name) for name in rng.permutation(MATERIALS) if name not in true)][:count] or true[:count]

    def _stated(self, scene: Scene, name: str, value: float, material: str, look: str, context: Context) -> Range:
        error = self._stream(scene, context, "bias", name, material).normal(0, self.bias)
        error += self._stream(scene, context, "noise", name, material, look).normal(0, self.noise)
        harder = _HARDER.get(name, 1)
        middle, reach = value * np.exp(harder * error), self.width * min(harder, 1)
        return Range(*np.clip([middle * (1 - reach), middle * (1 + reach)], *LIMITS[name]).tolist())

    def _stream(self, scene: Scene, context: Context, *keys: int | str) -> np.random.Generator:
        return stream("observer", self.seed, context.seed, scene.id, *keys)


def _shown_parts(view: PartView, truth: PartTruth) -> dict[int, int]:
    """For each part of the view, the true part that covers most of it; -1 if it is all background."""
    inside, count = view.parts > 0, len(truth.parts) + 1
    pairs = view.parts[inside].astype(np.int64) * count + truth.part_map(view.frame)[inside] + 1
    overlap = np.bincount(pairs, minlength=(int(view.parts.max()) + 1) * count).reshape(-1, count)
    return {part: int(row[1:].argmax()) if row[1:].any() else -1 for part, row in enumerate(overlap) if row.any()}


@cache
def _typical() -> Materials:
    return read_materials(SHIPPED_TABLE)
