"""Votes that count as far as a view shows the Gaussian, and go to the label under its centre."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...datasets.camera import Camera
from ...datasets.gaussians import Gaussians
from ...datasets.threads import thread_map
from ..contract import Arrays, shared_step
from ..lifting.geometry import Geometry
from ..lifting.mask_lifting import Voting, read_view
from ..lifting.stored_masks import UNSCORED, Masks
from ..splat.compiled import kernel
from ..splat.projection import OPACITY, U_DY, V_DX, X, Y, project
from ..splat.rules import resolve
from ..splat.tiling import band_rows
from ..splat.votes import add_votes, band_votes, mark_labels, relabel

VOTING = Voting("gsplat", all_views_vote=False, background_confidence=1)


@dataclass(frozen=True)
class Weighting:
    visibility_power: float
    centre_vote: bool


@shared_step()
def weighted_evidence(geometry: Geometry, cameras: list[Camera], masks: Masks, weighting: Weighting) -> Arrays:
    """The fields of `Evidence`, and `seen` (Gaussians,): the votes of all views, whatever classes they hold."""
    gaussians, classes = geometry.gaussians, np.array([one.label for one in masks.classes], np.intp)
    target, other = np.zeros((2, len(gaussians), len(classes)), np.float32)
    views, seen = np.zeros(len(classes), np.int64), np.zeros(len(gaussians), np.float32)

    def count(index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        camera = cameras[index]
        return view_votes(gaussians, camera, *read_view(masks, index, camera, VOTING), classes, weighting)

    counted = thread_map(count, range(len(cameras)))
    for ids, votes, held in geometry.cache.track(counted, f"Votes on {geometry.scene.id}", len(cameras)):
        add_votes(ids, votes, held, target, other)
        seen[ids] += np.einsum("ij->i", votes)
        views[held] += 1
    return {"target": target, "other": other, "views": views, "seen": seen}


def view_votes(
    gaussians: Gaussians,
    camera: Camera,
    labels: np.ndarray,
    confidence: np.ndarray,
    classes: np.ndarray,
    weighting: Weighting,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The Gaussians in view, their votes for each class that the view holds and for the rest, and those classes."""
    columns, present = labels.clip(0, UNSCORED).astype(np.uint32, order="C"), np.zeros(UNSCORED + 1, bool)
    mark_labels(columns.ravel(), present)
    held = np.flatnonzero(present[classes])
    table = np.full(len(present), len(held), np.uint32)
    table[classes[held]] = np.arange(len(held))
    relabel(columns.ravel(), table)
    columns = columns.view(np.int32)

    shapes = gaussians.means, gaussians.quats, gaussians.scales, gaussians.opacities
    projection = project(*shapes, camera, resolve(VOTING.rules))
    by_row = replace(projection, ids=np.arange(len(projection.ids)))
    votes = np.zeros((len(projection.ids), len(held) + 1), np.float32)
    for rows in band_rows(camera):
        _add_rows(*band_votes(by_row, rows, columns, confidence, len(held) + 1), votes)
    _weigh(projection.ellipses, columns, float(weighting.visibility_power), weighting.centre_vote, votes)
    return projection.ids, votes, held


@kernel
def _add_rows(rows: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    for index in range(len(rows)):
        for column in range(values.shape[1]):
            sums[rows[index], column] += values[index, column]


@kernel
def _weigh(ellipses: np.ndarray, columns: np.ndarray, power: float, centre_vote: bool, votes: np.ndarray) -> None:
    for row in range(len(votes)):
        shown = 0.0
        for column in range(votes.shape[1]):
            shown += votes[row, column]
        if shown == 0:
            continue
        ellipse = ellipses[row]
        unhidden = ellipse[OPACITY] * math.pi / (math.log(2) * ellipse[V_DX] * ellipse[U_DY])
        weight = min(shown / unhidden, 1.0) ** power
        for column in range(votes.shape[1]):
            votes[row, column] *= 0.0 if centre_vote else weight
        if centre_vote and 0 <= ellipse[X] < columns.shape[1] and 0 <= ellipse[Y] < columns.shape[0]:
            votes[row, columns[int(ellipse[Y]), int(ellipse[X])]] = weight * shown
