"""The semantic task: a class for each vertex of a scene's mesh."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from ...datasets.errors import InputError, SceneFailure
from ...datasets.semantic import SemanticScene, SemanticTruth
from ...methods.contract import Cache, Context, Method
from ...methods.lifting.contract import SemanticPrediction
from ...methods.lifting.mask_lifting import MaskLifter
from ...methods.lifting.masks import FolderMasks
from ...methods.lifting.oracle import ANNOTATION, REFERENCE, SemanticOracle
from ...methods.lifting.transfer import LabelsGaussians, Radius
from ...methods.training import trained_splat
from ...methods.training.settings import TrainSettings
from ...metrics import segmentation
from ...metrics.catalogue import METRICS
from ...metrics.statistics import Combined, Mean, PooledRatio, Statistic, ratio
from ...reports.pictures import Pictures
from . import semantic_pictures
from .contract import CONFIGURED, Case, Score, Task
from .semantic_key import (
    AnswerKey,
    OfficialKey,
    PaperKey,
    check_splat,
    count_pixels,
    official_labels,
    seen_in_a_few_views,
)

SemanticCase = Case[SemanticScene, SemanticTruth]

_SUFFIXES = {CONFIGURED: "", ANNOTATION: "_annotation", REFERENCE: "_reference", "2d": "_2d"}
_STORED = ("vertex_count", "vertices", "classes", "scores", "pixel_counts")


class SemanticTask(Task[SemanticScene, SemanticTruth, AnswerKey, SemanticPrediction]):
    """A class for each vertex of a scene's mesh."""

    objective: ClassVar[str] = "miou"
    tolerance: ClassVar[float] = 0.01
    selection_rung: ClassVar[str | None] = ANNOTATION

    rule: Literal["paper", "official"] = "paper"
    """The lifter paper's mean over classes and then scenes, or ScanNet++'s pooled score with one label a vertex."""
    reference_radius: Radius = "auto"
    """The radius of the reference by which `paper` drops the classes that a scene's splat can't reach."""
    check_alignment: bool = True
    """Whether to refuse a splat that does not lie on its mesh."""

    def describe(self) -> str:
        if self.rule == "official":
            return (
                "Official ScanNet++ rule: one label a vertex, and IoU pooled over scenes, then averaged over classes."
            )
        return "Lifter paper's rule: IoU on visible, annotated vertices, averaged over classes, then over scenes."

    def headline(self) -> list[tuple[str, str]]:
        return [("semantic", metric) for metric in ("miou", "precision", "recall")]

    def check(self, case: SemanticCase, methods: Sequence[Method], cache: Cache) -> None:
        seen = seen_in_a_few_views(case, cache)
        if self.rule == "official":
            official_labels(case, cache)
        for method in methods:
            if isinstance(method, MaskLifter) and isinstance(method.masks, FolderMasks):
                first = method.masks.files(case.scene).files[0].labels
                if any(map(first.samefile, case.truth.mask_files())):
                    raise InputError(
                        f"{first.parent} holds the scene's true masks: say `masks: annotation`, or give a folder of "
                        "predicted masks another name"
                    )
        own = (method.own_splat(case.scene) for method in methods if isinstance(method, LabelsGaussians))
        for splat in filter(None, (case.scene.splat, *own)) if self.check_alignment else ():
            check_splat(case.scene, splat, seen, cache)

    def lacks_splat(self, scene: SemanticScene) -> bool:
        return scene.splat is None

    def with_splat(self, scene: SemanticScene, training: TrainSettings, cache: Cache) -> SemanticScene:
        return replace(scene, splat=scene.splat or trained_splat(cache, scene.capture, training, scene.downscale))

    def answer_key(self, case: SemanticCase, cache: Cache) -> AnswerKey:
        return (
            OfficialKey.of(case, cache) if self.rule == "official" else PaperKey.of(case, self.reference_radius, cache)
        )

    def untrained_key(self, case: SemanticCase, earlier: Self, scores: Sequence[Score], cache: Cache) -> AnswerKey:
        if self.rule == "official":
            return self.answer_key(case, cache)
        if (earlier.rule, earlier.reference_radius) != (self.rule, self.reference_radius):
            raise InputError(
                f"the paper's rule scores the classes that a scene's splat reaches, and that of {case.scene.id} is not "
                "with the dataset, as when it was trained for the run: use `bench run` on the results' protocol.yaml "
                "with these settings, which reuses the cache"
            )
        names = {score.item for score in scores}
        return replace(self.answer_key(case, cache), scored=np.array([one.name in names for one in case.scene.classes]))

    def oracle(self, key: AnswerKey) -> SemanticOracle:
        return key.oracle

    def complete(self, prediction: SemanticPrediction, key: AnswerKey, cache: Cache) -> SemanticPrediction:
        _check_claims(prediction, key)
        if prediction.masks is None:
            return prediction
        return replace(prediction, pixel_counts=count_pixels(prediction.masks, key, cache))

    def score(self, rungs: Mapping[str, SemanticPrediction], key: AnswerKey) -> list[Score]:
        counts = {rung: key.count(prediction) for rung, prediction in rungs.items()}
        if (pixels := rungs[CONFIGURED].pixel_counts) is not None:
            counts["2d"] = pixels
        rows = [row for rung in counts for row in _score_rung(counts[rung], _SUFFIXES[rung], key)]
        whole = {row.metric: row.value for row in rows if not row.item}
        for gap, (parts, step) in segmentation.GAPS.items():
            if all(part in whole for part in parts):
                rows.append(Score("semantic", "", gap, step(*(whole[part] for part in parts))))
        if isinstance(key, OfficialKey):  # A scene without any class counts too: false positives are pooled.
            rows.append(Score("semantic", "", "vertices", key.counted.sum()))
        elif REFERENCE in counts and key.scored.any():
            own, reference = (segmentation.scores(counts[rung][key.scored])["iou"] for rung in (CONFIGURED, REFERENCE))
            rows.append(Score("semantic", "", "miou_relative", ratio(own, reference).mean()))
        return rows

    def statistics(self, scores: pd.DataFrame, scenes: Sequence[str]) -> dict[str, Statistic]:
        if self.rule == "official":
            return _pooled(scores.loc[scores["class"] != ""], scenes)
        whole = (
            scores.loc[scores["class"] == ""].pivot(index="scene", columns="metric", values="value").loc[list(scenes)]
        )
        return {metric: Mean(whole[metric].to_numpy()) for metric in whole if metric in METRICS}

    def pictures(
        self, method: Method, prepared: Any, prediction: SemanticPrediction, key: AnswerKey, context: Context
    ) -> Pictures:
        return semantic_pictures.draw(prediction, key, self.rule, context.cache)

    def save(self, prediction: SemanticPrediction, folder: Path, rung: str) -> None:
        compact = replace(prediction, vertices=prediction.vertices.astype(np.int32))
        arrays = {name: value for name in _STORED if (value := getattr(compact, name)) is not None}
        np.savez_compressed(folder / f"{rung}.npz", **arrays)

    def load(self, folder: Path, rung: str) -> SemanticPrediction:
        with np.load(folder / f"{rung}.npz", allow_pickle=False) as stored:
            return SemanticPrediction(**{**stored, "vertex_count": int(stored["vertex_count"])})


def _check_claims(prediction: SemanticPrediction, key: AnswerKey) -> None:
    """A method's slip must not pass as a low score, nor a repeated claim as two hits."""
    if not isinstance(prediction, SemanticPrediction):
        raise SceneFailure(f"`predict` returned a {type(prediction).__name__}, not a SemanticPrediction")
    shape = len(key.oracle.labels), len(key.scene.classes)
    if prediction.vertex_count != shape[0]:
        raise SceneFailure(f"the prediction is for {prediction.vertex_count:,} vertices, and the mesh has {shape[0]:,}")
    try:
        claims = np.sort(np.ravel_multi_index((prediction.vertices, prediction.classes), shape))
    except (TypeError, ValueError):
        raise SceneFailure(f"the prediction must hold whole positions among the {shape[1]} classes") from None
    if (claims[1:] == claims[:-1]).any() or not np.isfinite(prediction.scores).all():
        raise SceneFailure("the prediction makes a claim twice, or has a score that is not finite")


def _score_rung(counts: np.ndarray, suffix: str, key: AnswerKey) -> Iterator[Score]:
    listed = key.listed(counts)
    scores = {
        name + suffix: values for name, values in segmentation.scores(counts).items() if name == "iou" or not suffix
    }
    columns = scores | {name + suffix: values for name, values in zip(segmentation.COUNTS, counts.T, strict=True)}
    for position in np.flatnonzero(listed):
        for metric, values in columns.items():
            yield Score("semantic", key.scene.classes[position].name, metric, values[position])
    if listed.any():
        for metric, values in scores.items():
            yield Score("semantic", "", metric.replace("iou", "miou"), values[listed].mean())


def _pooled(per_class: pd.DataFrame, scenes: Sequence[str]) -> dict[str, Statistic]:
    table = per_class.pivot(index="scene", columns=["metric", "class"], values="value").reindex(scenes).fillna(0)
    found: dict[str, Statistic] = {}
    for suffix in _SUFFIXES.values():
        if f"tp{suffix}" in table:
            counts = np.stack([table[name + suffix].sort_index(axis=1) for name in segmentation.COUNTS], axis=-1)
            pool = partial(PooledRatio, presence=counts.sum(-1))  # Classes with an empty union are skipped.
            for name, fraction in segmentation.fractions(counts).items():
                found[name.replace("iou", "miou") + suffix] = pool(*fraction)
    for gap, (parts, step) in segmentation.GAPS.items():
        if all(part in found for part in parts):
            found[gap] = Combined(step, [found[part] for part in parts])
    return found
