"""Writes a stage as a ScanNet++ v2 scene."""

import json
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from ..camera import Camera, focal_and_centre
from ..capture import Lens
from ..formats.mesh_ply import write_mesh_ply
from ..scannetpp import ANONYMISED, FOLDERS, LABELLED_MESH, MESH, NERFSTUDIO_AXES
from ..threads import thread_map
from .shapes import merge
from .splat import seen_surface
from .stage import Stage

_FISHEYE = (-0.03, -0.004, 0.0, 0.0)
_SPARSE_POINTS = 4000


def _write_lines(path: Path, lines: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _spaced(*values: object) -> str:
    return " ".join(map(str, values))


def write_metadata(folder: Path, names: list[str]) -> None:
    _write_lines(folder / "semantic_classes.txt", names)
    _write_lines(folder / "semantic_benchmark/top100.txt", names)
    rows = ['"{}",1,,'.format(name.replace('"', '""')) for name in names]
    _write_lines(
        folder / "semantic_benchmark/map_benchmark.csv", ["class,count,semantic_map_to,instance_map_to", *rows]
    )


def write_scannetpp(folder: Path, stage: Stage, names: list[str], rng: np.random.Generator) -> None:
    _write_scans(folder, stage, names)
    lens, stems = _lens(stage.cameras[0]), [f"DSC{index + 1:05}" for index in range(len(stage.cameras))]
    _write_photos(folder / "dslr", stage, lens, stems)
    _write_colmap(folder / "dslr/colmap", stage, lens, stems, rng)
    frames = [
        {"file_path": f"{stem}.JPG", "mask_path": f"{stem}.png", "is_bad": False}
        | {"transform_matrix": (NERFSTUDIO_AXES @ np.linalg.inv(camera.world_to_camera) * (1, -1, -1, 1)).tolist()}
        for stem, camera in zip(stems, stage.cameras, strict=True)
    ]
    for kind, model, intrinsics, coefficients in (
        ("fisheye", "OPENCV_FISHEYE", lens.intrinsics, _FISHEYE),
        ("undistorted", "PINHOLE", stage.cameras[0].intrinsics, (0, 0, 0, 0)),
    ):
        keys = "fl_x", "fl_y", "cx", "cy", "k1", "k2", "k3", "k4"
        numbers = focal_and_centre(intrinsics) + coefficients
        transforms = dict(zip(keys, numbers, strict=True)) | {"w": lens.width, "h": lens.height, "camera_model": model}
        transforms |= {"frames": frames[:-1], "test_frames": frames[-1:]}
        _write_lines(folder / "dslr" / FOLDERS[kind][2], [json.dumps(transforms)])


def _write_scans(folder: Path, stage: Stage, names: list[str]) -> None:
    mesh = merge([item.mesh for item in stage.items])
    item_of = np.repeat(np.arange(len(stage.items)), [len(item.mesh.vertices) for item in stage.items])
    labels = np.array([names.index(item.name) if item.name else -100 for item in stage.items], np.int32)[item_of]
    groups = [
        {"id": index + 1, "objectId": index + 1, "label": item.name, "segments": [index]}
        for index, item in enumerate(stage.items)
        if item.name
    ]
    _write_lines(folder / "scans/segments.json", [json.dumps({"segIndices": item_of.tolist()})])
    _write_lines(folder / "scans/segments_anno.json", [json.dumps({"segGroups": groups})])
    _write_lines(folder / ANONYMISED, [])
    for name, extra in ((MESH, {}), (LABELLED_MESH, {"label": labels})):
        write_mesh_ply(folder / name, mesh.vertices, mesh.triangles, mesh.vertex_colours(), per_vertex=extra)


def _distorted(angle: np.ndarray) -> np.ndarray:
    return angle * np.polynomial.polynomial.polyval(angle**2, (1, *_FISHEYE))


def _lens(camera: Camera) -> Lens:
    """A fisheye that spans as much from left to right as the camera does."""
    intrinsics = camera.intrinsics.copy()
    intrinsics[0, 0] = intrinsics[1, 1] = camera.width / 2 / _distorted(np.arctan(camera.width / 2 / intrinsics[0, 0]))
    return Lens("fisheye", intrinsics, _FISHEYE, camera.width, camera.height)


def _write_photos(dslr: Path, stage: Stage, lens: Lens, stems: list[str]) -> None:
    plane = Camera(np.eye(4), lens.intrinsics, lens.width, lens.height).rays()[..., :2]
    radius, angles = np.linalg.norm(plane, axis=-1, keepdims=True), np.linspace(0, 1.8, 2000)
    angle = np.interp(radius, _distorted(angles), angles)
    rays = np.concatenate([plane / np.maximum(radius, 1e-12) * np.sin(angle), np.cos(angle)], axis=-1)
    valid = Image.new("L", (lens.width, lens.height), 255)

    def write_view(view: int) -> None:
        camera = stage.cameras[view]
        hits = stage.renderer.caster.cast_rays(camera.centre, rays @ camera.world_to_camera[:3, :3])
        for kind, picture in (("fisheye", stage.renderer.shade(hits)), ("undistorted", stage.pictures[view])):
            photos, masks = (dslr / name for name in FOLDERS[kind][:2])
            photos.mkdir(parents=True, exist_ok=True)
            masks.mkdir(exist_ok=True)
            Image.fromarray(picture.colour).save(photos / f"{stems[view]}.JPG", quality=92)
            valid.save(masks / f"{stems[view]}.png")

    list(thread_map(write_view, range(len(stage.pictures))))


def _write_colmap(folder: Path, stage: Stage, lens: Lens, stems: list[str], rng: np.random.Generator) -> None:
    points, _, spacings, _ = seen_surface(stage, rng)
    chosen = rng.permutation(len(points))[:_SPARSE_POINTS]
    seen, colours = stage.sightings(points[chosen])
    points = points[chosen] + rng.normal(0, 0.1, (len(chosen), 3)) * spacings[chosen, None]
    images, tracks = [], [[] for _ in points]
    for view, camera in enumerate(stage.cameras):
        rotation, shift = camera.world_to_camera[:3, :3], camera.world_to_camera[:3, 3]
        pose = (*Rotation.from_matrix(rotation).as_quat(scalar_first=True), *shift)
        observed = np.flatnonzero(seen[view])
        local = points[observed] @ rotation.T + shift
        radius = np.linalg.norm(local[:, :2], axis=1, keepdims=True)
        plane = local[:, :2] / radius * _distorted(np.arctan2(radius, local[:, 2:]))
        pixels = (plane * lens.intrinsics[0, 0] + lens.intrinsics[:2, 2]).tolist()
        images.append(_spaced(view + 1, *pose, 1, f"{stems[view]}.JPG"))
        images.append(" ".join(f"{u:.2f} {v:.2f} {point + 1}" for (u, v), point in zip(pixels, observed, strict=True)))
        for place, point in enumerate(observed):
            tracks[point] += [view + 1, place]
    camera = _spaced(1, "OPENCV_FISHEYE", lens.width, lens.height, *focal_and_centre(lens.intrinsics), *_FISHEYE)
    rows = zip(points.round(5).tolist(), colours.astype(int).tolist(), tracks, strict=True)
    _write_lines(folder / "cameras.txt", [camera])
    _write_lines(folder / "images.txt", images)
    _write_lines(
        folder / "points3D.txt", [_spaced(i + 1, *xyz, *rgb, 0.5, *track) for i, (xyz, rgb, track) in enumerate(rows)]
    )
