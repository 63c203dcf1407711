"""NeRF2Physics (arXiv 2404.04242): candidate materials from a caption, placed by their likeness to patches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from scipy.special import softmax

from ...datasets.errors import SceneFailure
from ...datasets.objects import ObjectScene
from ..contract import Arrays, Context, PredictionT, PreparedT
from ..observers.contract import THICKNESS, Answer, AnyEncoder, AnyObserver, Candidate, Encoder, Observer, Usage
from .mapping import MassMethod, MaterialMethod, PointMethod
from .materials import Findings, MaterialMap, Quantity, one_hot
from .patches import encode_points, shipped_features
from .shape import DEPTH_TOLERANCE, SOURCE_VOXEL, Shape, photos_of
from .shipped_answers import parse_candidates, read_answers
from .views import informative_frame, spaced_frames
from .voxels import require_open3d

_PATCH_SIZE = 56
Candidates = tuple[Candidate, ...]


@dataclass(frozen=True, eq=False)
class Proposal:
    """The candidates for one property."""

    materials: tuple[str, ...]
    quantities: dict[str, Quantity]
    similarity: np.ndarray
    """(points, materials) cosines."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Proposed(Findings):
    proposals: dict[str, Proposal]


class NeRF2Physics(MaterialMethod[PreparedT, PredictionT]):
    tunable: ClassVar[tuple[str, ...]] = ("temperature",)
    replaced_by_oracle: ClassVar[tuple[str, ...]] = ("observer", "encoder", "shipped_answers")
    citation: ClassVar[str | None] = "nerf2physics2024"

    observer: AnyObserver = Field("openai", validate_default=True)  # pyright: ignore[reportAssignmentType]
    """Who writes the caption and proposes materials, where the scene ships no answers."""
    encoder: AnyEncoder = Field("clip", validate_default=True)  # pyright: ignore[reportAssignmentType]
    """What compares patches with the materials' names."""
    shipped_answers: bool = True
    """Whether a scene's `info.json` stands in for the observer. By default, unless `observer` is given."""
    mended: bool = False
    """Mend the released code's depth tolerance, pairing of thicknesses and units. It then encodes patches anew."""
    weights: Literal["kernel", "top", "uniform"] = "kernel"
    """A softmax of the similarities; the most similar material alone; or equal weights, which need no encoder."""
    temperature: PositiveFloat = 0.1
    feature_voxel: PositiveFloat = SOURCE_VOXEL
    """The normalised spacing of the points whose patches are encoded."""
    patch_size: PositiveInt = _PATCH_SIZE
    """In pixels. The default is for pictures of 1024 x 1024."""
    views: PositiveInt | None = None
    """How many evenly spaced views give patches. By default, all."""

    @model_validator(mode="before")
    @classmethod
    def _a_named_observer_is_asked(cls, given: Any) -> Any:
        return {"shipped_answers": False} | given if isinstance(given, dict) and "observer" in given else given

    def models(self) -> tuple[Observer | Encoder, ...]:
        return (self.observer,) if self.weights == "uniform" else (self.observer, self.encoder)

    def model_files(self, scene: ObjectScene) -> Any:
        shipped = self._shipped(scene, None)
        to_ask = [name for name in self.properties(scene) if name not in shipped]
        observer = self.observer.files(scene, "candidates", to_ask) if to_ask else None
        if self.weights == "uniform":
            return observer
        if self._has_features(scene, self.encoder):
            require_open3d()
        return observer, self.encoder.files(scene)

    def ask(self, scene: ObjectScene, context: Context) -> dict[str, Answer[Any]]:
        """The `caption`, and the candidates for each property."""
        observer, shipped = self.observer.at(context), self._shipped(scene, context.rung)
        answers: dict[str, Answer[Any]] = dict(shipped)
        for name in self.properties(scene):
            if name in shipped:
                continue
            if "caption" not in answers:
                answers["caption"] = observer.caption(scene, informative_frame(photos_of(scene).frames), context)
            caption = answers["caption"].value
            if name == THICKNESS:
                materials = [one.material for one in answers["density"].value]
                answers[name] = observer.thicknesses(scene, caption, materials, context)
            else:
                answers[name] = observer.candidates(scene, caption, name, 5 if name == "density" else 3, context)
        return answers

    def find(self, scene: ObjectScene, shape: Shape, context: Context) -> Proposed:
        answers, encoder = self.ask(scene, context), self.encoder.at(context)
        uniform = self.weights == "uniform"
        encoded = {"points": shape.surface[:1]} if uniform else self._features(scene, shape, encoder, context)
        proposals, properties = {}, self.properties(scene)
        for name in (name for name in properties if name != THICKNESS):
            lists: dict[str, Candidates] = {name: answers[name].value}
            if name == "density" and THICKNESS in properties:
                lists[THICKNESS] = paired(lists[name], answers[THICKNESS].value, by_name=self.mended)
            materials = tuple(one.material for one in lists.get(THICKNESS, lists[name]))
            if uniform:
                similarity = np.zeros((1, len(materials)))
            else:
                similarity = encoded["features"] @ encoder.encode_names(materials, context).T
            quantities = {key: Quantity.of([one.value for one in listed]) for key, listed in lists.items()}
            proposals[name] = Proposal(materials, quantities, similarity.astype(np.float64))
        usage = sum((answer.usage for answer in answers.values()), Usage())
        details = {"replies": [row for answer in answers.values() for row in answer.replies]}
        return Proposed(points=encoded["points"], usage=usage, details=details, proposals=proposals)

    def weigh(self, findings: Proposed, name: str) -> MaterialMap:
        proposal = findings.proposals[name]
        if self.weights == "top":
            weights = one_hot(proposal.similarity.argmax(1), len(proposal.materials))
        else:
            weights = softmax(proposal.similarity / self.temperature, axis=1)
        return MaterialMap(proposal.materials, weights, proposal.quantities)

    def _shipped(self, scene: ObjectScene, rung: str | None) -> dict[str, Answer[Any]]:
        if rung or not self.shipped_answers or scene.answers is None:
            return {}
        texts, answers = read_answers(scene.answers), {}
        if "density" not in texts:  # Thicknesses are of the shipped candidates, and fit no others.
            texts.pop(THICKNESS, None)
        for name in (name for name in ("caption", *self.properties(scene)) if name in texts):
            try:
                value = texts[name] if name == "caption" else parse_candidates(texts[name], name, self.mended)
            except ValueError as error:
                raise SceneFailure(f"{scene.answers}: its {name} can't be read: {error}") from error
            answers[name] = Answer(value, replies=({"question": name, "about": "as shipped", "reply": texts[name]},))
        return answers

    def _has_features(self, scene: ObjectScene, encoder: Encoder) -> bool:
        """Whether the shipped features are what these settings would compute."""
        if scene.features is None or scene.cloud is None or not encoder.made_shipped_features():
            return False
        settings = self.geometry, self.mended, self.views, self.patch_size, self.feature_voxel
        return settings == ("cloud", False, None, _PATCH_SIZE, scene.features.voxel_size)

    def _features(self, scene: ObjectScene, shape: Shape, encoder: Encoder, context: Context) -> Arrays:
        if scene.cloud and scene.features and self._has_features(scene, encoder):
            return context.cache.arrays(shipped_features, scene.cloud, scene.features)
        frames = spaced_frames(shape.capture, self.views)
        # The released code multiplies by the scale where it should divide. Outside metres, that has no meaning.
        tolerance = DEPTH_TOLERANCE * (shape.unit if self.mended or not scene.metric else 1 / shape.unit)
        points = shape.sample(self.feature_voxel)
        return encode_points(scene, shape, points, frames, encoder, self.patch_size, tolerance, context)


def paired(densities: Sequence[Candidate], thicknesses: Sequence[Candidate], by_name: bool) -> Candidates:
    """A thickness for each density. The released code pairs them by position, whatever their names."""
    wanted, given = [one.material for one in densities], [one.material for one in thicknesses]
    fit = set(wanted) <= set(given) if by_name else len(wanted) == len(given)
    if not fit:
        raise SceneFailure(f"the densities are of {', '.join(wanted)}, but the thicknesses of {', '.join(given)}")
    if not by_name or wanted == given:
        return tuple(thicknesses)
    return tuple(thicknesses[given.index(material)] for material in wanted)


class NeRF2PhysicsMass(NeRF2Physics, MassMethod):
    """NeRF2Physics: kernel regression over a language model's candidate materials, integrated to a mass."""

    tunable: ClassVar[tuple[str, ...]] = (*NeRF2Physics.tunable, "factor")


class NeRF2PhysicsPoints(NeRF2Physics, PointMethod):
    """NeRF2Physics: kernel regression over a language model's candidate materials."""
