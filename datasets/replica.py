"""Replica: the release's labelled meshes, with the sequences that Semantic-NeRF or vMAP rendered from them."""

from pathlib import Path

import numpy as np
from pydantic import Field

from .camera import Camera
from .capture import Capture, DepthFile, Frame
from .class_map import ClassMap, load_classes, refuse_unmatched
from .errors import InputError, refuse_missing, unknown_name, wrong_level
from .formats.mesh_ply import check_mesh
from .formats.pictures import picture_size
from .formats.stems import scene_folders
from .formats.text import read_lines
from .options import InputPath
from .replica_truth import ReplicaTruth, read_info
from .semantic import SemanticDataset, SemanticScene
from .splat_file import find_splat

_DEFAULT_SEQUENCES = ("Sequence_2", "imap/00")
_SCENE_KINDS = ("room_", "office_", "apartment_", "frl_apartment_", "hotel_")
_TRAJECTORY = "traj_w_c.txt"


def _read_trajectory(path: Path) -> np.ndarray:
    """(N, 4, 4) camera-to-world matrices."""
    try:
        poses = np.array(" ".join(read_lines(path)).replace(",", " ").split(), float).reshape(-1, 4, 4)
    except ValueError:
        raise InputError(f"{path}: expected 16 numbers for each pose, a 4 x 4 matrix row by row") from None
    if not len(poses):
        raise InputError(f"{path}: holds no pose")
    rotations = poses[:, :3, :3]
    rigid = np.isclose(rotations @ rotations.transpose(0, 2, 1), np.eye(3), atol=1e-2).all(axis=(1, 2))
    rigid &= np.isclose(poses[:, 3], (0, 0, 0, 1)).all(axis=1) & np.isfinite(poses).all(axis=(1, 2))
    if not rigid.all():
        raise InputError(f"{path}: pose {rigid.argmin() + 1} is not a rotation and a shift, written row by row")
    return poses


class Replica(SemanticDataset):
    """Replica's labelled meshes with Semantic-NeRF's or vMAP's rendered sequences."""

    citation = "replica"

    root: InputPath
    """The folder of scenes, each with its sequences."""
    meshes: InputPath | None = None
    """The release's folder of scenes, if the meshes are not under `root`."""
    sequence: str | None = None
    """Its folder within a scene. By default `Sequence_2`, as in the lifter's paper, or vMAP's `imap/00`."""
    stride: int = Field(5, ge=1)
    """Frames 0, stride, 2 x stride... are used."""
    classes: ClassMap = "replica"

    def available(self) -> list[str]:
        if found := self._scenes_in(self.root):
            return found
        hint = wrong_level(self.root, self._scenes_in)
        raise InputError(
            f"{self.root}: no scene here has a sequence such as <scene>/Sequence_2/{_TRAJECTORY}"
            + (hint or ". The Replica release holds no photos: add Semantic-NeRF's or vMAP's renders")
        )

    def _scenes_in(self, root: Path) -> list[str]:
        """A folder of scenes is not itself a scene, whose sequences would be `room_0/Sequence_2` and so on."""
        found = {folder.name: self._sequences(folder) for folder in scene_folders(root)}
        return [
            scene
            for scene, names in found.items()
            if self.sequence in names or not all(name.startswith(_SCENE_KINDS) for name in names)
        ]

    def scene(self, scene_id: str) -> SemanticScene:
        sequence = self._sequence(scene_id)
        poses = self._poses(sequence)
        photos, depths = (self._files(sequence, kind, poses) for kind in ("rgb", "depth"))
        # No file holds the intrinsics: both sets of renders span 90 degrees. Their centre, (width - 1) / 2
        # with pixels at whole numbers, is width / 2 in our convention.
        width, height = picture_size(photos[0])
        intrinsics = np.array([[width / 2, 0, width / 2], [0, width / 2, height / 2], [0, 0, 1]])
        frames = tuple(
            Frame(
                photo.stem,
                Camera(np.linalg.inv(pose), intrinsics, width, height),
                photo,
                depth_file=DepthFile(depth, 0.001),
            )
            for pose, photo, depth in zip(poses.values(), photos, depths, strict=True)
        )
        return SemanticScene(
            id=scene_id,
            capture=Capture(frames),
            classes=load_classes(self.classes),
            mesh=self._mesh(scene_id),
            splat=find_splat(self.splat, scene_id, self.root / scene_id),
        )

    def truth(self, scene_id: str) -> ReplicaTruth:
        mesh, sequence = self._mesh(scene_id), self._sequence(scene_id)
        info = mesh.with_name("info_semantic.json")
        names, _ = read_info(info)
        if self.classes != "replica":
            refuse_unmatched(load_classes(self.classes), names.values(), info)
        return ReplicaTruth(mesh, info, self._files(sequence, "semantic_class", self._poses(sequence)))

    def _mesh(self, scene_id: str) -> Path:
        folder = (self.meshes or self.root) / scene_id
        for mesh in (folder / "habitat/mesh_semantic.ply", folder / "mesh_semantic.ply"):
            if mesh.is_file():
                check_mesh(mesh, face="object_id")
                return mesh
        raise InputError(
            f"{folder.parent}: no <scene>/habitat/mesh_semantic.ply, nor <scene>/mesh_semantic.ply. Unpack the Replica "
            "release into this folder, or name its own with `meshes:`"
        )

    @staticmethod
    def _sequences(folder: Path) -> dict[str, Path]:
        """The paper's tree repeats the scene's name above its sequences."""
        found = (path.parent for place in ("*", "*/*") for path in sorted(folder.glob(f"{place}/{_TRAJECTORY}")))
        return {path.relative_to(folder).as_posix().removeprefix(f"{folder.name}/"): path for path in found}

    def _sequence(self, scene_id: str) -> Path:
        found = self._sequences(self.root / scene_id)
        wanted = [self.sequence] if self.sequence else _DEFAULT_SEQUENCES
        if chosen := next((found[name] for name in wanted if name in found), None):
            return chosen
        raise InputError(f"{self.root / scene_id}: {unknown_name('sequence', wanted[0], found)} (set `sequence:`)")

    def _poses(self, sequence: Path) -> dict[int, np.ndarray]:
        poses = _read_trajectory(sequence / _TRAJECTORY)
        if (sequence / "rgb" / f"rgb_{len(poses)}.png").exists():
            raise InputError(f"{sequence / _TRAJECTORY}: has {len(poses)} poses, and there are more photos than that")
        return {index: poses[index] for index in range(0, len(poses), self.stride)}

    @staticmethod
    def _files(sequence: Path, kind: str, poses: dict[int, np.ndarray]) -> tuple[Path, ...]:
        files = tuple(sequence / kind / f"{kind}_{index}.png" for index in poses)
        refuse_missing(sequence / kind, f"{kind} image", [file.name for file in files if not file.is_file()])
        return files
