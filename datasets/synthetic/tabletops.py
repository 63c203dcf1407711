"""Simulated tabletop scenes made of real textured meshes."""

import hashlib
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image
from pydantic import Field

from ..class_map import class_indices, load_classes
from ..errors import InputError, unknown_name
from ..formats.meshes import find_meshes, read_mesh
from ..geometry.mesh import Mesh
from ..options import InputPath
from ..semantic import OTHER, SemanticClass
from .generator import Generator
from .renderer import Renderer
from .shapes import about_z, sheet, shell
from .stage import Item, Stage, look_at

_SURROUNDINGS = ("table top", "floor", "ceiling", "wall")
_TABLE_HEIGHT, _GAP = 0.75, 0.015
_SIZE_LIMITS = (0.005, 0.8)
_TEXTURE_SIDE = 512


class SyntheticTabletops(Generator):
    """Simulated scenes of real textured meshes on a table, written and read in a real dataset's layout."""

    kind = "tabletop"

    meshes: InputPath
    """A folder of GLB, OBJ or PLY meshes, in metres and with z up. Each is a class, unless `classes` groups them."""
    objects: int = Field(6, ge=1, le=50)
    """How many meshes stand on each table."""
    layout: Literal["replica", "scannetpp"] = "scannetpp"
    width: int = Field(640, ge=32, le=4096)
    height: int = Field(480, ge=32, le=4096)

    @cached_property
    def _files(self) -> dict[str, Path]:
        found = find_meshes(self.meshes)
        files = {name.strip().lower(): path for name, path in found.items()}
        if len(files) < len(found) or not files.keys().isdisjoint(_SURROUNDINGS):
            reserved = ", ".join(_SURROUNDINGS)
            raise InputError(f"{self.meshes}: names must differ by more than letter case, and be none of {reserved}")
        return files

    @cached_property
    def _digest(self) -> str:
        """Of the textures and materials too."""
        digest = hashlib.sha256()
        for path in sorted(filter(Path.is_file, self.meshes.rglob("[!.]*"))):
            digest.update(bytes(path.relative_to(self.meshes)) + hashlib.sha256(path.read_bytes()).digest())
        return digest.hexdigest()

    def dataset_names(self) -> list[str]:
        return [*self._files, *_SURROUNDINGS]

    def scored_classes(self) -> tuple[SemanticClass, ...]:
        return load_classes(self.classes or list(self._files))

    def ingredients(self) -> object:
        return self._digest, self._scored_meshes()

    def _scored_meshes(self) -> list[str]:
        classes = self.scored_classes()
        indices = class_indices(classes, self._files)
        if scored := [name for name, index in zip(self._files, indices, strict=True) if index != OTHER]:
            return scored
        fault = unknown_name("mesh", classes[0].dataset_names[0], self._files)
        raise InputError(f"{self.meshes}: no mesh here is among the `dataset_names` of the classes: {fault}")

    def stage(self, rng: np.random.Generator) -> Stage:
        scored = rng.permutation(self._scored_meshes()).tolist()
        clutter = rng.permutation([name for name in self._files if name not in scored]).tolist()
        lead = self.objects - self.objects // 3
        names = (scored[:lead] + clutter + scored[lead:])[: self.objects]
        meshes, reach = _arrange([_read_object(self._files[name]) for name in names], rng)
        items = [Item(name, mesh, 0.011) for name, mesh in zip(names, meshes, strict=True)]
        items.append(Item("table top", _table_top(reach + 0.3, meshes, rng), 0.018))
        side = 3 + 4 * reach
        items += [Item(name, mesh, 0.08) for name, mesh in shell((side, side, 1.5 + side / 3), rng, 0.06)]

        focal = self.width / 2 if self.layout == "replica" else self.width * 0.9  # Replica's is fixed.
        distance = 0.1 + 1.9 * reach * focal / self.width
        cameras = []
        for view, angle in enumerate(np.linspace(0, 2 * np.pi, self.views, endpoint=False)):
            rise = np.radians((35, 55)[view % 2] + rng.uniform(-6, 6))
            target = np.array([*rng.normal(0, 0.1 * reach, 2), _TABLE_HEIGHT + 0.03])
            eye = target + about_z(angle) @ (np.cos(rise), 0, np.sin(rise)) * distance * rng.uniform(1, 1.2)
            cameras.append(look_at(eye, target, self.width, self.height, focal))
        return Stage(items, cameras)


def _read_object(path: Path) -> Mesh:
    """Standing on the origin."""
    mesh = read_mesh(path)
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    if not _SIZE_LIMITS[0] <= (size := (high - low).max()) <= _SIZE_LIMITS[1]:
        limits = "from {} to {} m".format(*_SIZE_LIMITS)
        raise InputError(f"{path} is {size:.4g} across, and a thing on a table must be {limits}. Is it in metres?")
    if mesh.texture is not None:
        texture = Image.fromarray(mesh.texture)
        texture.thumbnail((_TEXTURE_SIDE, _TEXTURE_SIDE))  # Finer detail would only alias.
        # Scanned textures are dark, as they hold the scanner's lighting. A camera would raise the exposure.
        mesh = replace(mesh, texture=(255 * (np.asarray(texture) / 255) ** 0.7).astype(np.uint8))
    return mesh.moved(np.eye(3), -np.array([*(low + high)[:2] / 2, low[2]]))


def _arrange(meshes: list[Mesh], rng: np.random.Generator) -> tuple[list[Mesh], float]:
    """Each mesh turned, and put near the table's middle where it touches no other; and the radius that they fill."""
    radii = np.array([np.linalg.norm(mesh.vertices[:, :2], axis=1).max() for mesh in meshes])
    spots = np.zeros((len(meshes), 2))
    for index in range(1, len(meshes)):
        spread = 0.02
        while (np.linalg.norm(spots[:index] - spots[index], axis=1) < radii[:index] + radii[index] + _GAP).any():
            spots[index], spread = rng.uniform(-spread, spread, 2), spread * 1.02
    spots -= ((spots + radii[:, None]).max(axis=0) + (spots - radii[:, None]).min(axis=0)) / 2
    placed = [
        mesh.moved(about_z(rng.uniform(0, 2 * np.pi)), np.array([*spot, _TABLE_HEIGHT]))
        for mesh, spot in zip(meshes, spots, strict=True)
    ]
    return placed, max(0.15, float((np.linalg.norm(spots, axis=1) + radii).max()))


def _table_top(half: float, objects: list[Mesh], rng: np.random.Generator) -> Mesh:
    """Wooden planks, with the objects' soft shadows painted on."""
    side = 2 * _TEXTURE_SIDE

    def enlarged(values: np.ndarray) -> np.ndarray:
        return np.asarray(Image.fromarray(values.astype(np.float32)).resize((side, side), Image.Resampling.BICUBIC))

    grain = enlarged(rng.normal(0, 0.06, (300, 12))) + enlarged(rng.normal(0, 0.035, (400, 150)))
    grain += enlarged(rng.normal(0, 0.035, (30, 20))) + np.repeat(rng.normal(0, 0.06, (8, 1)), side // 8, axis=0)
    grain[:: side // 8] -= 0.35

    steps = np.linspace(-half, half, 192)
    spots = np.stack(np.broadcast_arrays(steps, -steps[:, None], _TABLE_HEIGHT + 1e-4), axis=-1)
    towards_lamp = np.array([0.4, 0.3, 0.85]) + rng.normal(0, 0.35, (16, 1, 1, 3)) * (1, 1, 0)
    shadow = enlarged((Renderer(objects).caster.cast_rays(spots, towards_lamp).triangle >= 0).mean(axis=0))

    wood = np.array([175, 135, 95]) * rng.uniform(0.65, 1.1)
    texture = np.clip(wood * ((1 + grain) * (1 - 0.5 * shadow))[..., None], 0, 255).astype(np.uint8)
    top = sheet((-half, -half, _TABLE_HEIGHT), (2 * half, 0, 0), (0, 2 * half, 0), wood, 0.008)
    return Mesh(
        top.vertices, top.faces, uv=np.clip(top.vertices[:, :2] / (2 * half) + 0.5, 1e-5, 1 - 1e-5), texture=texture
    )
