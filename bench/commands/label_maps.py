"""Write a capture's classes as splats, a table and pictures."""

from pathlib import Path

import numpy as np
import pandas as pd

from ...datasets.formats.splats.labelled_splat import with_flat_colours, write_labelled_splat
from ...datasets.formats.splats.splat_formats import read_stored
from ...datasets.formats.splats.splat_ply import write_splat
from ...methods.lifting.mask_lifting import Lifted
from ...methods.splat import render
from ...reports.overlays import class_colours, overlay, side_by_side
from ...reports.results import to_csv
from .. import progress

_OVERLAYS = 12
_UNLABELLED_GREY = 160


def write_labels(folder: Path, lifted: Lifted, positions: np.ndarray, agreement: np.ndarray) -> pd.DataFrame:
    """`positions` gives each Gaussian its class, or -1. Returns the table of counts."""
    scene, splat = lifted.geometry.scene, lifted.geometry.splat
    labels, colours = np.array([one.label for one in scene.classes]), class_colours(len(scene.classes))
    write_labelled_splat(splat, folder / "labelled.ply", {"label": np.r_[labels, 0][positions]})
    flat = np.r_[colours, [[_UNLABELLED_GREY] * 3]][positions]
    write_splat(folder / "classes.ply", with_flat_colours(read_stored(splat.path), flat))
    gaussians = np.bincount(positions[positions >= 0], minlength=len(labels))
    counts = pd.DataFrame(
        {
            "class": [one.name for one in scene.classes],
            "label": labels,
            "colour": ["#" + colour.tobytes().hex() for colour in colours],
            "views": lifted.evidence.views,
            "agreement": agreement,
            "gaussians": gaussians,
            "share": gaussians / len(positions),
        }
    )
    (folder / "counts.csv").write_text(to_csv(counts), encoding="utf-8")
    (folder / "overlays").mkdir()
    _draw_overlays(folder / "overlays", lifted, positions, colours)
    return counts


def _draw_overlays(folder: Path, lifted: Lifted, positions: np.ndarray, colours: np.ndarray) -> None:
    scene, frames = lifted.geometry.scene, lifted.geometry.scene.capture.frames
    drawn = np.unique(np.r_[-1, positions])
    one_hot = (positions[:, None] == drawn).astype(np.float32)
    for index in progress.track(range(0, len(frames), -(-len(frames) // _OVERLAYS)), "Overlays"):
        frame, photo = frames[index], frames[index].image()
        picture = render(lifted.geometry.gaussians, frame.camera, colours=one_hot)
        in_3d = np.where(picture.alpha > 0.5, drawn[picture.colour.argmax(2)], -1)
        in_2d = lifted.masks.positions(index, frame.camera)
        legend = {scene.classes[at].name: colours[at] for at in np.union1d(in_2d, in_3d) if at >= 0}
        panels = {
            "Photo": photo,
            "2D masks": overlay(photo, in_2d, colours),
            "Labelled splat": overlay(photo, in_3d, colours),
        }
        side_by_side(panels, legend).save(folder / f"{frame.name}.jpg", quality=88)
