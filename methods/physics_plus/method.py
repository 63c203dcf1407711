"""The `physgs-plus` method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, PositiveInt

from ...datasets.errors import InputError, SceneFailure
from ...datasets.objects import PROPERTIES, MassTruth, ObjectScene, PartTruth, Property
from ..contract import Arrays, Context
from ..observers.contract import (
    THICKNESS,
    AnyObserver,
    AnySegmenter,
    NoAnswer,
    Observation,
    Observer,
    PartView,
    Range,
    Segmenter,
    Usage,
)
from ..observers.materials import SHIPPED_TABLE, read_materials
from ..physics.beliefs import Beliefs
from ..physics.contract import TRUE_MATERIALS, MassPrediction, Uncertainty
from ..physics.mapping import MaterialMethod
from ..physics.materials import Findings, MaterialMap, one_hot
from ..physics.shape import Shape, photos_of, require_metres
from ..physics.subject import object_alone
from ..physics.views import spaced_frames
from .calibration import UNMODELLED, Calibration, fit_calibration
from .fusion import believe, material_chances
from .questions import plan_questions, spread
from .survey import Body, Surface


@dataclass(frozen=True, eq=False, kw_only=True)
class Parts(Findings):
    part: np.ndarray
    """(points,) indices into `answers`."""
    answers: tuple[tuple[Observation, ...], ...]
    on_oracle_rung: bool = False
    """Then the calibration is left out, as it corrects another observer."""


class PhysGSPlus(MaterialMethod[tuple[Parts, Body], MassPrediction]):
    """Matches parts in 3D, asks a fifth of PhysGS's questions, tells walls from solids, and calibrates the mass."""

    tasks: ClassVar[tuple[str, ...]] = ("mass",)
    tunable: ClassVar[tuple[str, ...]] = ("priors", "solids", "calibrate", "calibration")
    replaced_by_oracle: ClassVar[tuple[str, ...]] = ("observer", "segmenter")

    observer: AnyObserver = Field("openai", validate_default=True)  # pyright: ignore[reportAssignmentType]
    """Who names each part's material and values."""
    segmenter: AnySegmenter = Field("sam", validate_default=True)  # pyright: ignore[reportAssignmentType]
    """What cuts a view into masks."""
    views: PositiveInt = 10
    """How many views are cut into masks: the same as PhysGS's."""
    share: Annotated[float, Field(gt=0, le=1)] = 0.2
    """The most calls, as a share of those masks. One is made at least."""
    numbered: bool = True
    """Whether a call asks about all the numbered parts of a view, if the observer can read numbers."""
    priors: bool = True
    """Whether answers are drawn towards the shipped table of materials, and doubtful ones towards all of its rows."""
    solids: bool = True
    """Whether a part may be taken for solid, and so get its volume from its shape."""
    calibrate: bool = True
    """Whether to correct the mass and its interval. That needs a validation split, `folds` or `calibration`."""
    calibration: Calibration | None = None
    """Fitted, unless it is given."""
    also: tuple[Property, ...] = ()
    """Further properties to ask for. They change no formula, and the report lists them by material."""

    def models(self) -> tuple[Observer, Segmenter]:
        return self.observer, self.segmenter

    def properties(self, scene: ObjectScene) -> tuple[str, ...]:
        return (*(name for name in PROPERTIES if name == "density" or name in self.also), THICKNESS)

    def files(self, scene: ObjectScene) -> Any:
        require_metres(scene)
        return super().files(scene)

    def model_files(self, scene: ObjectScene) -> Any:
        question = "numbered" if self.numbered and self.observer.reads_numbers else "parts"
        return self.observer.files(scene, question, self.properties(scene)), self.segmenter.files(scene), SHIPPED_TABLE

    def needs_fit(self) -> bool:
        return self.calibrate and self.calibration is None

    def fit(self, examples: Sequence[tuple[ObjectScene, MassTruth]], context: Context) -> Self:
        if not examples:
            raise InputError("it has no objects to calibrate on: add a validation split, or set `calibrate: false`")
        readings, kilograms, unanswered = [], [], []
        for scene, truth in examples:
            told = replace(context, oracle=truth.parts if self.simulates() or self.oracle_rung() else None)
            try:
                readings.append(context.cache.arrays(_reading, self, self.files(scene), scene, told)["reading"])
                kilograms.append(truth.kilograms)
            except NoAnswer as failure:
                unanswered.append(f"{scene.id}: {failure}")
            except SceneFailure as failure:
                raise InputError(f"{scene.id}: {failure}") from failure
        if len(unanswered) > len(readings):
            raise InputError(f"{len(unanswered)} of {len(examples)} objects have no answer, such as {unanswered[0]}")
        return self.revised(calibration=fit_calibration(np.array(readings), np.array(kilograms)))

    def find(self, scene: ObjectScene, shape: Shape, context: Context) -> Parts:
        points = Surface.of(shape).points
        if context.rung == TRUE_MATERIALS:
            return _true_parts(points, context.oracle, self.properties(scene))
        segmenter = self.segmenter.at(context)
        chosen = context.cache.track(spaced_frames(photos_of(scene), self.views), f"Parts of {scene.id}")
        views = [PartView(frame, segmenter.segment(scene, frame, context)) for frame in chosen]
        if not any(view.parts.any() for view in views):
            raise SceneFailure(f"none of its {len(views)} views shows any part")
        observer = self.observer.at(context)
        numbered = self.numbered and observer.reads_numbers
        plan = context.cache.arrays(plan_questions, shape, views, self.share, numbered)
        part_of = {(view, mask): part for view, mask, part in plan["asked"].tolist()}
        for index, view in enumerate(views):
            wanted = np.isin(view.parts, [mask for at, mask in part_of if at == index])
            views[index] = PartView(view.frame, view.parts * wanted)
        observe = observer.observe_numbered if numbered else observer.observe
        answer, said = observe(scene, views, self.properties(scene), context), {}
        for one in answer.value:
            if one.confidence > 0 and (one.view, one.part) in part_of:
                said.setdefault(part_of[one.view, one.part], []).append(one)
        if not said:
            raise NoAnswer(f"the observer named no material for any of {len(part_of)} parts")
        details = {"replies": list(answer.replies), "parts": len(answer.value), "parts_omitted": answer.omitted}
        details["questions"] = len({view for view, _ in part_of} if numbered else part_of)
        part, answers = spread(plan["parts"], sorted(said), points), tuple(tuple(said[key]) for key in sorted(said))
        found = Parts(points=points, usage=answer.usage, details=details, part=part, answers=answers)
        return replace(found, on_oracle_rung=bool(context.rung))

    def weigh(self, findings: Parts, name: str) -> MaterialMap:
        """For maps and tables: each material's values are PhysGS's, from these answers."""
        said = [one for answers in findings.answers for one in answers]
        beliefs = Beliefs(1, tuple(said[0].values))
        beliefs.update(said, np.zeros(1, int), np.ones((1, len(said))))
        posterior = beliefs.posterior()
        names, by_part = posterior.materials, map(material_chances, findings.answers)
        chances = np.array([[part.get(material, 0) for material in names] for part in by_part])[findings.part]
        quantities = {name: moments.quantity() for name, moments in posterior.moments.items()}
        return MaterialMap(names, one_hot(chances.argmax(1), len(names)), quantities, chances)

    def prepare(self, scene: ObjectScene, context: Context) -> tuple[Parts, Body]:
        scene = object_alone(scene, self.geometry, context.cache)
        shape = Shape.of(scene, self.geometry, context.cache)
        body = Body.of(shape)  # An empty reconstruction fails before any model is paid for.
        return self.find(scene, shape, context), body

    def predict(self, prepared: tuple[Parts, Body]) -> MassPrediction:
        parts, body = prepared
        table = read_materials(SHIPPED_TABLE, ("density", THICKNESS)) if self.priors else {}
        areas, rooms = (np.bincount(parts.part, sizes).tolist() for sizes in (body.areas, body.rooms))
        beliefs = [believe(*part, table, self.solids) for part in zip(parts.answers, areas, rooms, strict=True)]
        draws = np.array([belief.draw() for belief in beliefs])
        totals, amounts = draws[:, 1].sum(0), np.median(draws, axis=2)
        calibration = (self.calibrate and not parts.on_oracle_rung and self.calibration) or Calibration()
        mass = float(np.median(totals))
        mass *= float(np.exp(calibration.shift(mass, sum(rooms), sum(areas))))
        amounts[:, 1] *= mass / amounts[:, 1].sum()
        rows = self.weigh(parts, "density").rows()
        for row in rows:
            own = [belief.material == row["material"] for belief in beliefs]
            row["volume_m3"], row["mass_kg"] = amounts[own].sum(0).tolist()
        variances = calibration.widen * UNMODELLED, calibration.widen * float(np.log(totals).var())
        details = {**parts.details, "materials": rows, "area_m2": sum(areas), "enclosed_m3": sum(rooms)}
        details["builds"] = ["solid" if belief.likeliest.solid else "wall" for belief in beliefs]
        return MassPrediction(mass, mass, Uncertainty("lognormal", *variances), parts.usage, details)


def _reading(method: PhysGSPlus, _files: Any, scene: ObjectScene, context: Context) -> Arrays:
    """What calibration needs of an object. It is stored, since every fold but one asks for it."""
    said = method.predict(method.prepare(scene, context))
    assert said.uncertainty is not None
    sizes = said.details["enclosed_m3"], said.details["area_m2"]
    return {"reading": np.array([said.low, *sizes, said.uncertainty.epistemic])}


def _true_parts(points: np.ndarray, truth: PartTruth, properties: Sequence[str]) -> Parts:
    present, part = np.unique(truth.part_at(points), return_inverse=True)
    answers = tuple(
        (Observation(0, 0, one.material, 1, {name: Range(*[getattr(one, name)] * 2) for name in properties}),)
        for one in (truth.parts[index] for index in present)
    )
    return Parts(points=points, usage=Usage(), details={}, part=part, answers=answers, on_oracle_rung=True)
