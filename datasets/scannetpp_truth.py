"""ScanNet++'s annotation: vertex labels by the lifter paper's rule and the official one, and rendered masks."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .camera import Camera
from .class_map import class_indices, look_up, mask_labels
from .errors import InputError
from .formats.mesh_ply import check_mesh, read_faces, read_ids
from .formats.tables.table import read_table
from .formats.text import read_json, read_text
from .geometry.camera_fit import check_cameras_fit
from .geometry.mesh import triangulate
from .geometry.raycast import RayCaster
from .semantic import OTHER, UNANNOTATED, AnnotatedView, SemanticClass, SemanticScene, SemanticTruth
from .threads import thread_map

OFFICIAL_LABELS_PER_VERTEX = 3


def _read_names(path: Path) -> list[str]:
    """A name's line is its id, so a blank line between names keeps its place."""
    return [line.strip() for line in read_text(path).rstrip().split("\n")]


@dataclass(frozen=True)
class Benchmark:
    """The official classes, and the table that maps raw names to them."""

    names: Path
    mapping: Path

    @classmethod
    def under(cls, root: Path) -> "Benchmark":
        folder = root / "metadata/semantic_benchmark"
        return cls(folder / "top100.txt", folder / "map_benchmark.csv")

    def classes(self) -> tuple[SemanticClass, ...]:
        """In the official order; a label is the official id + 1. A raw name that the table lacks has no class."""
        raw_names: dict[str, list[str]] = {name.lower(): [] for name in _read_names(self.names) if name}
        for row in read_table(self.mapping, ["class", "semantic_map_to"]):
            if (target := (row["semantic_map_to"] or row["class"]).lower()) in raw_names:
                raw_names[target].append(row["class"].lower())
        return tuple(SemanticClass(name, i + 1, name, tuple(raw)) for i, (name, raw) in enumerate(raw_names.items()))


@dataclass(frozen=True, eq=False, kw_only=True)
class ScanNetPPTruth(SemanticTruth):
    mesh: Path
    labelled_mesh: Path
    segments: Path
    groups: Path
    raw_names: Path
    anonymised: Path
    benchmark: Benchmark
    """Like `anonymised`, needed only for the official rule."""

    def vertex_labels(self, scene: SemanticScene) -> np.ndarray:
        table = class_indices(scene.classes, _read_names(self.raw_names))
        return look_up(table, read_ids(self.labelled_mesh, "vertex", "label"), UNANNOTATED)

    def official_labels(self, scene: SemanticScene) -> np.ndarray:
        """The first three groups on a vertex that have a benchmark class, or a scored one."""
        segment_of, names, members = self._read_groups()
        indices, in_benchmark = class_indices(scene.classes, names), class_indices(self.benchmark.classes(), names)
        labels = np.full((segment_of.max() + 1, OFFICIAL_LABELS_PER_VERTEX), UNANNOTATED, np.int16)
        used = np.zeros(len(labels), np.intp)
        for group in np.flatnonzero((indices != OTHER) | (in_benchmark != OTHER)):
            unfilled = members[group][used[members[group]] < OFFICIAL_LABELS_PER_VERTEX]
            labels[unfilled, used[unfilled]] = indices[group]
            used[unfilled] += 1
        labels = labels[segment_of]
        labels[self._read_anonymised(len(labels))] = UNANNOTATED
        return labels

    def annotate(self, scene: SemanticScene, every: int = 1) -> Iterator[AnnotatedView]:
        """A triangle shows the label of its first vertex, on which the last group wins."""
        vertices, triangles = scene.vertices(), triangulate(read_faces(self.mesh))
        caster = RayCaster(vertices, triangles)
        check_cameras_fit(scene.capture, caster, vertices, triangles, self.mesh)
        segment_of, names, members = self._read_groups()
        painted = np.zeros(segment_of.max() + 1, np.uint16)
        for segments, label in zip(
            members, mask_labels(scene.classes, class_indices(scene.classes, names)), strict=True
        ):
            painted[segments] = label
        shown = np.append(painted[segment_of[triangles[:, 0]]], np.uint16(0))  # A miss is triangle -1.

        def view(camera: Camera) -> AnnotatedView:
            hit = caster.triangles_seen(camera)
            won, visible = np.zeros(len(shown), bool), np.zeros(len(vertices), bool)
            won[hit] = True
            visible[triangles[won[:-1]]] = True
            return AnnotatedView(shown[hit], np.flatnonzero(visible))

        return thread_map(view, scene.capture.cameras[::every])

    def _read_groups(self) -> tuple[np.ndarray, list[str], list[np.ndarray]]:
        """Each vertex's segment, renumbered from 0; and each group's name and segments."""
        try:
            ids, segment_of = np.unique(np.array(read_json(self.segments)["segIndices"], np.int64), return_inverse=True)
        except (KeyError, TypeError, ValueError, OverflowError):
            raise InputError(f"{self.segments}: expected `segIndices`, a list with a segment for each vertex") from None
        if segment_of.shape != (count := check_mesh(self.mesh),):
            raise InputError(f"{self.segments} has {segment_of.size:,} vertices, and {self.mesh.name} has {count:,}")
        try:
            groups = read_json(self.groups)["segGroups"]
            names = [str(group["label"]) for group in groups]
            listed = [np.array(group["segments"], np.int64).ravel() for group in groups]
        except (KeyError, TypeError, ValueError, OverflowError):
            raise InputError(f"{self.groups}: expected `segGroups`, each with `label` and `segments`") from None
        places = [ids.searchsorted(segments).clip(max=len(ids) - 1) for segments in listed]
        return segment_of, names, [place[ids[place] == wanted] for place, wanted in zip(places, listed, strict=True)]

    def _read_anonymised(self, count: int) -> np.ndarray:
        try:
            indices = np.array(read_text(self.anonymised).replace(",", " ").split(), float)
        except ValueError:
            indices = np.array([np.nan])
        if not ((indices >= 0) & (indices < count) & (indices == indices.round())).all():
            raise InputError(f"{self.anonymised}: expected one vertex index on each line, from 0 to {count - 1}")
        return indices.astype(np.intp)
