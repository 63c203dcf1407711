"""Finding the poses, photos and masks in a user's folder."""

import os
from dataclasses import replace
from pathlib import Path

from ...capture import Capture
from ...errors import InputError, wrong_level
from ..pictures import is_black_and_white
from ..stems import StemIndex, natural_key
from ..text import read_json
from .colmap import find_points, model_suffix, read_colmap
from .transforms import read_transforms

_MODEL_PLACES = ("sparse/0", "sparse", "colmap/sparse/0", "colmap/sparse", "colmap/0", "colmap", "colmap_text", ".")
_PHOTO_PLACES = ("images", "images_2", "images_4", "images_8", "rgb")
"""Not `input`: there the Inria scripts keep the photos from before undistortion, which sparse/0 does not fit."""
MASKS_FOLDER = "masks"


def _find_model(folder: Path) -> Path | None:
    if model := next((folder / place for place in _MODEL_PLACES if model_suffix(folder / place)), None):
        return model
    others = [path for place in ("sparse", "colmap/sparse") for path in folder.glob(f"{place}/*") if model_suffix(path)]
    if len(others) > 1:
        raise InputError(f"{folder}: holds several COLMAP models and none is sparse/0; give the one to use that name")
    return others[0] if others else None


def _find_transforms(folder: Path) -> Path | None:
    found = {path.name.lower(): path for path in folder.iterdir() if Path(path.name.lower()).match("transforms*.json")}
    if usual := found.get("transforms.json") or found.get("transforms_train.json"):
        return usual
    if len(found) > 1:
        names = ", ".join(sorted(found, key=natural_key))
        raise InputError(f"{folder}: holds {names}; name the one to use in place of the folder")
    return next(iter(found.values()), None)


def _photos(folder: Path) -> Path:
    return next((folder / place for place in _PHOTO_PLACES if (folder / place).is_dir()), folder)


def _is_capture(folder: Path) -> bool:
    return bool(_find_transforms(folder) or (_photos(folder) != folder and _find_model(folder)))


def _leads_back_to_colmap(transforms: Path) -> bool:
    given = read_json(transforms)
    return isinstance(given, dict) and given.get("applied_transform") is not None


def find_poses(folder: Path) -> Path:
    """A COLMAP model's folder or a transforms file. With both, the world is always COLMAP's."""
    if folder.is_file() and folder.suffix.lower() == ".json":
        return folder
    if not folder.is_dir():
        raise InputError(f"{folder}: " + ("a capture is a folder" if folder.exists() else "no such folder"))
    if not (model := _find_model(folder)):
        if transforms := _find_transforms(folder):
            return transforms
        raise InputError(
            f"{folder}: no camera poses here: expected a COLMAP model (sparse/0/cameras.bin and images.bin, or .txt) "
            "or transforms.json" + (wrong_level(folder, _is_capture) or ". For bare photos, run COLMAP first")
        )
    transforms = folder / "transforms.json"
    return transforms if transforms.is_file() and _leads_back_to_colmap(transforms) else model


def _with_masks(capture: Capture, folder: Path) -> Capture:
    """A folder of label images under that name is left alone: it would hide all the background."""
    if not folder.is_dir():
        return capture
    index = StemIndex(folder)
    found = [frame.valid_mask or index.find(frame.name) for frame in capture.frames]
    masks = list(filter(None, found))
    if not is_black_and_white(masks[:: len(masks) // 8 + 1]):
        return capture
    frames = (replace(frame, valid_mask=mask) for frame, mask in zip(capture.frames, found, strict=True))
    return replace(capture, frames=tuple(frames))


def read_capture(folder: str | Path) -> Capture:
    """The posed photos in a folder with a COLMAP model or a transforms.json, or those of one such JSON file."""
    folder = Path(os.path.abspath(folder))
    poses = find_poses(folder)
    if poses.is_dir():
        try:
            capture = read_colmap(poses, _photos(folder))
        except InputError as error:  # A model's own folder has poses, and no photos.
            raise InputError(f"{error}{wrong_level(folder, _is_capture) if poses == folder else ''}") from None
    else:
        capture, folder = read_transforms(poses), poses.parent
        if capture.points_file is None and (model := _find_model(folder)) and _leads_back_to_colmap(poses):
            capture = replace(capture, points_file=find_points(model))
    return _with_masks(capture, folder / MASKS_FOLDER)
