"""Stops cameras that are not in their mesh's frame, which would else give wrong masks and visibility."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..camera import Camera
from ..capture import Capture, Frame
from ..errors import InputError
from .mesh import sample_surface
from .raycast import RayCaster

_VIEWS, _RAYS_ACROSS = 12, 32
_MIN_AGREEMENT, _MIN_HITS = 0.75, 0.25
_POSE_FAULTS = {
    "the poses have OpenGL axes, and should have OpenCV's": lambda pose: np.diag([1, -1, -1, 1]) @ pose,
    "the poses are world-to-camera, and should be camera-to-world": np.linalg.inv,
}


def _some(frames: Sequence[Frame]) -> list[Frame]:
    return [frames[index] for index in np.unique(np.linspace(0, len(frames) - 1, _VIEWS).astype(int))]


def _misplacement(
    points: np.ndarray, vertices: np.ndarray, triangles: np.ndarray, frames: Sequence[Frame]
) -> str | None:
    from .alignment import misplacement

    surface = sample_surface(vertices, triangles, 100_000, np.random.default_rng(0))[0]
    return misplacement(points, surface, [frame.camera for frame in frames])


def check_depth_fits(frames: Sequence[Frame], vertices: np.ndarray, triangles: np.ndarray, mesh: Path) -> None:
    """Raise InputError unless the frames' depth maps show the mesh."""
    caster, frames = RayCaster(vertices, triangles), _some(frames)
    poses, rays, depths = [], [], []
    for frame in frames:
        camera, depth = frame.camera, frame.depth()
        assert depth is not None
        grid = (slice(None, None, max(1, camera.width // _RAYS_ACROSS)),) * 2
        known = depth[grid] > 0
        poses.append(camera.world_to_camera)
        rays.append(Camera(np.eye(4), camera.intrinsics, camera.width, camera.height).rays()[grid][known])
        depths.append(depth[grid][known])
    stored = np.concatenate(depths)
    refusal = f"the cameras of {frames[0].photo.parents[1]} don't fit {mesh}"
    if not len(stored):
        raise InputError(f"{refusal}: their depth maps are empty")

    def world_rays(poses: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        centres = np.repeat([np.linalg.inv(pose)[:3, 3] for pose in poses], [len(view) for view in rays], axis=0)
        return centres, np.concatenate([view @ pose[:3, :3] for view, pose in zip(rays, poses, strict=True)])

    def agreement(measured: np.ndarray) -> float:
        return float((np.abs(measured - stored) <= np.minimum(0.05, 0.002 + 0.02 * stored)).mean())

    centres, directions = world_rays(poses)
    measured = caster.cast_rays(centres, directions).depth
    if agreement(measured) >= _MIN_AGREEMENT:
        return
    causes = [
        cause
        for cause, mend in _POSE_FAULTS.items()
        if agreement(caster.cast_rays(*world_rays([mend(pose) for pose in poses])).depth) >= _MIN_AGREEMENT
    ]
    if (ratio := np.median(measured / stored)) > 0 and agreement(measured / ratio) >= _MIN_AGREEMENT:
        causes.append(f"the depth maps hold {1000 / ratio:.0f} units a metre, and should hold millimetres")
    if causes:
        explanation = f"Likely cause: {causes[0]}"
    elif lie := _misplacement(centres + stored[:, None] * directions, vertices, triangles, frames):
        explanation = f"The cloud that they show lies {lie}. Are the sequence and the mesh of the same scene?"
    else:
        explanation = "Likely cause: poses of another sequence, or pictures that don't span 90 degrees"
    raise InputError(
        f"{refusal}: only {agreement(measured):.0%} of their depths agree with it, and the mean difference is "
        f"{np.abs(measured - stored).mean():.3g} m. {explanation}"
    )


def check_cameras_fit(
    capture: Capture, caster: RayCaster, vertices: np.ndarray, triangles: np.ndarray, mesh: Path
) -> None:
    """Raise InputError unless the cameras see the mesh, and the capture's sparse points lie on it."""
    frames = _some(capture.frames)
    refusal = f"the cameras of {frames[0].photo.parent} don't fit {mesh}"
    points = capture.points()
    if points and len(points[0]) >= 100 and (lie := _misplacement(points[0], vertices, triangles, frames)):
        raise InputError(
            f"{refusal}: the cloud in {capture.points_file} lies {lie}. Use the dataset's own poses for this "
            "scene: a new COLMAP run has a frame and a scale of its own"
        )
    small = [frame.camera.downscaled(max(1, frame.camera.width / _RAYS_ACROSS)) for frame in frames]
    if (share := np.mean([(caster.cast(camera).triangle >= 0).mean() for camera in small])) < _MIN_HITS:
        middle = np.mean([camera.centre for camera in small], axis=0)
        raise InputError(
            f"{refusal}: only {share:.0%} of their pixels show it, and they stand "
            f"{np.linalg.norm(middle - vertices.mean(axis=0)):.3g} m from its middle. "
            "Likely cause: poses of another scene, or with other axes or units"
        )
