"""A semantic prediction beside its truth, in the view that shows its errors best."""

from pathlib import Path

import numpy as np
from scipy.ndimage import minimum_filter

from ...datasets.camera import Camera
from ...datasets.formats.mesh_ply import read_faces, read_vertices
from ...datasets.formats.ply import read_ply_header
from ...datasets.geometry.mesh import triangulate
from ...datasets.geometry.raycast import RayCaster
from ...methods.contract import Arrays, Cache, shared_step
from ...methods.lifting.contract import SemanticPrediction
from ...methods.physics.views import evenly_spaced
from ...reports.overlays import class_colours, overlay
from ...reports.pictures import LONG_SIDE, Colour, Kind, Panel, Pictures
from .semantic_key import AnswerKey

_VIEWS = 12
_VERDICTS: dict[str, Colour] = {
    "right": (0, 158, 115),
    "missed": (0, 114, 255),
    "falsely claimed": (255, 40, 40),
    "both": (255, 200, 0),
}


def draw(prediction: SemanticPrediction, key: AnswerKey, rule: str, cache: Cache) -> Pictures:
    scene = key.scene
    indices = evenly_spaced(len(scene.capture.frames), _VIEWS)
    frames = [scene.capture.frames[index] for index in indices]
    frames = [frame.downscaled(frame.camera.long_side / LONG_SIDE) for frame in frames]
    seen = cache.arrays(_vertices_seen, scene.mesh, [frame.camera for frame in frames])
    labels, (truth, hit, false) = prediction.labels(), key.judge(prediction)
    missed = np.isin(truth, np.flatnonzero(key.scored)) & ~hit
    verdict = np.select([missed & false, false, missed, hit], [3, 2, 1, 0], -1)
    # Each class counts alike in mIoU, so an error on a small one weighs more.
    blamed = np.where(missed, truth, labels) + 1
    wrong = missed | false
    sizes = np.bincount(blamed[verdict >= 0], minlength=len(scene.classes) + 1)
    weight = np.append(wrong / np.maximum(sizes[blamed], 1), 0)
    best = int(np.argmax([weight[np.unique(seen[str(view)])].sum() for view in range(len(frames))]))
    frame, colours = frames[best], class_colours(len(scene.classes))

    def in_view(values: np.ndarray) -> np.ndarray:
        return np.append(values, -1)[seen[str(best)]]

    shown: dict[Kind, np.ndarray] = {}
    if prediction.masks:
        shown["masks"] = prediction.masks.positions(indices[best], frame.camera)
    shown |= {"prediction": in_view(labels), "truth": in_view(truth)}
    photo = frame.image()
    panels: dict[Kind, Panel] = {"input": Panel("Input", photo)}
    panels |= {kind: Panel(kind.title(), overlay(photo, positions, colours)) for kind, positions in shown.items()}
    panels["error"] = Panel("Error", overlay(photo, in_view(verdict), np.array(list(_VERDICTS.values()))))
    present = np.unique(np.concatenate([positions[positions >= 0] for positions in shown.values()]))
    classes = {scene.classes[position].name: tuple(colours[position].tolist()) for position in present}
    return Pictures(panels, {"Classes": classes, "Error": _VERDICTS}, f"Frame {frame.name}; errors by the {rule} rule.")


@shared_step(compress=True)
def _vertices_seen(mesh: Path | None, cameras: list[Camera]) -> Arrays:
    """For each view, the nearest corner of the triangle at each pixel, or -1."""
    assert mesh is not None
    vertices = read_vertices(mesh)
    if "face" not in (header := read_ply_header(mesh)) or not header["face"].count:
        return {str(view): _points_seen(vertices, camera) for view, camera in enumerate(cameras)}
    triangles = triangulate(read_faces(mesh))
    caster, seen = RayCaster(vertices, triangles), {}
    for view, camera in enumerate(cameras):
        hits = caster.cast(camera)
        corner = triangles[hits.triangle, hits.barycentrics.argmax(-1)]
        seen[str(view)] = np.where(hits.triangle < 0, np.int32(-1), corner)
    return seen


def _points_seen(points: np.ndarray, camera: Camera) -> np.ndarray:
    """A cloud has no surface, so each point is drawn as a small square, the nearest on top."""
    index, rows, columns, depth = camera.pixels_of(points)
    order = np.argsort(depth)
    rank = np.full((camera.height, camera.width), len(order))
    np.minimum.at(rank, (rows[order], columns[order]), np.arange(len(order)))
    return np.append(index[order], -1).astype(np.int32).take(minimum_filter(rank, 3).astype(np.intp))
