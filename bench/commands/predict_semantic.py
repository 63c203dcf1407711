"""`bench predict` for the lifting methods: label a capture's splat."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from ...datasets import InputError, plugins
from ...datasets.class_map import ClassMap, load_classes
from ...datasets.formats.splats.labelled_splat import with_flat_colours, write_labelled_splat
from ...datasets.formats.splats.splat_formats import read_stored
from ...datasets.formats.splats.splat_ply import write_splat
from ...datasets.semantic import SemanticClass, SemanticScene
from ...datasets.workspace import atomic
from ...methods.contract import Context
from ...methods.lifting.consensus import one_class_each
from ...methods.lifting.mask_lifting import Lifted, MaskLifter
from ...methods.lifting.masks import DetectorMasks
from ...methods.lifting.view_check import check_splat_in_view
from ...methods.perception.contract import Detector
from ...methods.splat import render
from ...reports.overlays import class_colours, overlay, side_by_side
from ...reports.results import to_csv
from .. import progress
from ..cache import workspace_cache
from ..problems import Problems
from ..results_folder import check_new_folder
from .capture_settings import CaptureSettings, take_settings

_LEAST_AGREEMENT = 0.25
"""Of a class that the user did not ask for."""
_OVERLAYS = 12
_UNLABELLED_GREY = 160


class LabellingSettings(CaptureSettings):
    classes: ClassMap | None = None
    """By default, all that the detector finds and enough views agree on."""


def predict_semantic(name: str, folder: Path, out: Path, given: dict[str, Any]) -> None:
    settings = take_settings(LabellingSettings, given)
    method = _method(name, given, settings)
    out = check_new_folder(out)
    classes = load_classes(settings.classes) if settings.classes else ()
    capture, splat = settings.open(folder), settings.given_splat(folder)
    scene = SemanticScene(id=folder.resolve().name, capture=capture, classes=classes, mesh=None, metric=settings.metric)
    method.files(replace(scene, splat=splat))
    if splat:
        check_splat_in_view(splat, capture)
    cache = workspace_cache().for_method(method)
    with progress.bars():
        scene = replace(scene, classes=classes or _detected_classes(method, scene, Context(cache)))
        scene = replace(scene, splat=settings.find_or_train_splat(folder, capture, cache))
        lifted = method.prepare(scene, Context(cache))
        assert isinstance(lifted, Lifted)
        positions, agreement = one_class_each(lifted, method.select_all(lifted), 0 if classes else _LEAST_AGREEMENT)
        with atomic(out) as draft:
            draft.mkdir()
            counts = _write(draft, lifted, positions, agreement)
            used = plugins.describe(method) | settings.model_dump(mode="json")
            (draft / "settings.yaml").write_text(yaml.safe_dump(used, sort_keys=False), encoding="utf-8")
    progress.out.print(counts.to_string(index=False, float_format="{:.3f}".format))
    if not classes and (doubted := counts["class"][agreement < _LEAST_AGREEMENT].tolist()):
        progress.out.print(
            f"Left out, as most views disagree: {', '.join(doubted)}. Name them in `classes` to keep them."
        )
    if not settings.metric:
        progress.out.print(
            f"No metric scale: `auto` radii come from the splat's spacing, {lifted.geometry.spacing:.3g}."
        )
    for path in sorted(out.iterdir()):
        progress.out.print(f"Wrote {path}")


def _method(name: str, given: dict[str, Any], settings: LabellingSettings) -> MaskLifter:
    masks = given.get("masks") or {}
    if isinstance(masks, dict):
        given["masks"] = {"use": "folder" if "path" in masks else "detr-sam"} | masks
    with Problems("--set").at(fatal=True):
        method = plugins.build("methods.semantic", given | {"use": name}, Path.cwd())
    if not isinstance(method, MaskLifter):
        raise InputError(f"{name} labels no splat from 2D masks, so it needs a protocol: use `bench run`")
    if method.simulates() or method.oracle_rung():
        raise InputError(
            "those masks are made from the truth, which a capture lacks: use a detector, or masks.path=DIR"
        )
    if not (settings.classes or isinstance(method.masks, Detector)):
        raise InputError("name the classes in your label images, as in --set 'classes=[{name: mug, label: 1}]'")
    return method


def _detected_classes(method: MaskLifter, scene: SemanticScene, context: Context) -> tuple[SemanticClass, ...]:
    assert isinstance(method.masks, Detector)
    found = DetectorMasks(detector=method.masks).masks(scene, context).detected_names()
    if not found:
        raise InputError(f"the detector found nothing in the photos of {scene.id}: try a lower score threshold")
    return load_classes(sorted(found))


def _write(folder: Path, lifted: Lifted, positions: np.ndarray, agreement: np.ndarray) -> pd.DataFrame:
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
