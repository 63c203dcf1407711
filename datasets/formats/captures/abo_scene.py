"""One scene's folder as ABO-500 and NeRF2Physics lay it out."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...capture import Capture, DepthFile, Frame
from ...errors import InputError, refuse_missing
from ...objects import Cloud, ObjectScene, PatchFeatures
from ..ply import read_ply_header
from ..similarity import read_dataparser
from ..text import read_json
from .transforms import read_transforms

IMAGES, TRANSFORMS, ANSWERS = "images", "transforms.json", "info.json"
RECONSTRUCTION = "ns"
CLOUD, DATAPARSER, DEPTHS = "ns/point_cloud.ply", "ns/dataparser_transforms.json", "ns/renders/depth"
DEPTH_SUFFIX = ".npy.gz"
_FEATURES = ("features/patch_features_ps56.pt", "features/is_visible_ps56.pt", "features/voxel_size_ps56.json")


def read_abo_scene(folder: Path, scene_id: str) -> ObjectScene:
    """Whatever the folder holds: each of the photos, depths, cloud, features and answers may be absent."""
    cloud, answers = _cloud(folder), folder / ANSWERS
    return ObjectScene(
        id=scene_id,
        capture=_capture(folder, cloud),
        cloud=cloud,
        features=_features(folder),
        answers=answers if answers.is_file() else None,
    )


def _capture(folder: Path, cloud: Cloud | None) -> Capture | None:
    if not any((folder / IMAGES).glob("[!.]*")):
        return None
    capture = read_transforms(folder / TRANSFORMS)
    refuse_missing(folder, "photo", capture.missing)
    stated_width, depths = read_json(folder / TRANSFORMS).get("w"), folder / DEPTHS
    frames = [_centred(frame, stated_width) for frame in capture.frames]
    if any(depths.glob(f"*{DEPTH_SUFFIX}")):
        frames = [replace(frame, depth_file=_depth_file(depths / (frame.name + DEPTH_SUFFIX))) for frame in frames]
    if cloud is None:
        return replace(capture, frames=tuple(frames))
    return Capture(tuple(frames), cloud.path, points_to_world=read_dataparser(folder / DATAPARSER))


def _centred(frame: Frame, stated_width: float | None) -> Frame:
    """This layout puts pixel centres on whole numbers: the middle of 1024 pixels is 511.5."""
    intrinsics = frame.camera.intrinsics.copy()
    intrinsics[:2, 2] += 0.5 * frame.camera.width / float(stated_width or frame.camera.width)
    return replace(frame, camera=replace(frame.camera, intrinsics=intrinsics))


def _depth_file(path: Path) -> DepthFile:
    if not path.is_file():
        raise InputError(f"{path}: no such file, though other frames have a depth map")
    return DepthFile(path, along_ray=True)


def _cloud(folder: Path) -> Cloud | None:
    if not (folder / CLOUD).exists():
        return None
    read_ply_header(folder / CLOUD)
    normalisation = np.linalg.inv(read_dataparser(folder / DATAPARSER))
    scale = float(read_json(folder / DATAPARSER)["scale"])
    return Cloud(folder / CLOUD, normalisation[:3] / scale, scale)


def _features(folder: Path) -> PatchFeatures | None:
    features, visibility, voxels = (folder / name for name in _FEATURES)
    if not features.exists():
        return None
    if not visibility.is_file():
        raise InputError(f"{visibility}: no such file, and {features.name} can't be used without it")
    size = given.get("voxel_size") if isinstance(given := read_json(voxels), dict) else None
    if not isinstance(size, float) or not 0 < size < 1:
        raise InputError(f'{voxels}: must give the normalised voxel size, as in {{"voxel_size": 0.01}}')
    return PatchFeatures(features, visibility, size)
