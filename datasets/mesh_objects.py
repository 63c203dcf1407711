"""Objects rendered from meshes into ABO-500's layout. The masses are real, and the photos are not."""

import hashlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from .errors import InputError
from .formats.captures.abo_scene import read_abo_scene
from .formats.meshes import find_meshes, read_mesh
from .formats.stems import PICTURE_SUFFIXES
from .formats.tables.masses import Masses, read_masses
from .formats.text import reading
from .geometry.mesh import Mesh
from .objects import MassTruth, ObjectDataset, ObjectScene
from .options import InputPath
from .synthetic.abo_layout import write_abo_scene
from .workspace import atomic, home

VERSION = 1
"""Raise it with any change to what a mesh gives."""
_SIZE_LIMITS = (0.002, 10)
_TO_Z_UP = {"z": np.eye(3), "y": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])}


class MeshObjects(ObjectDataset[MassTruth]):
    """Renders of a folder of meshes, with a table of their real masses."""

    tasks: ClassVar[tuple[str, ...]] = ("mass",)

    meshes: InputPath
    """A folder of GLB, OBJ or PLY meshes, or of a subfolder for each."""
    masses: InputPath
    """A table of `id` and `mass_kg`, `mass_g` or `mass_lb`, or JSON of `{id: kilograms}`."""
    views: int = Field(30, ge=3, le=100)
    size: int = Field(512, ge=64, le=2048)
    """The side of each square photo, in pixels."""
    metres_per_unit: PositiveFloat = 1
    up: Literal["z", "y"] = "z"

    def available(self) -> list[str]:
        return list(self._files)

    def scene(self, scene_id: str) -> ObjectScene:
        settings = self.model_dump_json(include={"views", "size", "metres_per_unit", "up"})
        path = self._files[scene_id]
        sources = _digest([path]), "" if path.suffix.lower() == ".glb" else self._textures[path.parent]
        key = hashlib.sha256(f"{VERSION} {settings} {sources}".encode()).hexdigest()
        folder = home() / "generated" / "meshes" / key[:24]
        if not folder.is_dir():
            with atomic(folder) as draft:
                write_abo_scene(draft, [self._standing(path)], self.views, self.size, np.random.default_rng(0))
        return read_abo_scene(folder, scene_id)

    def outline(self, scene_id: str) -> ObjectScene:
        return ObjectScene(id=scene_id)

    def truth(self, scene_id: str) -> MassTruth:
        return MassTruth(self._masses.kilograms(scene_id))

    @cached_property
    def _files(self) -> dict[str, Path]:
        return find_meshes(self.meshes)

    @cached_property
    def _masses(self) -> Masses:
        return read_masses(self.masses)

    @cached_property
    def _textures(self) -> dict[Path, str]:
        """For each folder of meshes, a digest of the files that could be their materials and textures."""
        folders = {path.parent for path in self._files.values() if path.suffix.lower() != ".glb"}
        suffixes = (".mtl", *PICTURE_SUFFIXES)
        return {
            folder: _digest(path for path in sorted(folder.rglob("[!.]*")) if path.suffix.lower() in suffixes)
            for folder in folders
        }

    def _standing(self, path: Path) -> Mesh:
        """In metres, with z up, on the origin."""
        mesh = read_mesh(path).moved(self.metres_per_unit * _TO_Z_UP[self.up], np.zeros(3))
        used = mesh.vertices[mesh.triangles.ravel()]
        low, high = used.min(0), used.max(0)
        if not _SIZE_LIMITS[0] <= (size := (high - low).max()) <= _SIZE_LIMITS[1]:
            raise InputError(f"{path} would be {size:.4g} m across; if it is not in metres, set `metres_per_unit`")
        return mesh.moved(np.eye(3), -np.array([*(low + high)[:2] / 2, low[2]]))


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with reading(path):
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
