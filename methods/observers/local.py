"""An observer that needs no key: SigLIP or CLIP picks materials from a table, and the table gives their values."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from ...datasets.capture import Frame
from ...datasets.contract import Scene
from ...datasets.errors import InputError, SceneFailure, unknown_name
from ...datasets.options import InputPath
from ..contract import Arrays, Context, shared_step
from ..perception.hub import ModelSource
from ..perception.sam import Precision
from ..perception.towers import load_towers, towers_identity, unit
from .contract import THICKNESS, Answer, Candidate, Observation, Observer, PartView, Question, Range, Usage
from .encoders import Weights, text_features
from .materials import SHIPPED_TABLE, read_materials
from .pictures import cut_out, part_numbers, photo_only

_TEMPLATES = ("a photo of an object made of {}.", "a close-up photo of {}.", "this is made of {}.")
_CAPTION = "In order of likeness: "
_NO_MASS = "the local observer names materials, and can't judge a mass from pictures: use the openai observer"


class LocalObserver(Observer):
    """SigLIP or CLIP over a table of materials. It needs no key."""

    weights: ModelSource = "google/siglip-base-patch16-224"
    """A hub name or folder in transformers' layout, or a folder in OpenCLIP's."""
    materials: InputPath | None = None
    """A CSV of materials and their ranges; by default, the one that ships with splatbench."""
    precision: Precision = "float32"
    """Of the image tower. bfloat16 is faster where the processor has it."""

    def files(self, scene: Scene, question: Question, properties: Sequence[str] = ()) -> Any:
        if question == "mass":
            raise InputError(_NO_MASS)
        read_materials(self._table, properties)
        return towers_identity(self.weights), self._table

    def observe(
        self, scene: Scene, views: Sequence[PartView], properties: Sequence[str], context: Context
    ) -> Answer[tuple[Observation, ...]]:
        table = read_materials(self._table, properties)
        names, observations, replies = list(table), [], []
        for index, view in enumerate(context.cache.track(views, f"Naming the parts of {scene.id}")):
            if parts := part_numbers(view.parts):
                for part, chances in zip(parts, self._chances(view.frame, view.parts, names, context), strict=True):
                    material = names[chances.argmax()]
                    observations.append(Observation(index, part, material, float(chances.max()), table[material]))
                    replies.append(_row("part", f"{view.frame.name}, part {part}", names, chances))
        return Answer(tuple(observations), Usage(len(observations)), tuple(replies))

    def caption(self, scene: Scene, frame: Frame, context: Context) -> Answer[str]:
        """These models write no text, so the caption ranks the table's materials by their likeness to the view."""
        names = list(read_materials(self._table, ()))
        chances = self._chances(frame, None, names, context)[0]
        caption = _CAPTION + "; ".join(names[index] for index in np.argsort(-chances, kind="stable"))
        return Answer(caption, Usage(1), (_row("caption", frame.name, names, chances),))

    def candidates(
        self, scene: Scene, caption: str, property: str, count: int, context: Context
    ) -> Answer[tuple[Candidate, ...]]:
        """The materials that the caption names, in its order, and then those whose text is most like it."""
        table = read_materials(self._table, [property])
        if caption.startswith(_CAPTION):
            ranked = [name for name in caption.removeprefix(_CAPTION).split("; ") if name in table]
        else:
            said = context.cache.arrays(text_features, Weights.of(self.weights), (caption,))["features"][0]
            likeness = dict(zip(table, self._texts(list(table), context)[0] @ said, strict=True))
            ranked = sorted(table, key=lambda name: (_place(name, caption), -likeness[name]))
        return Answer(tuple(Candidate(name, table[name][property]) for name in ranked[:count]))

    def thicknesses(
        self, scene: Scene, caption: str, materials: Sequence[str], context: Context
    ) -> Answer[tuple[Candidate, ...]]:
        table = read_materials(self._table, [THICKNESS])
        if absent := [name for name in materials if name not in table]:
            raise SceneFailure(f"{self._table}: {unknown_name('material', absent[0], table)}")
        return Answer(tuple(Candidate(name, table[name][THICKNESS]) for name in materials))

    def mass(self, scene: Scene, frames: Sequence[Frame], context: Context) -> Answer[Range]:
        raise InputError(_NO_MASS)

    @property
    def _table(self) -> Path:
        return self.materials or SHIPPED_TABLE

    def _chances(self, frame: Frame, parts: np.ndarray | None, names: list[str], context: Context) -> np.ndarray:
        """(parts, materials), by the model's own temperature."""
        seen = context.cache.arrays(_part_features, Weights.of(self.weights), self.precision, photo_only(frame), parts)
        texts, logit_scale = self._texts(names, context)
        return softmax(logit_scale * unit(seen["features"]) @ texts.T, axis=1)

    def _texts(self, names: list[str], context: Context) -> tuple[np.ndarray, float]:
        sentences = tuple(template.format(name) for name in names for template in _TEMPLATES)
        texts = context.cache.arrays(text_features, Weights.of(self.weights), sentences)
        return unit(texts["features"].reshape(len(names), len(_TEMPLATES), -1).mean(1)), float(texts["logit_scale"])


@shared_step(version=1)
def _part_features(weights: Weights, precision: Precision, frame: Frame, parts: np.ndarray | None) -> Arrays:
    """Of each part cut out or, without parts, of the whole object."""
    image = frame.image()
    if parts is None:
        silhouette = frame.silhouette()
        masks = [silhouette if silhouette is not None and silhouette.any() else np.ones(image.shape[:2], bool)]
    else:
        masks = (parts == part for part in part_numbers(parts))
    return {"features": load_towers(weights.source).pictures((cut_out(image, mask) for mask in masks), precision)}


def _place(name: str, caption: str) -> int:
    found = re.search(rf"\b{re.escape(name)}", caption.lower())
    return found.start() if found else len(caption)


def _row(question: str, about: str, names: list[str], chances: np.ndarray) -> dict[str, Any]:
    likeliest = ", ".join(f"{names[index]} {chances[index]:.2f}" for index in np.argsort(-chances)[:3])
    return {"question": question, "about": about, "reply": likeliest}
