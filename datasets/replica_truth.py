"""Replica's annotation: vertex labels by the lifter paper's rule, and the rendered label images."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .capture import Frame
from .class_map import class_indices, look_up, mask_labels
from .errors import InputError
from .formats.mesh_ply import check_mesh, read_faces, read_ids
from .formats.text import read_json
from .geometry.camera_fit import check_depth_fits
from .geometry.mesh import triangulate
from .semantic import UNANNOTATED, AnnotatedView, SemanticScene, SemanticTruth
from .threads import thread_map

_DEPTH_TOLERANCE = 0.05


def read_info(path: Path) -> tuple[dict[int, str], np.ndarray]:
    """Class names by id, and each object's class id."""
    info = read_json(path)
    try:
        names = {int(entry["id"]): str(entry["name"]) for entry in info["classes"]}
        class_of_object = np.array(info["id_to_label"], np.int64)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError(f"{path}: expected `classes`, each with `id` and `name`, and the list `id_to_label`") from None
    if class_of_object.ndim != 1 or not names or max(names) > 65535:
        raise InputError(f"{path}: expected some `classes` with ids up to 65535, and a flat list `id_to_label`")
    return names, class_of_object


@dataclass(frozen=True, eq=False)
class ReplicaTruth(SemanticTruth):
    mesh: Path
    info: Path
    label_images: tuple[Path, ...]

    def _class_table(self, scene: SemanticScene) -> np.ndarray:
        """From Replica's class id to ours. 0 is void."""
        names = {class_id: name for class_id, name in read_info(self.info)[0].items() if class_id > 0}
        table = np.full(max(names, default=0) + 1, UNANNOTATED, np.int16)
        table[list(names)] = class_indices(scene.classes, names.values())
        return table

    def vertex_labels(self, scene: SemanticScene) -> np.ndarray:
        """The class of at least 60% of the faces that meet at a vertex."""
        table, faces = self._class_table(scene), read_faces(self.mesh)
        face_class = look_up(read_info(self.info)[1], read_ids(self.mesh, "face", "object_id"), 0)
        face_class[(face_class < 0) | (face_class >= len(table))] = 0
        distinct = np.diff(faces, axis=1, prepend=-1) != 0
        pairs, votes = np.unique((faces * np.int64(len(table)) + face_class[:, None])[distinct], return_counts=True)
        vertex, class_id = np.divmod(pairs, len(table))
        wins = 5 * votes >= 3 * np.bincount(faces[distinct])[vertex]
        labels = np.full(check_mesh(self.mesh), UNANNOTATED, np.int16)
        labels[vertex[wins]] = table[class_id[wins]]
        return labels

    def annotate(self, scene: SemanticScene, every: int = 1) -> Iterator[AnnotatedView]:
        vertices, frames = scene.vertices(), scene.capture.frames
        check_depth_fits(frames, vertices, triangulate(read_faces(self.mesh)), self.mesh)
        stored_label = mask_labels(scene.classes, self._class_table(scene))

        def view(pair: tuple[Frame, Path]) -> AnnotatedView:
            frame, label_image = pair
            depth = frame.depth()
            assert depth is not None
            index, rows, columns, z = frame.camera.pixels_of(vertices)
            surface = depth[rows, columns]
            visible = index[(surface > 0) & (np.abs(z - surface) <= _DEPTH_TOLERANCE)]
            return AnnotatedView(look_up(stored_label, frame.read_labels(label_image), 0), visible)

        return thread_map(view, zip(frames[::every], self.label_images[::every], strict=True))
