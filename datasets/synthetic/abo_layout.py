"""Photograph an object as ABO-500 does, and write the files that NeRF2Physics makes of the photos."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ..camera import Camera
from ..formats.captures import abo_scene
from ..formats.ply import write_points
from ..geometry.mesh import Mesh, unit_vectors
from ..threads import thread_map
from .renderer import Picture, Renderer
from .stage import look_at

_FOCAL = 1406.7 / 1024
"""In widths of the picture: ABO-500's 40 degree field of view."""
_ELEVATIONS = np.radians((-5, 75))
_CLOUD_POINTS = 100_000
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


@dataclass(frozen=True, eq=False)
class Shoot:
    renderer: Renderer
    cameras: list[Camera]
    names: list[str]
    pictures: list[Picture]
    points: np.ndarray
    """(N, 3): the cloud, in metres."""
    point_meshes: np.ndarray
    """(N,): the mesh on which each point lies."""


def write_abo_scene(folder: Path, meshes: list[Mesh], views: int, size: int, rng: np.random.Generator) -> Shoot:
    """The depths and the cloud are exact, where the real dataset's come from a NeRF."""
    renderer, cameras = Renderer(meshes), _cameras(meshes, views, size, rng)
    names = [f"view_{index:02}" for index in range(views)]
    for inner in (abo_scene.IMAGES, abo_scene.DEPTHS):
        (folder / inner).mkdir(parents=True)

    def photograph(index: int) -> tuple[Picture, np.ndarray]:
        return _photograph(folder, names[index], renderer, cameras[index])

    pictures, points = zip(*thread_map(photograph, range(views)), strict=True)
    seen = np.concatenate(points)
    kept = rng.choice(len(seen), min(len(seen), _CLOUD_POINTS), replace=False)
    colours = np.concatenate([picture.colour[picture.mesh >= 0] for picture in pictures])
    shown = np.concatenate([picture.mesh[picture.mesh >= 0] for picture in pictures])
    _write_transforms(folder, cameras, names)
    _write_cloud(folder, seen[kept], colours[kept], cameras)
    return Shoot(renderer, cameras, names, list(pictures), seen[kept], shown[kept])


def normalisation(cameras: list[Camera]) -> tuple[np.ndarray, float]:
    """nerfstudio's default [R | t] and scale: the mean up is turned to z, and the cameras fit within 1 of 0."""
    from scipy.spatial.transform import Rotation

    up = unit_vectors(-np.mean([camera.world_to_camera[1, :3] for camera in cameras], axis=0))
    rotation = Rotation.align_vectors([0, 0, 1], up)[0].as_matrix()
    centres = np.array([camera.centre for camera in cameras]) @ rotation.T
    return np.c_[rotation, -centres.mean(0)], float(1 / np.abs(centres - centres.mean(0)).max())


def _cameras(meshes: list[Mesh], views: int, size: int, rng: np.random.Generator) -> list[Camera]:
    """Spread evenly over a dome, in no order, two diagonals of the bounding box away from its middle."""
    vertices = np.concatenate([mesh.vertices[np.unique(mesh.faces)] for mesh in meshes])
    low, high = vertices.min(0), vertices.max(0)
    middle, distance = (low + high) / 2, 2 * np.linalg.norm(high - low)
    steps = rng.permutation(views)
    rise = np.interp(steps + 0.5, (0, views), np.sin(_ELEVATIONS))
    turn, level = steps * _GOLDEN_ANGLE + rng.uniform(0, 2 * np.pi), np.sqrt(1 - rise**2)
    eyes = middle + distance * np.c_[level * np.cos(turn), level * np.sin(turn), rise]
    return [look_at(eye, middle, size, size, _FOCAL * size) for eye in eyes]


def _photograph(folder: Path, name: str, renderer: Renderer, camera: Camera) -> tuple[Picture, np.ndarray]:
    rays = camera.rays()
    picture = renderer.shade(renderer.caster.cast_rays(camera.centre, rays))
    seen = picture.mesh >= 0
    rgba = np.dstack([picture.colour, np.uint8(255) * seen])
    Image.fromarray(rgba).save(folder / abo_scene.IMAGES / f"{name}.png", compress_level=1)
    offsets = rays[seen] * picture.depth[seen, None]
    distance = np.zeros((*seen.shape, 1), np.float32)
    distance[seen, 0] = np.linalg.norm(offsets, axis=1)
    # Without a time in the header, the same seed gives the same bytes.
    with gzip.GzipFile(folder / abo_scene.DEPTHS / (name + abo_scene.DEPTH_SUFFIX), "wb", 1, mtime=0) as file:
        np.save(file, distance)
    return picture, camera.centre + offsets


def _write_transforms(folder: Path, cameras: list[Camera], names: list[str]) -> None:
    (focal, _, cx), (_, _, cy) = cameras[0].intrinsics[:2]
    frames = [
        {
            "file_path": f"{abo_scene.IMAGES}/{name}.png",
            "transform_matrix": (np.linalg.inv(camera.world_to_camera) * (1, -1, -1, 1)).tolist(),
        }
        for camera, name in zip(cameras, names, strict=True)
    ]
    lens = {"fl_x": focal, "fl_y": focal, "cx": cx - 0.5, "cy": cy - 0.5, "w": cameras[0].width, "h": cameras[0].height}
    (folder / abo_scene.TRANSFORMS).write_text(json.dumps({"camera_model": "OPENCV", **lens, "frames": frames}))


def _write_cloud(folder: Path, points: np.ndarray, colours: np.ndarray, cameras: list[Camera]) -> None:
    transform, scale = normalisation(cameras)
    (folder / abo_scene.DATAPARSER).write_text(json.dumps({"transform": transform.tolist(), "scale": scale}))
    normalised = scale * (points @ transform[:, :3].T + transform[:, 3])
    write_points(folder / abo_scene.CLOUD, normalised, colours)
