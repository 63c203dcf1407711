"""Views with labels, checked and made ready to vote."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ...datasets.camera import Camera
from ...datasets.errors import InputError
from .compiled import kernel

MAX_LABEL = 65535

View = tuple[Camera, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Ballot:
    """One view, ready to vote. Its arrays are copies, as a stream of views may reuse its own."""

    camera: Camera
    columns: np.ndarray
    """(H, W) int32: the place in `voting` of each pixel's class, or `len(voting)` if it has none."""
    confidence: np.ndarray
    voting: np.ndarray
    """The indices of the classes on which the view votes."""


def ballots_of(views: Iterable[View], classes: np.ndarray, all_vote: bool, holders: np.ndarray) -> Iterator[Ballot]:
    """The views that vote on some class. Counts in `holders` the views that hold each."""
    for number, view in enumerate(views):
        camera, labels, confidence = _checked_view(number, *view)
        columns, voting, held = vote_columns(labels, classes, all_vote)
        holders += held
        if len(voting):
            yield Ballot(camera, columns, confidence, voting)


def vote_columns(labels: np.ndarray, classes: np.ndarray, all_vote: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A ballot's `columns` and `voting`, and whether the integer image `labels` holds each class."""
    if not np.can_cast(labels.dtype, np.uint16):
        labels = np.minimum(labels.astype(np.uint64), MAX_LABEL + 1)  # Negative labels wrap to large ones.
    columns, seen = labels.astype(np.uint32, order="C"), np.zeros(MAX_LABEL + 2, bool)
    _mark(columns.ravel(), seen)
    voting = np.flatnonzero(seen[classes] | all_vote)
    table = np.full(len(seen), len(voting), np.uint32)
    table[classes[voting]] = np.arange(len(voting))
    _look_up(columns.ravel(), table)
    return columns.view(np.int32), voting, seen[classes]


def _checked_view(number: int, camera: Camera, labels: np.ndarray, confidence: np.ndarray) -> View:
    labels, confidence = np.asarray(labels), np.array(confidence, np.float32, order="C")
    for name, image in (("labels", labels), ("confidence", confidence)):
        if image.shape != (camera.height, camera.width):
            raise InputError(
                f"view {number}: the shape of its {name} is {image.shape}, "
                f"but its camera's height and width are {(camera.height, camera.width)}"
            )
    if labels.dtype.kind not in "biu":
        raise InputError(f"view {number}: labels must be integers, not {labels.dtype}")
    if not (confidence.min() >= 0 and confidence.max() < np.inf):
        raise InputError(f"view {number}: confidence must be finite and not negative")
    return camera, labels, confidence


@kernel
def _mark(labels: np.ndarray, seen: np.ndarray) -> None:
    for pixel in range(len(labels)):
        seen[labels[pixel]] = True


@kernel
def _look_up(labels: np.ndarray, table: np.ndarray) -> None:
    for pixel in range(len(labels)):
        labels[pixel] = table[labels[pixel]]
