"""What COLMAP models and transforms.json share: camera models, and poses paired with the photos on disk."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...camera import Camera
from ...capture import Capture, DepthFile, Frame, Lens
from ...errors import InputError, repeated
from ..pictures import check_aspect, picture_size
from ..stems import PICTURE_SUFFIXES, long_stem, natural_key, without_suffix

FISHEYE_COEFFICIENTS = "k1", "k2", "k3", "k4"
OPENCV_COEFFICIENTS = "k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"


@dataclass(frozen=True, eq=False)
class PosedPhoto:
    photo: Path
    """As the pose file names it; it may be missing, or have another suffix."""
    camera: Camera
    """At the size that the pose file states."""
    fisheye: bool = False
    coefficients: tuple[float, ...] = ()
    valid_mask: Path | None = None
    depth_file: DepthFile | None = None


def pinhole(where: str, pose: np.ndarray, fx: float, fy: float, cx: float, cy: float, size: Sequence[float]) -> Camera:
    if not all(1 <= side < 1e6 for side in size):
        raise InputError(f"{where}: {size[0]} x {size[1]} is not a picture's size")
    try:
        return Camera(pose, np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), round(size[0]), round(size[1]))
    except ValueError as error:
        raise InputError(f"{where}: {error}") from None


class PhotoFinder:
    """Finds a photo under its own name or, if it was converted since, under its stem."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, list[str]]] = {}

    def __call__(self, photo: Path) -> Path | None:
        if os.path.isfile(photo):  # noqa: PTH113 (unlike Path.is_file, it never raises)
            return photo
        if photo.parent not in self._folders:
            stems = self._folders[photo.parent] = {}
            for path in photo.parent.iterdir() if os.path.isdir(photo.parent) else ():  # noqa: PTH112
                if path.suffix.lower() in PICTURE_SUFFIXES and path.is_file():
                    stems.setdefault(path.stem, []).append(path.name)
        found = sorted(self._folders[photo.parent].get(without_suffix(photo.name), []))
        if len(found) > 1:
            raise InputError(f"{photo.parent}: {' and '.join(found)} each fit the pose of '{photo.name}'; keep one")
        return photo.with_name(found[0]) if found else None


def _frame_names(source: Path, photos: list[Path]) -> list[str]:
    names = [without_suffix(photo.name) for photo in photos]
    if repeated(names):  # As in a rig, with a folder for each camera.
        folders = [Path(os.path.abspath(photo)).parent for photo in photos]
        common = os.path.commonpath(folders)
        names = [long_stem(folder.relative_to(common) / p.name) for folder, p in zip(folders, photos, strict=True)]
    if twice := repeated(names):
        raise InputError(f"{source}: more than one pose for the photo '{twice[0]}'")
    return names


def _frame(name: str, posed: PosedPhoto, photo: Path) -> Frame:
    size = picture_size(photo)
    check_aspect(photo, size, (posed.camera.width, posed.camera.height))
    camera, lens = posed.camera.resized(*size), None
    if posed.fisheye or any(posed.coefficients):  # Without coefficients, a fisheye is still no pinhole.
        lens = Lens("fisheye" if posed.fisheye else "opencv", camera.intrinsics, posed.coefficients, *size)
    return Frame(name, camera, photo, lens, posed.valid_mask, posed.depth_file)


def assemble(source: Path, posed_photos: Sequence[PosedPhoto]) -> Capture:
    """Frames in natural name order, each at the size of its photo on disk."""
    if not posed_photos:
        raise InputError(f"{source}: holds no posed photos")
    names = _frame_names(source, [posed.photo for posed in posed_photos])
    find, frames, missing = PhotoFinder(), [], []
    for name, posed in sorted(zip(names, posed_photos, strict=True), key=lambda pair: natural_key(pair[0])):
        if photo := find(posed.photo):
            frames.append(_frame(name, posed, photo))
        else:
            missing.append(name)
    if not frames:
        raise InputError(f"{source}: none of its {len(missing)} photos is on disk; one is {posed_photos[0].photo}")
    return Capture(tuple(frames), missing=tuple(missing))
