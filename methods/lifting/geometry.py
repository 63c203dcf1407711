"""A splat beside its mesh: stage 6, and the reference that goes from the mesh to the splat."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_array

from ...datasets.gaussians import Gaussians
from ...datasets.semantic import SemanticScene
from ...datasets.splat_file import SplatFile
from ...datasets.threads import thread_map
from ..contract import Arrays, Cache, shared_step
from .contract import Members, members_of
from .neighbours import nearest, spacing
from .radius_votes import RadiusVotes, Shares

T = TypeVar("T")

_LEAST_OPACITY_WEIGHT = 0.1
_REFERENCE_SHARE = 0.3
_WORTH_THREADS = 50_000


@dataclass(eq=False)
class Geometry:
    """Reads its files when they are needed, and remembers what a sweep would work out again."""

    scene: SemanticScene = field(compare=False)
    splat: SplatFile
    cache: Cache
    _mesh: Path | None = field(init=False)
    """All of the scene that its cached steps depend on."""
    _remembered: dict[str, tuple[Hashable, Any]] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        self._mesh = self.scene.mesh

    @cached_property
    def gaussians(self) -> Gaussians:
        return replace(self.splat.read(), sh=None)

    @cached_property
    def vertices(self) -> np.ndarray:
        return self.scene.vertices()

    @cached_property
    def spacing(self) -> float:
        return spacing(self.gaussians.means)

    def copy_nearest(self, selected: Sequence[Members], radius: float) -> list[Members]:
        """For each class, the vertices whose closest Gaussian within the radius is one of its own."""
        owned = self._remember("nearest", radius, lambda: self._owned_vertices(radius))

        def carry(position: int) -> Members:
            rows = owned[selected[position].indices]
            return Members(rows.indices, np.repeat(selected[position].scores, np.diff(rows.indptr)))

        return _each_class(carry, selected)

    def vote(
        self, selected: Sequence[Members], radius: float, share: float, by_opacity: bool, compete: bool
    ) -> list[Members]:
        """For each class, the vertices at which its Gaussians hold at least `share` of the vote."""
        votes = self._remember("votes", radius, lambda: RadiusVotes(self.gaussians.means, self.vertices, radius))
        least, opacities = _LEAST_OPACITY_WEIGHT if by_opacity else 1, self.gaussians.opacities
        tally = self._remember(f"shares {least}", radius, lambda: Shares(votes, np.maximum(opacities, least)))

        def carry(position: int) -> Members:
            reached, shares = tally.of(selected[position].indices, position)
            won = np.flatnonzero(shares >= share) if compete else slice(None)
            return Members(reached[won], shares[won])

        return _each_class(carry, selected)

    def reference(self, vertex_labels: np.ndarray, radius: float) -> list[Members]:
        """The Gaussians of each class, by a vote of the true vertex labels."""
        labels = self.cache.arrays(_reference_labels, self, vertex_labels, radius)["labels"]
        return members_of(labels, len(self.scene.classes))

    def _owned_vertices(self, radius: float) -> csr_array:
        stored = self.cache.arrays(_nearest_gaussians, self, radius)
        owners = stored["owners"]
        vertices = np.flatnonzero(owners >= 0)
        shape = int(stored["gaussians"]), len(owners)
        return csr_array((np.ones(len(vertices), bool), (owners[vertices], vertices)), shape=shape)

    def _remember(self, slot: str, key: Hashable, compute: Callable[[], T]) -> T:
        if slot not in self._remembered or self._remembered[slot][0] != key:
            self._remembered[slot] = key, compute()
        return self._remembered[slot][1]


def _each_class(carry: Callable[[int], Members], selected: Sequence[Members]) -> list[Members]:
    def unless_empty(position: int) -> Members:
        return carry(position) if len(selected[position].indices) else selected[position]

    few = sum(len(one.indices) for one in selected) < _WORTH_THREADS
    return list(thread_map(unless_empty, range(len(selected)), threads=1 if few else None))


@shared_step()
def _nearest_gaussians(geometry: Geometry, radius: float) -> Arrays:
    owners = nearest(geometry.gaussians.means, geometry.vertices, radius)
    return {"owners": owners.astype(np.int32), "gaussians": np.array(len(geometry.gaussians))}


@shared_step()
def _reference_labels(geometry: Geometry, vertex_labels: np.ndarray, radius: float) -> Arrays:
    """Every vertex votes, also unseen and unannotated ones; the strongest class needs 0.3 of all weight."""
    votes = RadiusVotes(geometry.vertices, geometry.gaussians.means, radius)
    labels, strongest = np.full(len(geometry.gaussians), -1, np.int16), np.zeros(len(geometry.gaussians))
    for position in np.unique(vertex_labels[vertex_labels >= 0]):
        weight = votes.sum(vertex_labels == position)
        labels[weight > strongest] = position
        strongest = np.maximum(strongest, weight)
    labels[strongest < _REFERENCE_SHARE * votes.sum(np.ones(len(vertex_labels)))] = -1
    return {"labels": labels}
