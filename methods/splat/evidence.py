"""Label evidence: how much of each Gaussian's weight falls on a class's pixels, and how much elsewhere."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ...datasets.camera import Camera
from ...datasets.errors import InputError
from ...datasets.gaussians import Gaussians
from ...datasets.threads import thread_map
from .devices import Device, device_for
from .projection import Projection, project
from .rules import Rules, resolve
from .tiling import band_rows
from .votes import add_votes, band_votes, mark_labels, relabel

MAX_LABEL = 65535

View = tuple[Camera, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Evidence:
    target: np.ndarray
    """(Gaussians, classes) float32, E+: confidence x weight, summed over the class's pixels."""
    other: np.ndarray
    """(Gaussians, classes) float32, E-: the same over all other pixels of the views that vote on the class."""
    views: np.ndarray
    """(classes,) how many views hold each class."""


@dataclass(frozen=True, eq=False)
class Ballot:
    """One view, ready to vote."""

    camera: Camera
    columns: np.ndarray
    """(H, W) int32: the place in `voting` of each pixel's class, or `len(voting)` if it has none."""
    confidence: np.ndarray
    voting: np.ndarray
    """The indices of the classes on which the view votes."""


def accumulate_evidence(
    gaussians: Gaussians,
    views: Iterable[View],
    classes: Iterable[int],
    rules: Rules | str = "paper",
    *,
    all_views_vote: bool = False,
    device: Device = "auto",
) -> Evidence:
    """Sum the evidence for the label ids in `classes` over a stream of (camera, labels, confidence).

    A view votes on a class only if it holds a pixel of it, unless `all_views_vote` is set.
    """
    rules, class_ids = resolve(rules), _checked_classes(classes)
    shape = len(gaussians), len(class_ids)
    evidence = Evidence(np.zeros(shape, np.float32), np.zeros(shape, np.float32), np.zeros(len(class_ids), np.int64))
    ballots = _ballots(views, class_ids, all_views_vote, evidence.views)
    if device_for(rules, device) == "cuda" and len(gaussians):
        from .cuda import add_evidence

        add_evidence(gaussians, ballots, evidence)
        return evidence

    def projected(ballot: Ballot) -> tuple[Ballot, Projection]:
        geometry = gaussians.means, gaussians.quats, gaussians.scales, gaussians.opacities
        return ballot, project(*geometry, ballot.camera, rules)

    def counted(task: tuple[Ballot, Projection, range]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        ballot, projection, rows = task
        return *band_votes(projection, rows, ballot.columns, ballot.confidence, len(ballot.voting) + 1), ballot.voting

    bands = ((*pair, rows) for pair in thread_map(projected, ballots) for rows in band_rows(pair[0].camera))
    for ids, votes, voting in thread_map(counted, bands):
        add_votes(ids, votes, voting, evidence.target, evidence.other)
    return evidence


def _checked_classes(classes: Iterable[int]) -> np.ndarray:
    if not isinstance(classes, Iterable):
        raise InputError(f"classes must list the label ids to score, such as range({classes})")
    ids = list(classes)
    for label in ids:
        if not (isinstance(label, int | np.integer) and 0 <= label <= MAX_LABEL):
            raise InputError(f"classes must be label ids from 0 to {MAX_LABEL}, and {label!r} is not")
    if len(set(ids)) < len(ids):
        raise InputError("classes holds a label id twice")
    return np.array(ids, np.int64)


def _ballots(views: Iterable[View], classes: np.ndarray, all_vote: bool, holders: np.ndarray) -> Iterator[Ballot]:
    """The views that vote on some class. Counts in `holders` the views that hold each."""
    for number, view in enumerate(views):
        camera, labels, confidence = _checked_view(number, *view)
        seen = np.zeros(MAX_LABEL + 2, bool)
        mark_labels(labels.ravel(), seen)
        holders += seen[classes]
        voting = np.flatnonzero(seen[classes] | all_vote)
        if len(voting):
            table = np.full(len(seen), len(voting), np.uint32)
            table[classes[voting]] = np.arange(len(voting))
            relabel(labels.ravel(), table)
            yield Ballot(camera, labels.view(np.int32), confidence, voting)


def _checked_view(number: int, camera: Camera, labels: np.ndarray, confidence: np.ndarray) -> View:
    """Copies, as the stream may reuse its arrays. Labels that no class can have become MAX_LABEL + 1."""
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
    if not np.can_cast(labels.dtype, np.uint16):
        labels = np.minimum(labels.astype(np.uint64), MAX_LABEL + 1)  # Negative labels wrap to large ones.
    return camera, labels.astype(np.uint32, order="C"), confidence
