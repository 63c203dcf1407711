"""Simulated objects of known parts, written in ABO-500's layout and read by its loader."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np
from PIL import Image
from pydantic import Field

from ..formats.captures.abo_scene import read_abo_scene
from ..formats.tables.measurements import locate, read_measurements
from ..formats.text import read_json
from ..geometry.mesh import Mesh, sample_surface
from ..objects import PROPERTIES, UNITS, ObjectDataset, ObjectScene, ObjectTruth, Part, PartTruth
from ..units import SHORE_D_OFFSET
from ..workspace import atomic, home
from .abo_layout import Shoot, write_abo_scene
from .household import design
from .shapes import about_z

VERSION = 1
"""Raise it with any change to what a seed generates."""
_PARTS, _MAPS, _SURFACE, _MEASUREMENTS = "truth/parts.json", "truth/parts", "truth/surface.npz", "truth/points.json"
_AREA_SAMPLES = 4000
_MEASURED_POINTS = 4


class SyntheticObjects(ObjectDataset[ObjectTruth]):
    """Simulated solid, hollow and thin-walled objects, whose parts, materials and masses are known exactly."""

    tasks: ClassVar[tuple[str, ...]] = ("mass", "points")

    seed: int = Field(0, ge=0)
    """Splits with different seeds share no object."""
    count: int = Field(20, ge=1, le=10_000)
    views: int = Field(12, ge=3, le=100)
    size: int = Field(256, ge=64, le=2048)
    """The side of each square photo, in pixels."""

    def available(self) -> list[str]:
        return [f"simulated-object-{self.seed}-{index}" for index in range(self.count)]

    def scene(self, scene_id: str) -> ObjectScene:
        folder = self.folder(scene_id)
        scene = read_abo_scene(folder, scene_id)
        assert scene.capture is not None
        queries = locate(read_measurements(folder / _MEASUREMENTS)[scene_id], scene.capture)
        return replace(scene, simulated=True, queries=queries)

    def truth(self, scene_id: str) -> ObjectTruth:
        folder = self.folder(scene_id)
        parts = tuple(Part(**part) for part in read_json(folder / _PARTS)["parts"])
        truth = PartTruth(
            parts, {path.stem: path for path in sorted((folder / _MAPS).glob("*.png"))}, folder / _SURFACE
        )
        values = tuple(measurement.value for measurement in read_measurements(folder / _MEASUREMENTS)[scene_id])
        return ObjectTruth(kilograms=truth.kilograms, values=values, parts=truth)

    def folder(self, scene_id: str) -> Path:
        """The object's files, generated if they are not there yet."""
        folder = home() / "generated" / f"objects-v{VERSION}-{self.views}x{self.size}" / "scenes" / scene_id
        if not folder.is_dir():
            with atomic(folder) as draft:
                self._generate(draft, scene_id)
        return folder

    def _generate(self, folder: Path, scene_id: str) -> None:
        # Apart, so that an object is the same from any number of views.
        for_object, rng = np.random.default_rng([self.seed, self.available().index(scene_id)]).spawn(2)
        name, unit, pieces = design(for_object)
        pose = unit * about_z(for_object.uniform(0, 2 * np.pi))
        meshes = [
            replace(solid.mesh, colours=substance.paint(solid.mesh, for_object)).moved(pose, np.zeros(3))
            for _, substance, solid in pieces
        ]
        shoot = write_abo_scene(folder, meshes, self.views, self.size, rng)
        parts = [
            Part(
                label,
                substance.material,
                **substance.draw(for_object),
                volume=solid.volume * unit**3,
                area=_seen_area(mesh, shoot, rng),
            )
            for (label, substance, solid), mesh in zip(pieces, meshes, strict=True)
        ]
        (folder / _MAPS).mkdir(parents=True)
        for frame, picture in zip(shoot.names, shoot.pictures, strict=True):
            Image.fromarray((picture.mesh + 1).astype(np.uint8)).save(folder / _MAPS / f"{frame}.png", compress_level=1)
        np.savez(folder / _SURFACE, points=shoot.points.astype(np.float32), part=shoot.point_meshes.astype(np.uint8))
        (folder / _PARTS).write_text(json.dumps({"design": name, "parts": list(map(asdict, parts))}, indent=1))
        (folder / _MEASUREMENTS).write_text(json.dumps(_measurements(scene_id, parts, shoot, rng), indent=1))


def _seen_area(mesh: Mesh, shoot: Shoot, rng: np.random.Generator) -> float:
    """By the share of random points on the surface that a ray from some camera reaches."""
    hidden, _ = sample_surface(mesh.vertices, mesh.triangles, _AREA_SAMPLES, rng)
    for camera in shoot.cameras:
        reach = shoot.renderer.caster.cast_rays(camera.centre, hidden - camera.centre).depth
        hidden = hidden[(reach > 0) & (reach < 1 - 2e-5)]
        if not len(hidden):
            break
    return float(mesh.area * max(_AREA_SAMPLES - len(hidden), 1) / _AREA_SAMPLES)


def _measurements(scene_id: str, parts: list[Part], shoot: Shoot, rng: np.random.Generator) -> list[dict[str, Any]]:
    """Every property at a few pixels, which go round the parts and keep off their edges where they can."""
    shown = np.stack([picture.mesh for picture in shoot.pictures])
    records, visible = [], np.unique(shoot.point_meshes)
    for number, index in enumerate(np.resize(visible, _MEASURED_POINTS), 1):
        on_part = (shown == index).astype(np.uint8)
        margin = np.stack([cv2.distanceTransform(view, cv2.DIST_L1, 3, dstType=cv2.CV_8U) for view in on_part])
        pixels = np.flatnonzero(margin >= min(margin.max(), shown.shape[1] / 40))
        view, row, column = map(int, np.unravel_index(rng.choice(pixels), shown.shape))
        place = {"scene": scene_id, "id": f"p{number}", "image": shoot.names[view], "pixel": [column, row]}
        records += [place | {"property": name} | _reading(name, getattr(parts[index], name)) for name in PROPERTIES]
    return records


def _reading(name: str, value: float) -> dict[str, Any]:
    if name != "hardness":
        return {"value": value, "unit": "" if name == "friction" else UNITS[name]}
    return {"value": value - SHORE_D_OFFSET, "scale": "D"} if value > SHORE_D_OFFSET else {"value": value, "scale": "A"}
