"""The truth of a user's own scene: vertex labels, and what each camera sees of a mesh or of a bare point cloud."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .camera import Camera
from .class_map import look_up, mask_labels
from .errors import InputError
from .formats.mesh_ply import read_faces
from .formats.ply import read_ply, read_ply_header
from .geometry.camera_fit import check_cameras_fit
from .geometry.mesh import triangulate
from .geometry.raycast import RayCaster
from .semantic import OTHER, UNANNOTATED, AnnotatedView, SemanticClass, SemanticScene, SemanticTruth
from .threads import thread_map

_NEIGHBOURS = 9
_DEPTH_TOLERANCE = 0.01
"""A share of the distance from the camera."""
_CHECKED_VIEWS, _CHECKED_WIDTH = 12, 96
_SURROUNDS = 0.75
"""A surface that fills this share of the pictures is a room, on which the capture's points must lie."""
_MIN_AGREEMENT = 0.25


def _patches(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A square (N, 4, 3) in the plane of each point's neighbours, large enough to close the gaps; and its radius."""
    from scipy.spatial import KDTree

    tree, corners, radii = KDTree(points), [], []
    for block in np.array_split(points, len(points) // 100_000 + 1):
        distances, indices = map(np.asarray, tree.query(block, min(_NEIGHBOURS, len(points))))
        offsets = points[indices] - points[indices].mean(1, keepdims=True)
        axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)[1]
        corners.append(np.stack([axes[..., 2], axes[..., 1], -axes[..., 2], -axes[..., 1]], 1))
        radii.append(distances[:, -1].astype(np.float32))
    radius = np.concatenate(radii)
    radius = np.minimum(radius, 2 * np.percentile(radius, 90))  # A stray point must not become a wall.
    return points[:, None] + radius[:, None, None] * np.concatenate(corners), radius


class _Surface:
    """A mesh, or patches that stand in for one, with the vertex that each of its corners belongs to."""

    def __init__(self, path: Path, vertices: np.ndarray) -> None:
        header, self.vertices = read_ply_header(path), vertices
        if "face" in header and header["face"].count:
            self.corners, self.triangles = vertices, triangulate(read_faces(path))
            self.owners, self.slack = self.triangles, np.zeros(len(vertices), np.float32)
        else:
            if len(vertices) < 3:
                raise InputError(f"{path}: a point cloud needs at least 3 points")
            squares, self.slack = _patches(vertices)
            self.corners = squares.reshape(-1, 3)
            self.triangles = triangulate(np.arange(len(self.corners), dtype=np.int32).reshape(-1, 4))
            self.owners = self.triangles // 4
        self.caster = RayCaster(self.corners, self.triangles)

    def nearest_vertices(self, camera: Camera) -> np.ndarray:
        """(H, W): the vertex nearest to what each pixel shows, or -1."""
        hits = self.caster.cast(camera)
        return np.where(hits.triangle < 0, -1, self.owners[hits.triangle, hits.barycentrics.argmax(-1)])

    def visible(self, camera: Camera) -> np.ndarray:
        """The vertices in the picture with nothing between them and the camera."""
        index, _, _, depth = camera.pixels_of(self.vertices)
        if not len(index):
            return index
        reach = self.caster.cast_rays(camera.centre, self.vertices[index] - camera.centre).depth
        return index[(reach == 0) | (reach >= 1 - _DEPTH_TOLERANCE - self.slack[index] / depth)]


def _class_table(classes: Sequence[SemanticClass]) -> np.ndarray:
    """From the files' values to class indices."""
    table = np.full(65536, OTHER, np.int16)
    for index, kind in enumerate(classes):
        table[list(kind.file_values)] = index
    return table


@dataclass(frozen=True, eq=False)
class CapturesTruth(SemanticTruth):
    mesh: Path
    field: str
    unannotated: tuple[int, ...]
    label_images: tuple[Path, ...] | None
    """One for each frame, with the same values as the vertices."""

    def mask_files(self) -> tuple[Path, ...]:
        return self.label_images or ()

    def vertex_labels(self, scene: SemanticScene) -> np.ndarray:
        stored = np.nan_to_num(np.array(read_ply(self.mesh)["vertex"][self.field], np.float64), nan=-1)
        if (stored != stored.round()).any():
            raise InputError(f"{self.mesh}: its vertex property '{self.field}' holds fractions, not class values")
        values, table = stored.clip(-1, 2**32).astype(np.int64), _class_table(scene.classes)
        labels = look_up(table, values, OTHER)
        labels[(values < 0) | np.isin(values, self.unannotated)] = UNANNOTATED
        # In a list, a class's value is its label. Values that count through the list show that it was meant otherwise.
        counted = (labels == OTHER) & (values >= 1) & (values <= len(scene.classes))
        mapped = any(kind.values for kind in scene.classes)
        if not mapped and (counted.any() or not (labels >= 0).any()):
            found = np.unique(values).tolist()
            expected = ", ".join(f"{value}: {scene.classes[table[value]].name}" for value in np.flatnonzero(table >= 0))
            raise InputError(
                f"{self.mesh}: its '{self.field}' values are {found[:12]}, and the classes' are {{{expected[:200]}}}; "
                "say which is which, as in `classes: {1: teddy bear, 2: bed}`"
            )
        return labels

    def annotate(self, scene: SemanticScene, every: int = 1) -> Iterator[AnnotatedView]:
        frames = scene.capture.frames
        shown = np.append(mask_labels(scene.classes, self.vertex_labels(scene)), np.uint16(0))  # A miss is vertex -1.
        stored_label = mask_labels(scene.classes, _class_table(scene.classes))
        surface = _Surface(self.mesh, scene.vertices())
        self._check_fit(scene, surface, shown, stored_label)

        def view(index: int) -> AnnotatedView:
            frame = frames[index]
            if self.label_images is None:
                labels = shown[surface.nearest_vertices(frame.camera)]
            else:
                labels = look_up(stored_label, frame.read_labels(self.label_images[index]), 0)
                if stored_label[0] and frame.lens and (valid := frame.valid()) is not None:
                    labels[~valid] = 0  # Outside the photo, 0 stands for nothing, not for the class with that value.
            return AnnotatedView(labels, surface.visible(frame.camera))

        return thread_map(view, range(0, len(frames), every))

    def _check_fit(self, scene: SemanticScene, surface: _Surface, shown: np.ndarray, stored_label: np.ndarray) -> None:
        """The surface may be one object in a large scene, so little of each picture need show it."""
        frames, shares, agreeing = scene.capture.frames, [], []
        for index in range(0, len(frames), len(frames) // _CHECKED_VIEWS + 1):
            frame = frames[index].downscaled(max(1, frames[index].camera.width / _CHECKED_WIDTH))
            nearest = surface.nearest_vertices(frame.camera)
            shares.append((nearest >= 0).mean())
            if self.label_images is not None:
                drawn, rendered = look_up(stored_label, frame.read_labels(self.label_images[index]), 0), shown[nearest]
                agreeing.append((drawn == rendered)[rendered > 0])
        if np.mean(np.array(shares) > 0) < 0.25:
            raise InputError(
                f"{self.mesh}: hardly any camera of the scene '{scene.id}' sees it; "
                "it must be in the frame and the units of the poses"
            )
        if np.mean(shares) >= _SURROUNDS:
            check_cameras_fit(scene.capture, surface.caster, surface.corners, surface.triangles, self.mesh)
        if self.label_images and len(pixels := np.concatenate(agreeing)) and pixels.mean() < _MIN_AGREEMENT:
            raise InputError(
                f"{self.label_images[0].parent}: the label images agree with {self.mesh} on only {pixels.mean():.0%} "
                "of its objects' pixels; they must hold the same values, and the mesh must be in the poses' frame"
            )
