"""Masses with no map of materials: a model's direct answer, and two priors that any method should beat."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from ...datasets.errors import InputError, SceneFailure
from ...datasets.objects import MassTruth, ObjectScene
from ..contract import Arrays, Context, Method, shared_step
from ..observers.contract import Answer, AnyObserver, Range
from .contract import MassPrediction, Uncertainty
from .shape import Shape, Source, check_source, photos_of, require_metres
from .subject import object_alone
from .views import spaced_frames

Examples = Sequence[tuple[ObjectScene, MassTruth]]


class VlmDirect(Method[ObjectScene, Answer[Range], MassPrediction]):
    """Show a vision-language model the object, and ask for its mass."""

    tasks: ClassVar[tuple[str, ...]] = ("mass",)

    observer: AnyObserver = Field("openai", validate_default=True)  # pyright: ignore[reportAssignmentType]
    views: PositiveInt = 3
    """How many evenly spaced views go into the one question."""

    def simulates(self) -> str | None:
        return self.observer.simulates()

    def oracle_rung(self) -> str | None:
        return self.observer.oracle_rung()

    def files(self, scene: ObjectScene) -> Any:
        photos_of(scene)
        return self.observer.files(scene, "mass")

    def ask(self, scene: ObjectScene, context: Context) -> Answer[Range]:
        return self.observer.mass(scene, spaced_frames(photos_of(scene), self.views), context)

    def prepare(self, scene: ObjectScene, context: Context) -> Answer[Range]:
        return self.ask(scene, context)

    def predict(self, prepared: Answer[Range]) -> MassPrediction:
        low, high = prepared.value
        return MassPrediction(low, high, None, prepared.usage, {"replies": list(prepared.replies)})


class Median(Method[ObjectScene, None, MassPrediction]):
    """The median mass of the validation objects, whatever the object."""

    tasks: ClassVar[tuple[str, ...]] = ("mass",)

    kilograms: PositiveFloat | None = None
    """Fitted, with the two below, unless it is given."""
    aleatoric: NonNegativeFloat = 0
    """The variance of log mass about the median."""
    epistemic: NonNegativeFloat = 0
    """The variance of the median's logarithm."""

    def needs_fit(self) -> bool:
        return self.kilograms is None

    def fit(self, examples: Examples, context: Context) -> Self:
        masses = _masses(examples, 2)
        median = float(np.median(masses))
        variance = float((np.log(masses / median) ** 2).sum() / (len(masses) - 1))
        return self.revised(kilograms=median, aleatoric=variance, epistemic=np.pi / 2 * variance / len(masses))

    def prepare(self, scene: ObjectScene, context: Context) -> None:
        return None

    def predict(self, prepared: None) -> MassPrediction:
        assert self.kilograms is not None
        return _lognormal(self.kilograms, self.aleatoric, self.epistemic)


class VolumePrior(Method[ObjectScene, float, MassPrediction]):
    """A straight line through log mass and log bounding-box volume, fitted on the validation objects."""

    tasks: ClassVar[tuple[str, ...]] = ("mass",)

    geometry: Source = "cloud"
    """Whose box: the point cloud's or the splat's."""
    kilograms: PositiveFloat | None = None
    """The mass at `cubic_metres`. Fitted, with all below, unless it is given."""
    cubic_metres: PositiveFloat = 1
    """The geometric mean of the fitted boxes."""
    exponent: float = 1
    aleatoric: NonNegativeFloat = 0
    """The variance of log mass about the line."""
    level_variance: NonNegativeFloat = 0
    """Of the logarithm of `kilograms`."""
    exponent_variance: NonNegativeFloat = 0

    def needs_splat(self) -> bool:
        return self.geometry == "splat"

    def needs_fit(self) -> bool:
        return self.kilograms is None

    def files(self, scene: ObjectScene) -> None:
        require_metres(scene)
        photos_of(scene)
        check_source(scene, self.geometry)

    def fit(self, examples: Examples, context: Context) -> Self:
        y, x = np.log(_masses(examples, 3)), np.empty(len(examples))
        for index, (scene, _) in enumerate(examples):
            try:
                x[index] = np.log(self.prepare(scene, context))
            except SceneFailure as failure:
                raise InputError(f"{scene.id}: {failure}") from failure
        if not np.ptp(x) > 1e-9:
            raise InputError("all of the objects to fit on have boxes of one volume")
        dx, dy = x - x.mean(), y - y.mean()
        exponent = dx @ dy / (dx @ dx)
        variance = ((dy - exponent * dx) ** 2).sum() / (len(x) - 2)
        return self.revised(
            kilograms=np.exp(y.mean()),
            cubic_metres=np.exp(x.mean()),
            exponent=exponent,
            aleatoric=variance,
            level_variance=variance / len(x),
            exponent_variance=variance / (dx @ dx),
        )

    def prepare(self, scene: ObjectScene, context: Context) -> float:
        scene = object_alone(scene, self.geometry, context.cache)
        sides = context.cache.arrays(_box, Shape.of(scene, self.geometry, context.cache))["sides"]
        if not sides.all():
            raise SceneFailure("the reconstruction is flat, so its box has no volume")
        return float(sides.prod())

    def predict(self, prepared: float) -> MassPrediction:
        assert self.kilograms is not None
        offset = float(np.log(prepared / self.cubic_metres))
        epistemic = self.level_variance + self.exponent_variance * offset**2
        return _lognormal(self.kilograms * float(np.exp(self.exponent * offset)), self.aleatoric, epistemic)


@shared_step()
def _box(shape: Shape) -> Arrays:
    """Along the world's axes, and without the outer thousandth of the points, which may be strays."""
    return {"sides": np.ptp(np.percentile(shape.points, [0.1, 99.9], axis=0), axis=0)}


def _masses(examples: Examples, fewest: int) -> np.ndarray:
    if len(examples) < fewest:
        raise InputError(f"it needs at least {fewest} objects to fit on, and has {len(examples)}")
    return np.array([truth.kilograms for _, truth in examples], np.float64)


def _lognormal(kilograms: float, aleatoric: float, epistemic: float) -> MassPrediction:
    stated = Uncertainty("lognormal", aleatoric, epistemic) if aleatoric + epistemic > 0 else None
    return MassPrediction(kilograms, kilograms, stated)
