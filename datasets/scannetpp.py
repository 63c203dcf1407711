"""ScanNet++ v2: DSLR photos and their poses. The annotation is read in scannetpp_truth.py."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from .camera import Camera, focal_and_centre
from .capture import Capture, Frame
from .class_map import ClassMap, load_classes, refuse_unmatched
from .errors import InputError, refuse_missing, unknown_name, wrong_level
from .formats.captures.colmap import find_points, model_suffix, read_colmap
from .formats.captures.transforms import read_transforms
from .formats.mesh_ply import check_mesh
from .formats.stems import scene_folders
from .formats.text import read_json, read_lines, read_start
from .options import InputPath
from .scannetpp_truth import Benchmark, ScanNetPPTruth
from .semantic import SemanticDataset, SemanticScene
from .splat_file import find_splat

NERFSTUDIO_AXES = np.array([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1.0]])
"""Between the mesh's frame and that of the dataset's nerfstudio files, either way."""
FOLDERS = {
    "fisheye": ("resized_images", "resized_anon_masks", "nerfstudio/transforms.json"),
    "undistorted": (
        "resized_undistorted_images",
        "resized_undistorted_masks",
        "nerfstudio/transforms_undistorted.json",
    ),
}
"""Under `dslr/`: the photos, their anonymisation masks, and their nerfstudio file."""
MESH = "scans/mesh_aligned_0.05.ply"
LABELLED_MESH = "scans/mesh_aligned_0.05_semantic.ply"
ANONYMISED = "scans/mesh_aligned_0.05_mask.txt"
_POSE_TOLERANCE = 0.02


class ScanNetPP(SemanticDataset):
    """ScanNet++ v2: DSLR photos, with masks and visibility rendered from the annotated mesh."""

    citation = "scannetpp"

    root: InputPath
    """The folder that holds `data/` (or `validation_data/`), `metadata/` and `splits/`."""
    split: str | None = None
    """A file of `splits/`, such as `nvs_sem_val`. By default, every scene on disk."""
    images: Literal["fisheye", "undistorted"] = "fisheye"
    """Fisheye photos are undistorted to the camera that COLMAP would choose, as in the lifter's paper."""
    poses: Literal["colmap", "nerfstudio"] = "colmap"
    max_side: int = Field(1600, ge=16)
    """Frames are shrunk until their long side is at most this."""
    downscale: float = Field(2, ge=1)
    """Training and voting use the frames' size divided by this."""
    classes: ClassMap = "scannetpp"
    """Also takes `top100`, the classes of the official benchmark."""

    def available(self) -> list[str]:
        if self.split is None:
            return sorted(self._folders())
        splits = {path.stem: path for path in (self.root / "splits").glob("*.txt")}
        if (name := self.split.removesuffix(".txt")) not in splits:
            raise InputError(f"{self.root / 'splits'}: {unknown_name('split', name, splits)}")
        return read_lines(splits[name])

    def scene(self, scene_id: str) -> SemanticScene:
        folder = self._folder(scene_id)
        check_mesh(folder / MESH)
        return SemanticScene(
            id=scene_id,
            capture=self._capture(folder / "dslr"),
            classes=Benchmark.under(self.root).classes() if self.classes == "top100" else load_classes(self.classes),
            mesh=folder / MESH,
            splat=find_splat(self.splat, scene_id, folder),
            downscale=self.downscale,
        )

    def truth(self, scene_id: str) -> ScanNetPPTruth:
        folder = self._folder(scene_id)
        truth = ScanNetPPTruth(
            mesh=folder / MESH,
            labelled_mesh=folder / LABELLED_MESH,
            segments=folder / "scans/segments.json",
            groups=folder / "scans/segments_anno.json",
            raw_names=self.root / "metadata/semantic_classes.txt",
            anonymised=folder / ANONYMISED,
            benchmark=Benchmark.under(self.root),
        )
        if not truth.groups.exists() and not truth.labelled_mesh.exists():
            raise InputError(f"{folder / 'scans'}: holds no annotation. That of the test splits is not public")
        for path in (truth.segments, truth.groups, truth.raw_names):
            read_start(path)
        if self.classes not in ("scannetpp", "top100"):
            refuse_unmatched(load_classes(self.classes), read_lines(truth.raw_names), truth.raw_names)
        if (labelled := check_mesh(truth.labelled_mesh, vertex="label")) != (count := check_mesh(truth.mesh)):
            raise InputError(f"{truth.labelled_mesh} has {labelled:,} vertices, and {truth.mesh.name} has {count:,}")
        return truth

    def _folders(self) -> dict[str, Path]:
        parents = [self.root / name for name in ("validation_data", "data") if (self.root / name).is_dir()]
        if not parents:
            hint = wrong_level(self.root, lambda near: (near / "metadata").is_dir())
            raise InputError(
                f"{self.root}: no `data` folder here. `root` is the folder with `data` and `metadata`{hint}"
            )
        return {folder.name: folder for parent in parents for folder in scene_folders(parent)}

    def _folder(self, scene_id: str) -> Path:
        if folder := self._folders().get(scene_id):
            return folder
        raise InputError(f"{self.root / 'data' / scene_id}: no such folder. Download it, or list some `scenes:`")

    def _capture(self, dslr: Path) -> Capture:
        photos, masks, transforms = (dslr / name for name in FOLDERS[self.images])
        other = next(kind for kind in FOLDERS if kind != self.images)
        if not photos.is_dir():
            hint = f"; set `images: {other}` to use the photos there are" if (dslr / FOLDERS[other][0]).is_dir() else ""
            raise InputError(f"{photos}: no such folder{hint}")
        if self.poses == "nerfstudio":
            capture = _read_nerfstudio(transforms, photos)
            _check_against_colmap(capture, transforms, dslr / "colmap", photos)
        elif model_suffix(dslr / "colmap") is None and transforms.is_file():
            raise InputError(f"{dslr / 'colmap'}: no COLMAP model here; set `poses: nerfstudio` to use {transforms}")
        else:
            capture = read_colmap(dslr / "colmap", photos)
            if self.images == "undistorted":  # The COLMAP camera is that of the fisheye photos.
                pinhole = read_transforms(transforms, photos).cameras[0]
                frames = (
                    _through(frame, pinhole.intrinsics, pinhole.width, pinhole.height) for frame in capture.frames
                )
                capture = replace(capture, frames=tuple(replace(frame, lens=None) for frame in frames))
        refuse_missing(photos, "photo", capture.missing)
        mask_of = {frame.name: masks / f"{frame.name}.png" for frame in capture.frames} if masks.is_dir() else {}
        refuse_missing(masks, "anonymisation mask", [name for name, path in mask_of.items() if not path.is_file()])
        frames = (replace(self._sized(frame), valid_mask=mask_of.get(frame.name)) for frame in capture.frames)
        return Capture(tuple(frames), points_file=find_points(dslr / "colmap"))

    def _sized(self, frame: Frame) -> Frame:
        if (lens := frame.lens) and lens.model == "fisheye":
            parameters = (*focal_and_centre(lens.intrinsics), *lens.coefficients)
            frame = _through(frame, *_colmap_pinhole(lens.width, lens.height, parameters))
        return frame.shrunk_to(self.max_side)


def _through(frame: Frame, intrinsics: np.ndarray, width: int, height: int) -> Frame:
    return replace(frame, camera=Camera(frame.camera.world_to_camera, intrinsics, width, height))


@cache
def _colmap_pinhole(width: int, height: int, parameters: tuple[float, ...]) -> tuple[np.ndarray, int, int]:
    """The widest pinhole camera without blank pixels, as `colmap image_undistorter` chooses it."""
    import pycolmap

    fisheye = pycolmap.Camera(model="OPENCV_FISHEYE", width=width, height=height, params=list(parameters))
    pinhole = pycolmap.undistort_camera(pycolmap.UndistortCameraOptions(), fisheye)
    return np.array(pinhole.calibration_matrix()), pinhole.width, pinhole.height


def _read_nerfstudio(transforms: Path, photos: Path) -> Capture:
    capture = read_transforms(transforms, photos)
    if read_json(transforms).get("applied_transform") is not None:  # Then the reader has undone it.
        return capture
    frames = (
        replace(frame, camera=replace(frame.camera, world_to_camera=frame.camera.world_to_camera @ NERFSTUDIO_AXES))
        for frame in capture.frames
    )
    return replace(capture, frames=tuple(frames))


def _check_against_colmap(capture: Capture, transforms: Path, model: Path, photos: Path) -> None:
    """COLMAP's points vouch for COLMAP's poses only."""
    if model_suffix(model) is None:
        return
    colmap = {frame.name: frame.camera for frame in read_colmap(model, photos).frames}
    offsets = [
        np.linalg.norm(_point_ahead(frame.camera) - _point_ahead(colmap[frame.name]))
        for frame in capture.frames
        if frame.name in colmap
    ]
    if offsets and (offset := np.median(offsets)) > _POSE_TOLERANCE:
        raise InputError(
            f"{transforms}: its views lie a median of {offset:.3g} m from those of {model}. Likely cause: "
            "it was made anew, without the dataset's axes (y, x, -z). Set `poses: colmap`"
        )


def _point_ahead(camera: Camera) -> np.ndarray:
    """It moves with a camera's position and with its direction."""
    return camera.centre + camera.world_to_camera[2, :3]
