"""Stops a splat or a cloud that is not in its mesh's frame, which would else be scored as a bad method."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ..camera import Camera
from ..errors import InputError
from ..gaussians import Gaussians
from .mesh import unit_vectors
from .registration import AXIS_MAPS, Registration, sample, scale_of, spread_of
from .similarity import transform_points

# Lengths are metres in a room, and shrink with the cameras' distance in a smaller scene.
_ROOM_DISTANCE = 2.5
_TOLERATED_OFFSET = 0.06
_CLEAR_GAIN = 1.1
"""A correction is believed only if it improves the fit by this factor."""
_PASSABLE, _CONVINCING = (0.4, 0.66), (0.85, 0.8)
"""The least `_cover` of a splat that is scored, and of a correction that is named as the cause."""
_FEW = 30

_KNOWN_AXES = {
    "(y, x, -z)": "as in ScanNet++'s nerfstudio poses",
    "(x, -z, y)": "as when y is up and the mesh has z up",
    "(x, z, -y)": "as when y points down and the mesh has z up",
    "(x, -y, -z)": "as between OpenGL and OpenCV axes",
    "(-x, -y, z)": "a half turn about z",
}


def check_alignment(
    gaussians: Gaussians,
    vertices: np.ndarray,
    visible: np.ndarray,
    on_objects: np.ndarray,
    cameras: Sequence[Camera],
    splat_path: Path,
) -> None:
    """Raise InputError unless the splat lies on the mesh. `visible` and `on_objects` are (V,) bool."""
    surface = vertices[visible] if visible.sum() >= _FEW else vertices
    probes = vertices[visible & on_objects] if (visible & on_objects).sum() >= _FEW else surface
    usable = np.isfinite(gaussians.means).all(axis=1) & np.isfinite(gaussians.opacities)
    if not usable.any():
        raise InputError(f"{splat_path} holds no Gaussian with a finite position")
    solid = usable & (gaussians.opacities >= min(0.2, np.median(gaussians.opacities[usable])))
    unit = _unit(probes, cameras)
    probes = _standing_out(probes, vertices[~on_objects], unit)
    fit = Registration(gaussians.means[solid], surface, probes, unit)
    refusal = f"{splat_path} is not aligned with the scene's mesh"
    normalised = "If nerfstudio trained it, name the run's file: `splat: {path: ..., dataparser: ...}`"

    correction = _correction(fit)
    cover = (0, 0) if correction is None else _cover(fit, correction)
    if correction is not None and np.greater_equal(cover, _CONVINCING).all():
        if np.linalg.det(correction) < 0:
            fix = "Export it again without the mirroring"
        else:
            rows = [[float(f"{value:.6g}") for value in row] for row in correction.round(9)]
            fix = f"Give its transform to the mesh's frame, estimated here: `splat: {{path: ..., transform: {rows}}}`"
        raise InputError(f"{refusal}: it lies {_describe(fit, correction)}. {fix}. {normalised}.")
    needed = _PASSABLE if correction is None else _CONVINCING  # A rival that fits better, if poorly, raises the bar.
    if np.greater_equal(cover, _PASSABLE).all() or np.less(_cover(fit, np.eye(4)), needed).any():
        gap = np.median(fit.cloud_tree.query(fit.probes)[0])
        raise InputError(
            f"{refusal}: the objects' vertices lie a median of {gap:.3g} m from the nearest solid Gaussian, and "
            f"{_compare_extents(fit)}. No turn, shift or scale was found that fits well, so it is likely another "
            f"scene's splat, or in a normalised world: check the path, or give `splat: {{path: ..., transform: ...}}`. "
            f"{normalised}."
        )


def misplacement(points: np.ndarray, surface: np.ndarray, cameras: Sequence[Camera]) -> str | None:
    """How a sparse cloud lies off a surface that is given by samples, in words. None if it lies on it."""
    fit = Registration(points, surface, surface, min(_unit(points, cameras), _unit(surface, cameras)))
    correction = _correction(fit)
    if correction is not None and fit.share_on_surface(correction, 0.1) >= 0.5:
        return _describe(fit, correction)
    if (share := fit.share_on_surface(np.eye(4), 0.15)) < 0.3:
        return f"off the mesh, with only {share:.0%} within {0.15 * fit.unit:.2g} m of it; {_compare_extents(fit)}"
    return None


def _unit(points: np.ndarray, cameras: Sequence[Camera]) -> float:
    centres = np.array([camera.centre for camera in cameras])
    distance = np.median(np.linalg.norm(sample(points, 200)[:, None] - centres, axis=-1))
    return float(np.clip(distance / _ROOM_DISTANCE, 0.02, 1))


def _standing_out(probes: np.ndarray, backdrop: np.ndarray, unit: float) -> np.ndarray:
    """The probes that are clear of floors, walls and tables, whose Gaussians would vouch for any flat object."""
    probes = sample(probes, 10_000)
    gap = KDTree(sample(backdrop, 200_000), balanced_tree=False).query(probes, distance_upper_bound=0.08 * unit)[0]
    return probes[np.isinf(gap)] if np.isinf(gap).sum() >= max(_FEW, 0.1 * len(probes)) else probes


def _correction(fit: Registration) -> np.ndarray | None:
    best = fit.best()
    matters = fit.offset(best) > _TOLERATED_OFFSET * fit.unit
    return best if matters and fit.score(best) > _CLEAR_GAIN * fit.score(np.eye(4)) else None


def _cover(fit: Registration, matrix: np.ndarray) -> tuple[float, float]:
    """The shares of the probes that lie among Gaussians, and that have them closer than a point a step away does.

    The first alone would be met by floaters, which lie around anything; the second by a floor beneath the probes.
    """
    back, scale = np.linalg.inv(matrix), scale_of(matrix)
    on, nearest = map(np.asarray, fit.cloud_tree.query(transform_points(back, fit.probes), 4))
    gap, fourth = scale * on[:, 0], scale * on[:, 3]
    spacing = scale * np.asarray(fit.cloud_tree.query(fit.cloud[nearest[:, 0]], 5)[0])[:, 4]
    step = np.clip(2.5 * np.median(spacing), 0.25 * fit.unit, fit.unit)  # Longer in a coarse splat.
    stepped = fit.probes + step * unit_vectors(np.random.default_rng(0).normal(size=fit.probes.shape))
    fourth_beside = scale * np.asarray(fit.cloud_tree.query(transform_points(back, stepped), 4)[0])[:, 3]
    among = (gap < 0.04 * fit.unit) | ((gap < step) & (fourth < 1.5 * spacing))
    return float(among.mean()), float((fourth < fourth_beside).mean())


def _compare_extents(fit: Registration) -> str:
    (centre, size), (true_centre, true_size) = spread_of(fit.cloud), spread_of(fit.surface)
    distance = np.linalg.norm(centre - true_centre)
    return f"its extent is {size / true_size:.3g} times the mesh's, with its middle {distance:.3g} m away"


def _describe(fit: Registration, correction: np.ndarray) -> str:
    scale = scale_of(correction)
    turn = correction[:3, :3] / scale
    causes = []
    if abs(np.log(scale)) > 0.02:
        units = [name for name, size in (("millimetres", 1e-3), ("centimetres", 1e-2)) if abs(scale / size - 1) < 0.05]
        causes.append(
            f"it is {1 / scale:.4g} times the mesh's size, as in {units[0] if units else 'a normalised world'}"
        )
    axes = min(AXIS_MAPS, key=lambda axes: np.abs(axes - turn).max())
    if np.abs(axes - turn).max() < 0.05 and axes is not AXIS_MAPS[0]:
        names = ", ".join("-" * int(row.sum() < 0) + "xyz"[np.abs(row).argmax()] for row in axes)
        known = f", {_KNOWN_AXES[f'({names})']}" if f"({names})" in _KNOWN_AXES else ""
        causes.append(f"its axes are swapped or flipped: its ({names}) is the mesh's (x, y, z){known}")
    elif np.linalg.det(turn) < 0:
        causes.append("it is mirrored")
    elif (angle := np.degrees(Rotation.from_matrix(turn).magnitude())) > 1.5:
        causes.append(f"it is turned by {angle:.0f} degrees")
    if not causes:
        shift = fit.displacements(correction).mean(axis=0)
        causes.append("it is shifted by ({:.3f}, {:.3f}, {:.3f}) m".format(*shift))
    return f"{fit.offset(correction):.3g} m off. Likely cause: {'; '.join(causes)}"
