"""NeRF2Physics' features: for each source point, the mean encoding of its patches in the views that see it."""

from collections.abc import Sequence

import numpy as np

from ...datasets.capture import Frame
from ...datasets.errors import SceneFailure
from ...datasets.objects import Cloud, ObjectScene, PatchFeatures
from ..contract import Arrays, Context, shared_step
from ..observers.contract import Encoder
from .shape import Shape
from .voxels import voxel_means_in_open3d_order


def encode_points(
    scene: ObjectScene,
    shape: Shape,
    points: np.ndarray,
    frames: Sequence[Frame],
    encoder: Encoder,
    size: int,
    tolerance: float,
    context: Context,
) -> Arrays:
    """The `points` that some view sees, and their unit `features`."""
    sums = None
    for frame in context.cache.track(frames, f"Patches of {scene.id}"):
        rows, pixels = shape.view(frame).sees(points, tolerance, border=size // 2)
        if len(rows):
            features = encoder.encode_patches(scene, frame, pixels, size, context)
            sums = np.zeros((len(points), features.shape[1])) if sums is None else sums
            sums[rows] += features
    return _normalised(points, np.zeros((len(points), 1)) if sums is None else sums)


@shared_step(version=1)
def shipped_features(cloud: Cloud, stored: PatchFeatures) -> Arrays:
    """As `encode_points`, from ABO-500's files."""
    features, visible = stored.read()
    points = cloud.to_metres(voxel_means_in_open3d_order(cloud.normalised(), stored.voxel_size))
    if len(points) != features.shape[1]:
        raise SceneFailure(
            f"{stored.features_file}: is of {features.shape[1]} points, "
            f"but {cloud.path.name} has {len(points)} voxels of size {stored.voxel_size:g}"
        )
    # The rows of hidden points are not zero: they hold the encoding of a blank patch.
    return _normalised(points, features.sum(0, where=visible[:, :, None], dtype=np.float64))


def _normalised(points: np.ndarray, sums: np.ndarray) -> Arrays:
    lengths = np.linalg.norm(sums, axis=1)
    seen = lengths > 0
    if not seen.any():
        raise SceneFailure("no view sees a whole patch around any point: check the cameras, or lower `patch_size`")
    return {"points": points[seen], "features": (sums[seen] / lengths[seen, None]).astype(np.float32)}
