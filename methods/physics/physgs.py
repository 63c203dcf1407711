"""A reimplementation of PhysGS (arXiv 2511.18570), and GaussianProperty's majority vote on the same observations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from ...datasets.errors import SceneFailure
from ...datasets.objects import ObjectScene
from ..contract import Context, PredictionT, PreparedT
from ..observers.contract import Answer, AnyObserver, AnySegmenter, Observation, Observer, PartView, Segmenter
from ..training import TrainSettings
from .beliefs import Beliefs, Posterior
from .mapping import MassMethod, MaterialMethod, PointMethod
from .materials import Findings, MaterialMap, Quantity, one_hot
from .part_lifting import Shares, SplatLifter, projected_shares, votes
from .refit import refit_materials
from .shape import DEPTH_TOLERANCE, Shape, photos_of
from .views import spaced_frames

Lift = Callable[[PartView, Sequence[int]], Shares]
Asked = tuple[list[PartView], Answer[tuple[Observation, ...]]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Fused(Findings):
    posterior: Posterior
    top: np.ndarray
    """(points,) the material that each point is taken to be."""


class _PartMethod(MaterialMethod[PreparedT, PredictionT]):
    """Cuts views into parts, and asks an observer about each."""

    replaced_by_oracle: ClassVar[tuple[str, ...]] = ("observer", "segmenter")

    observer: AnyObserver = Field("openai", validate_default=True)  # pyright: ignore[reportAssignmentType]
    """Who names each part's material and values: a name under 'Observers' in `bench list`, with its settings."""
    segmenter: AnySegmenter = Field("sam", validate_default=True)  # pyright: ignore[reportAssignmentType]
    """What cuts a view into parts."""
    views: PositiveInt = 10
    """How many views are observed, evenly spaced in the scene's order."""

    def models(self) -> tuple[Observer, Segmenter]:
        return self.observer, self.segmenter

    def model_files(self, scene: ObjectScene) -> Any:
        return self.observer.files(scene, "parts", self.properties(scene)), self.segmenter.files(scene)

    def ask(self, scene: ObjectScene, context: Context) -> Asked:
        chosen, segmenter = spaced_frames(photos_of(scene), self.views), self.segmenter.at(context)
        tracked = context.cache.track(chosen, f"Parts of {scene.id}")
        views = [PartView(frame, segmenter.segment(scene, frame, context)) for frame in tracked]
        if not any(view.parts.any() for view in views):
            raise SceneFailure(f"none of its {len(views)} views shows any part")
        return views, self.observer.at(context).observe(scene, views, self.properties(scene), context)

    def _fuse(self, scene: ObjectScene, asked: Asked, points: np.ndarray, lift: Lift, vote: bool) -> Fused:
        (views, answer), beliefs = asked, Beliefs(len(points), self.properties(scene))
        for index, view in enumerate(views):
            if observations := [one for one in answer.value if one.view == index]:
                rows, shares = lift(view, [one.part for one in observations])
                if vote:
                    observations, shares = [replace(one, confidence=1) for one in observations], votes(shares)
                beliefs.update(observations, rows, shares)
        posterior = beliefs.posterior()
        details = {"replies": list(answer.replies), "parts": len(answer.value), "parts_omitted": answer.omitted}
        seen = points[posterior.seen]
        return Fused(points=seen, usage=answer.usage, details=details, posterior=posterior, top=posterior.top())


def _majority(fused: Fused) -> MaterialMap:
    materials = fused.posterior.materials
    means = {name: Quantity.of(moments.mean) for name, moments in fused.posterior.moments.items()}
    return MaterialMap(materials, one_hot(fused.top, len(materials)), means)


class PhysGS(_PartMethod[PreparedT, PredictionT]):
    tunable: ClassVar[tuple[str, ...]] = ("strength", "value")
    citation: ClassVar[str | None] = "physgs2025"

    bayes: bool = True
    """False is the paper's ablation: a majority vote and plain means, with no confidences and no uncertainty."""
    strength: PositiveFloat = 1
    """The paper's lambda: what a fully confident observation adds to a Dirichlet count."""
    value: Literal["top", "mixture"] = "top"
    """A point has the mean of its likeliest material, or of the mixture. Without `bayes` it is always the first."""
    refit: TrainSettings | None = None
    """Training settings, such as `physgs`, for the paper's refit on recoloured views. By default, direct lifting."""

    def model_files(self, scene: ObjectScene) -> Any:
        if self.refit:
            self.refit.check()
        return super().model_files(scene)

    def find(self, scene: ObjectScene, shape: Shape, context: Context) -> Fused:
        lifter, asked = SplatLifter(shape.gaussians), self.ask(scene, context)

        def lift(view: PartView, numbers: Sequence[int]) -> Shares:
            return lifter.shares(view.frame.camera, view.parts, numbers)

        fused = self._fuse(scene, asked, shape.gaussians.means, lift, vote=not self.bayes)
        if self.refit is None:
            return fused
        count = len(fused.posterior.materials)
        return replace(fused, top=refit_materials(shape, asked[0], fused.points, fused.top, count, self.refit))

    def weigh(self, findings: Fused, name: str) -> MaterialMap:
        if not self.bayes:
            return _majority(findings)
        posterior = findings.posterior
        probabilities = posterior.probabilities(self.strength)
        weights = probabilities if self.value == "mixture" else one_hot(findings.top, len(posterior.materials))
        quantities = {name: moments.quantity() for name, moments in posterior.moments.items()}
        return MaterialMap(posterior.materials, weights, quantities, probabilities)


class PhysGSMass(PhysGS, MassMethod):
    """PhysGS, reimplemented: Bayesian fusion of a model's answers about each part, integrated to a mass."""

    tunable: ClassVar[tuple[str, ...]] = (*PhysGS.tunable, "factor")


class PhysGSPoints(PhysGS, PointMethod):
    """PhysGS, reimplemented: Bayesian fusion of a model's answers about each part."""


class GaussianProperty(_PartMethod[PreparedT, PredictionT]):
    citation: ClassVar[str | None] = "gaussianproperty2024"

    def find(self, scene: ObjectScene, shape: Shape, context: Context) -> Fused:
        points = shape.gaussians.means

        def lift(view: PartView, numbers: Sequence[int]) -> Shares:
            return projected_shares(points, shape.view(view.frame), DEPTH_TOLERANCE * shape.unit, view.parts, numbers)

        return self._fuse(scene, self.ask(scene, context), points, lift, vote=True)

    def weigh(self, findings: Fused, name: str) -> MaterialMap:
        return _majority(findings)


class GaussianPropertyMass(GaussianProperty, MassMethod):
    """GaussianProperty's majority vote over the views that see a point, integrated to a mass."""

    tunable: ClassVar[tuple[str, ...]] = ("factor",)


class GaussianPropertyPoints(GaussianProperty, PointMethod):
    """GaussianProperty's majority vote over the views that see a point."""
