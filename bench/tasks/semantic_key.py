"""Which vertices and classes of a semantic scene are scored, under each rule. No method has a say in it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from ...datasets.camera import Camera
from ...datasets.geometry.alignment import check_alignment
from ...datasets.semantic import UNANNOTATED, SemanticScene, SemanticTruth
from ...datasets.splat_file import SplatFile
from ...datasets.threads import thread_map
from ...methods.contract import Arrays, Cache, shared_step
from ...methods.lifting.contract import SemanticPrediction
from ...methods.lifting.geometry import Geometry
from ...methods.lifting.oracle import SemanticOracle
from ...methods.lifting.stored_masks import Masks
from ...methods.lifting.transfer import Radius, resolve_transfer_radius
from ...metrics import segmentation
from .contract import Case

_ALIGNMENT_VIEWS = 24


@dataclass(frozen=True, eq=False)
class AnswerKey(ABC):
    scene: SemanticScene
    oracle: SemanticOracle
    scored: np.ndarray
    """(classes,) bool."""

    @abstractmethod
    def count(self, prediction: SemanticPrediction) -> np.ndarray:
        """(classes, 3) TP, FP and FN."""

    @abstractmethod
    def judge(self, prediction: SemanticPrediction) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(V,) each: the true class, whether the vertex is a hit, and whether a claim on it is false."""

    def listed(self, counts: np.ndarray) -> np.ndarray:
        """(classes,) bool: those that make up this scene's mean."""
        return self.scored


@dataclass(frozen=True, eq=False)
class PaperKey(AnswerKey):
    labels: np.ndarray
    """(V,), with UNANNOTATED for every vertex that is not scored."""
    sizes: np.ndarray

    @classmethod
    def of(cls, case: Case[SemanticScene, SemanticTruth], radius: Radius, cache: Cache) -> "PaperKey":
        scene, oracle = case.scene, SemanticOracle.of(case.scene, case.truth, cache)
        labels = np.where(oracle.visible, oracle.labels, UNANNOTATED)
        sizes = np.bincount(labels[labels >= 0], minlength=len(scene.classes))
        scored = oracle.present & (sizes > 0)
        if scene.splat:
            # The paper drops a class whose reference IoU is 0. One fixed reference decides that for all methods.
            geometry = Geometry(scene, scene.splat, cache)
            reach = resolve_transfer_radius(radius, geometry)
            for position, found in enumerate(geometry.copy_nearest(geometry.reference(oracle.labels, reach), reach)):
                scored[position] &= (labels[found.indices] == position).any()
        return cls(scene, oracle, scored, labels, sizes)

    def count(self, prediction: SemanticPrediction) -> np.ndarray:
        truth = self.labels[prediction.vertices]
        counted = truth != UNANNOTATED
        return segmentation.one_against_rest(prediction.classes[counted], truth[counted], self.sizes)

    def judge(self, prediction: SemanticPrediction) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        truth = self.labels[prediction.vertices]
        counted, right = (truth != UNANNOTATED) & self.scored[prediction.classes], truth == prediction.classes
        hit, false = np.zeros((2, len(self.labels)), bool)
        hit[prediction.vertices[counted & right]] = false[prediction.vertices[counted & ~right]] = True
        return self.labels, hit, false


@dataclass(frozen=True, eq=False)
class OfficialKey(AnswerKey):
    accepted: np.ndarray

    @classmethod
    def of(cls, case: Case[SemanticScene, SemanticTruth], cache: Cache) -> "OfficialKey":
        accepted = official_labels(case, cache)
        oracle = SemanticOracle.of(case.scene, case.truth, cache)
        return cls(case.scene, oracle, np.ones(len(case.scene.classes), bool), accepted)

    @property
    def counted(self) -> np.ndarray:
        return self.accepted[:, 0] != UNANNOTATED

    def count(self, prediction: SemanticPrediction) -> np.ndarray:
        counted = self.counted
        return segmentation.single_label(prediction.labels()[counted], self.accepted[counted], len(self.scored))

    def judge(self, prediction: SemanticPrediction) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        labels = prediction.labels()
        claimed, right = self.counted & (labels >= 0), (self.accepted == labels[:, None]).any(1)
        return self.accepted[:, 0], claimed & right, claimed & ~right

    def listed(self, counts: np.ndarray) -> np.ndarray:
        return counts.sum(1) > 0


def count_pixels(masks: Masks, key: AnswerKey, cache: Cache) -> np.ndarray:
    """(classes, 3) TP, FP and FN of 2D masks against the annotation masks, summed over the views."""
    return cache.arrays(_pixel_counts, masks, key.oracle.masks, key.scene.capture.cameras)["counts"]


def official_labels(case: Case[SemanticScene, SemanticTruth], cache: Cache) -> np.ndarray:
    return cache.arrays(_official_labels, replace(case.scene, splat=None), case.truth)["labels"]


def seen_in_a_few_views(case: Case[SemanticScene, SemanticTruth], cache: Cache) -> Arrays:
    """Which vertices are `visible`, and which `on_objects`. It tries the truth's files and cameras at little cost."""
    return cache.arrays(_few_views, replace(case.scene, splat=None), case.truth)


def check_splat(scene: SemanticScene, splat: SplatFile, seen: Arrays, cache: Cache) -> None:
    cache.arrays(_alignment, scene, splat, seen)


@shared_step()
def _official_labels(scene: SemanticScene, truth: SemanticTruth) -> Arrays:
    return {"labels": truth.official_labels(scene)}


@shared_step()
def _pixel_counts(masks: Masks, truth: Masks, cameras: list[Camera]) -> Arrays:
    def count(index: int) -> np.ndarray:
        found, true = (source.positions(index, cameras[index]).ravel() for source in (masks, truth))
        return segmentation.single_label(found, true[:, None], len(masks.classes))

    return {"counts": np.sum(list(thread_map(count, range(len(cameras)))), axis=0)}


@shared_step()
def _few_views(scene: SemanticScene, truth: SemanticTruth) -> Arrays:
    labels = truth.vertex_labels(scene)
    visible = np.zeros(len(labels), bool)
    for view in truth.annotate(scene, -(-len(scene.capture.frames) // _ALIGNMENT_VIEWS)):
        visible[view.visible] = True
    return {"visible": visible, "on_objects": labels >= 0}


@shared_step()
def _alignment(scene: SemanticScene, splat: SplatFile, seen: Arrays) -> Arrays:
    check_alignment(
        splat.read(), scene.vertices(), seen["visible"], seen["on_objects"], scene.capture.cameras, splat.path
    )
    return {}
