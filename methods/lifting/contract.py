"""What a semantic method predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .stored_masks import Masks


class Members(NamedTuple):
    """The Gaussians or vertices of one class, each with a score by which classes can compete for it."""

    indices: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True, eq=False)
class SemanticPrediction:
    """Claims that a vertex is of a class. A vertex may have several, or none."""

    vertex_count: int
    vertices: np.ndarray
    classes: np.ndarray
    """Positions in the scene's `classes`."""
    scores: np.ndarray
    masks: Masks | None = None
    """The 2D masks that it was lifted from, to be scored too."""
    pixel_counts: np.ndarray | None = None
    """The TP, FP and FN of those masks for each class, which the harness fills in."""

    @classmethod
    def from_labels(cls, labels: np.ndarray) -> "SemanticPrediction":
        """From one position in the scene's `classes` for each vertex; a negative one stands for none."""
        vertices = np.flatnonzero(labels >= 0)
        return cls(len(labels), vertices, labels[vertices], np.ones(len(vertices)))

    @classmethod
    def from_members(
        cls, vertex_count: int, members: Sequence[Members], masks: Masks | None = None
    ) -> "SemanticPrediction":
        """From the vertices of each of the scene's classes, in order."""
        classes = np.repeat(np.arange(len(members)), [len(one.indices) for one in members])
        vertices, scores = (np.concatenate(arrays) for arrays in zip(*members, strict=True))
        return cls(vertex_count, vertices, classes, scores, masks)

    def labels(self) -> np.ndarray:
        """One class a vertex, or -1: the claim with the highest score, and on a tie the earlier class."""
        best = np.full(self.vertex_count, -np.inf)
        np.maximum.at(best, self.vertices, self.scores)
        winning = self.scores == best[self.vertices]
        labels = np.full(self.vertex_count, np.iinfo(np.int32).max, np.int32)
        np.minimum.at(labels, self.vertices[winning], self.classes[winning].astype(np.int32))
        return np.where(np.isneginf(best), -1, labels)


def members_of(labels: np.ndarray, class_count: int) -> list[Members]:
    """Split one class an item into the members of each class."""
    indices = (np.flatnonzero(labels == position) for position in range(class_count))
    return [Members(one, np.ones(len(one))) for one in indices]
