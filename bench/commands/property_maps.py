"""Write a capture's materials, properties and uncertainties as splats, tables and pictures."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...datasets.formats.ply import write_vertices
from ...datasets.formats.splats.labelled_splat import with_flat_colours, write_labelled_splat
from ...datasets.formats.splats.splat_formats import read_stored
from ...datasets.formats.splats.splat_ply import inria_columns, write_splat
from ...datasets.objects import PROPERTIES, UNITS
from ...methods.physics.contract import MassPrediction
from ...methods.physics.materials import MaterialMap
from ...methods.physics.shape import Shape, nearest
from ...methods.physics.views import spaced_frames
from ...methods.splat import render
from ...reports.overlays import class_colours, side_by_side
from ...reports.property_pictures import ColourScale
from ...reports.results import to_csv
from .. import progress
from .capture_mass import Weigher

_PICTURES, _HEIGHT = 4, 400


def write_findings(
    folder: Path, method: Weigher, shape: Shape, findings: Any, mass: MassPrediction | None, places: np.ndarray
) -> list[pd.DataFrame]:
    """Write the maps and tables, and return the tables to show."""
    maps = {name: method.weigh(findings, name) for name in PROPERTIES}
    _write_maps(folder, shape, maps, nearest(findings.points, shape.gaussians.means))
    materials = pd.DataFrame(mass.details["materials"] if mass else maps["density"].rows())
    tables = {"materials": materials.rename_axis("label").reset_index()}
    if len(places):
        rows = nearest(findings.points, places)
        names = np.array(maps["density"].materials)[maps["density"].weights[rows].argmax(1)]
        position = dict(zip("xyz", places.T, strict=True))
        tables["points"] = pd.DataFrame(position | {"material": names} | _point_values(maps, rows))
    for name, table in (tables | {"replies": pd.DataFrame(findings.details.get("replies", []))}).items():
        if len(table):
            (folder / f"{name}.csv").write_text(to_csv(table), encoding="utf-8")
    return [table.drop(columns=table.filter(regex="aleatoric|epistemic").columns) for table in tables.values()]


def _point_values(maps: Mapping[str, MaterialMap], rows: np.ndarray) -> dict[str, np.ndarray]:
    """Each property at these points and, where the method states them, its two standard deviations."""
    columns = {}
    for name, materials in maps.items():
        columns[name] = materials.weights[rows] @ materials.quantities[name].mean
        if materials.probabilities is not None:
            aleatoric, epistemic = np.sqrt(materials.variances(name, rows))
            columns |= {f"{name}_aleatoric": aleatoric, f"{name}_epistemic": epistemic}
    return columns


def _write_maps(folder: Path, shape: Shape, maps: Mapping[str, MaterialMap], rows: np.ndarray) -> None:
    """`rows` gives each of the shape's Gaussians its point in the maps."""
    columns, names = _point_values(maps, rows), maps["density"].materials
    material = maps["density"].weights[rows].argmax(1)
    stored = read_stored(shape.splat.path) if shape.splat else shape.gaussians
    if shape.splat:
        write_labelled_splat(shape.splat, folder / "properties.ply", {"material": material} | columns)
    else:
        fields = {"material": material.astype(np.int32)} | {key: one.astype(np.float32) for key, one in columns.items()}
        write_vertices(folder / "properties.ply", inria_columns(stored) | fields, [])
    (folder / "maps").mkdir()
    frames = spaced_frames(shape.capture, _PICTURES)
    size = round(_HEIGHT * frames[0].camera.width / frames[0].camera.height), _HEIGHT

    def drawn(name: str, colours: np.ndarray) -> list[np.ndarray]:
        write_splat(folder / "maps" / f"{name}.ply", with_flat_colours(stored, colours))
        pictures = (
            render(shape.gaussians, one.camera.resized(*size), colours=colours, background=255) for one in frames
        )
        return [picture.colour.clip(0, 255).round().astype(np.uint8) for picture in pictures]

    palette = class_colours(len(names))
    panels = dict(zip((frame.name for frame in frames), drawn("material", palette[material]), strict=True))
    side_by_side(panels, {names[at]: palette[at] for at in np.unique(material)}).save(folder / "maps" / "material.png")
    for name, values in progress.track(columns.items(), "Maps", len(columns)):
        quantity, _, kind = name.partition("_")
        scale = ColourScale(values, f"{quantity}{kind and f', {kind} deviation'}\n({UNITS[quantity]})")
        scale.save(folder / "maps" / f"{name}.png", drawn(name, scale(values)))
