"""A splat with the faults of a trained one, made without training."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..gaussians import Gaussians, sh_of_colours
from ..geometry.mesh import sample_surface, unit_vectors
from .shapes import waves
from .stage import Stage

_LARGE, _ADRIFT, _FLOATING = 0.04, 0.08, 0.02
"""The shares of Gaussians that are oversized, a little off their surface, and in mid-air."""


def seen_surface(stage: Stage, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Positions, normals, spacings and colours of points where some view sees a surface, in dense and thin patches."""
    samples = []
    for item in stage.items:
        vertices, triangles = item.mesh.vertices, item.mesh.triangles
        points, normals = sample_surface(vertices, triangles, int(2 * item.mesh.area / item.grain**2) + 1, rng)
        share = np.clip(0.5 * np.exp(0.6 * waves(points, 15 * item.grain, rng)), 0.1, 1)
        kept = rng.random(len(points)) < share
        samples.append((points[kept], normals[kept], item.grain / np.sqrt(2 * share[kept])))
    points, normals, spacings = map(np.concatenate, zip(*samples, strict=True))
    seen, colours = stage.sightings(points)
    kept = seen.any(axis=0)
    return points[kept], normals[kept], spacings[kept], colours[kept]


def imperfect_splat(stage: Stage, rng: np.random.Generator) -> Gaussians:
    means, normals, spacings, colours = seen_surface(stage, rng)
    count = len(means)
    large, adrift, floating = (rng.random(count) < share for share in (_LARGE, _ADRIFT, _FLOATING))

    scales = spacings[:, None] * (0.75, 0.55, 0.12) * rng.lognormal(0, 0.3, (count, 3))
    opacities = rng.beta(4, 1.3, count)
    means = means + normals * (spacings * rng.normal(0, 0.2, count))[:, None]
    scales[large] *= 2.5
    opacities[large] *= 0.5
    means[adrift] += rng.normal(0, 1, (adrift.sum(), 3)) * spacings[adrift, None]

    # Training leaves floaters between a camera and what it looks at, in that thing's colour.
    eyes = rng.choice([camera.centre for camera in stage.cameras], floating.sum())
    means[floating] += (eyes - means[floating]) * rng.uniform(0.03, 0.6, (floating.sum(), 1))
    scales[floating] = scales[floating].mean(axis=1, keepdims=True)
    opacities[floating] *= 0.35

    across = unit_vectors(np.cross(normals, rng.normal(size=(count, 3))))
    axes = Rotation.from_matrix(np.stack([across, np.cross(normals, across), normals], axis=-1))
    quats = (Rotation.from_rotvec(rng.normal(0, 0.15, (count, 3))) * axes).as_quat(scalar_first=True)
    return Gaussians(means, quats, scales, opacities, sh_of_colours(colours / 255))
