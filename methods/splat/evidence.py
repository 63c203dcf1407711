"""Label evidence: how much of each Gaussian's weight falls on a class's pixels, and how much elsewhere."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np

from ...datasets.errors import InputError
from ...datasets.gaussians import Gaussians
from ...datasets.threads import thread_map
from .ballots import MAX_LABEL, Ballot, View, ballots_of
from .devices import Device, device_for
from .memory import pages_of
from .projection import Projection, project
from .rules import Rules, resolve
from .tally import add_votes
from .tiling import band_rows
from .votes import band_votes

_AHEAD = 10
"""Bands that wait for a thread, so that none runs dry while the calling thread adds votes or reads the next view."""


@dataclass(frozen=True, eq=False)
class Evidence:
    target: np.ndarray
    """(Gaussians, classes) float32, E+: confidence x weight, summed over the class's pixels."""
    other: np.ndarray
    """(Gaussians, classes) float32, E-: the same over all other pixels of the views that vote on the class."""
    views: np.ndarray
    """(classes,) how many views hold each class."""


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
    ballots = ballots_of(views, class_ids, all_views_vote, evidence.views)
    if device_for(rules, device) == "cuda" and len(gaussians):
        from .cuda import add_evidence

        add_evidence(gaussians, ballots, evidence)
        return evidence

    for result in thread_map(call, _tasks(gaussians, ballots, rules, evidence), ahead=_AHEAD):
        if result:
            add_votes(*result, evidence.target, evidence.other)
    return evidence


def _tasks(
    gaussians: Gaussians, ballots: Iterable[Ballot], rules: Rules, evidence: Evidence
) -> Iterator[Callable[[], tuple[np.ndarray, np.ndarray, np.ndarray] | None]]:
    """Touching the pages of the result while the first views are projected, and then counting each band's votes."""
    for pages in (*pages_of(evidence.target), *pages_of(evidence.other)):
        yield partial(pages.fill, 0)

    def projected(ballot: Ballot) -> tuple[Ballot, Projection]:
        geometry = gaussians.means, gaussians.quats, gaussians.scales, gaussians.opacities
        return ballot, project(*geometry, ballot.camera, rules)

    def counted(ballot: Ballot, projection: Projection, rows: range) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return *band_votes(projection, rows, ballot.columns, ballot.confidence, len(ballot.voting) + 1), ballot.voting

    for ballot, projection in thread_map(projected, ballots):
        for rows in band_rows(ballot.camera):
            yield partial(counted, ballot, projection, rows)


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
