"""One vote a view: it counts as far as the view shows the Gaussian, and goes to the label under its centre."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ...datasets.camera import Camera
from ...datasets.gaussians import Gaussians
from ...datasets.threads import thread_map
from ..contract import Arrays, shared_step
from ..lifting.geometry import Geometry
from ..lifting.mask_lifting import Voting, read_view
from ..lifting.stored_masks import Masks
from ..splat.ballots import vote_columns
from ..splat.compiled import kernel
from ..splat.projection import OPACITY, U_DY, V_DX, X, Y, project
from ..splat.rules import resolve
from ..splat.tally import add_rows, add_votes
from ..splat.tiling import band_rows
from ..splat.votes import band_votes
from .naming import Regions, connected_masks, rename

VOTING = Voting("gsplat", all_views_vote=False, background_confidence=1)
_FAINTEST_VOTE = 0.01
"""Of a full one. Fainter ones are not kept for renaming, as most Gaussians behind a mask are hidden."""


@dataclass(frozen=True)
class Weighting:
    visibility_power: float
    centre_vote: bool
    equal_views: bool
    rename: bool


class ViewVotes(NamedTuple):
    ids: np.ndarray
    """The Gaussians in view."""
    votes: np.ndarray
    """For each class that the view holds, and then for the rest."""
    pixels: np.ndarray
    """What each Gaussian's votes would sum to, if they were counted in pixels."""
    regions: Regions


@shared_step()
def weighted_evidence(geometry: Geometry, cameras: list[Camera], masks: Masks, weighting: Weighting) -> Arrays:
    """The fields of `Evidence`, and `seen` (Gaussians,): the votes of all views, whatever classes they hold."""
    gaussians, classes = geometry.gaussians, np.array([one.label for one in masks.classes], np.intp)
    target, other = np.zeros((2, len(gaussians), len(classes)), np.float32)
    views, (cast, seen), regions = np.zeros(len(classes), np.int64), np.zeros((2, len(gaussians)), np.float32), []

    def count(index: int) -> ViewVotes:
        camera = cameras[index]
        return view_votes(gaussians, camera, *read_view(masks, index, camera, VOTING), classes, weighting)

    counted = thread_map(count, range(len(cameras)))
    for view in geometry.cache.track(counted, f"Votes on {geometry.scene.id}", len(cameras)):
        add_votes(view.ids, view.votes, view.regions.held, target, other)
        cast[view.ids] += np.einsum("ij->i", view.votes)
        seen[view.ids] += view.pixels
        views[view.regions.held] += 1
        regions.append(view.regions)
    if weighting.rename:
        rename(regions, target, other)
    # Views are equal in what they say of one Gaussian, but between Gaussians the one that fills more pixels says more.
    scale = np.divide(seen, cast, out=np.zeros_like(seen), where=cast > 0)[:, None]
    target *= scale
    other *= scale
    return {"target": target, "other": other, "views": views, "seen": seen}


def view_votes(
    gaussians: Gaussians,
    camera: Camera,
    labels: np.ndarray,
    confidence: np.ndarray,
    classes: np.ndarray,
    weighting: Weighting,
) -> ViewVotes:
    columns, held, _ = vote_columns(labels, classes, all_vote=False)

    shapes = gaussians.means, gaussians.quats, gaussians.scales, gaussians.opacities
    projection = project(*shapes, camera, resolve(VOTING.rules))
    ids, by_row = projection.ids, replace(projection, ids=np.arange(len(projection.ids)))
    votes = np.zeros((len(ids), len(held) + 1), np.float32)
    for rows in band_rows(camera):
        add_rows(*band_votes(by_row, rows, columns, confidence, len(held) + 1), votes)
    rule = float(weighting.visibility_power), weighting.centre_vote, weighting.equal_views
    pixels, centres = np.zeros(len(ids), np.float32), np.full(len(ids), -1, np.int32)
    _weigh(projection.ellipses, columns, rule, votes, pixels, centres)

    rows = np.flatnonzero(centres >= 0)
    masks, values = connected_masks(columns, len(held), centres[rows])
    given = votes[rows, columns.take(centres[rows])]
    kept = (masks >= 0) & (given > _FAINTEST_VOTE)
    voting, masks = np.unique(masks[kept], return_inverse=True)
    places = masks.astype(np.int32), ids[rows[kept]].astype(np.int32)
    by_mask = csr_array((given[kept], places), shape=(len(voting), len(gaussians)))
    return ViewVotes(ids, votes, pixels, Regions(by_mask, held[values[voting]], held))


@kernel
def _weigh(
    ellipses: np.ndarray, columns: np.ndarray, rule: tuple, votes: np.ndarray, pixels: np.ndarray, centres: np.ndarray
) -> None:
    """Reweigh the votes in place. Fill in their sums in pixels, and the flat index of each centre's pixel."""
    power, centre_vote, equal_views = rule
    for row in range(len(votes)):
        shown = 0.0
        for column in range(votes.shape[1]):
            shown += votes[row, column]
        if shown == 0:
            continue
        ellipse = ellipses[row]
        unhidden = ellipse[OPACITY] * math.pi / (math.log(2) * ellipse[V_DX] * ellipse[U_DY])
        visibility = min(shown / unhidden, 1.0)
        visibility = visibility * visibility if power == 2 else visibility**power  # A power is slow.
        weight = visibility / shown if equal_views else visibility
        for column in range(votes.shape[1]):
            votes[row, column] *= 0.0 if centre_vote else weight
        if 0 <= ellipse[X] < columns.shape[1] and 0 <= ellipse[Y] < columns.shape[0]:
            x, y = int(ellipse[X]), int(ellipse[Y])
            centres[row] = y * columns.shape[1] + x
            if centre_vote:
                votes[row, columns[y, x]] = weight * shown
        elif centre_vote:
            continue
        pixels[row] = visibility * shown
