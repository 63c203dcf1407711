"""Thin a cloud to one point a voxel, as Open3D does."""

import numpy as np

from ...datasets.extras import require


def voxel_means(points: np.ndarray, size: float) -> np.ndarray:
    """The mean of the points in each voxel. The grid starts half a voxel below the lowest coordinates."""
    points = np.asfortranarray(points, np.float64)  # NumPy is slow along rows of three.
    cells = np.floor((points - (points.min(0) - size / 2)) / size).astype(np.int64)
    _, voxel, counts = np.unique(
        np.ravel_multi_index(tuple(cells.T), cells.max(0) + 1), return_inverse=True, return_counts=True
    )
    return np.stack([np.bincount(voxel, column) for column in points.T], 1) / counts[:, None]


def require_open3d() -> None:
    require("open3d", "matching shipped features to their points", "open3d")


def voxel_means_in_open3d_order(points: np.ndarray, size: float) -> np.ndarray:
    """The same points in the order of Open3D's hash map, which NeRF2Physics' stored features follow."""
    require_open3d()
    import open3d

    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(np.array(points, np.float64)))
    return np.array(cloud.voxel_down_sample(size).points)
