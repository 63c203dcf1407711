"""`bench predict` for the lifting methods: label a capture's splat."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from ...datasets import InputError, plugins
from ...datasets.class_map import OwnClassMap, load_classes, load_own_classes
from ...datasets.semantic import SemanticClass, SemanticScene
from ...methods.contract import Context
from ...methods.lifting.consensus import one_class_each
from ...methods.lifting.mask_lifting import Lifted, MaskLifter
from ...methods.lifting.masks import DetectorMasks
from ...methods.lifting.view_check import check_splat_in_view
from ...methods.perception.contract import Detector
from ...methods.physics.views import evenly_spaced
from .. import progress
from ..cache import workspace_cache
from ..problems import Problems
from ..results_folder import check_new_folder
from .capture_settings import CaptureSettings
from .label_maps import write_labels
from .settings import take_settings

_LEAST_AGREEMENT = 0.25
"""Of a class that the user did not ask for."""


class LabellingSettings(CaptureSettings):
    classes: OwnClassMap | None = None
    """By default, all that the detector finds and enough views agree on."""
    views: PositiveInt | None = None
    """How many photos vote, evenly spaced; by default, all. A splat is trained on all of them in any case."""


def predict_semantic(name: str, folder: Path, out: Path, given: dict[str, Any]) -> None:
    settings = take_settings(LabellingSettings, given)
    method = _method(name, given, settings)
    out = check_new_folder(out)
    classes = load_own_classes(settings.classes) if settings.classes else ()
    capture, splat, problems = settings.open(folder), None, Problems(name)
    voting = replace(
        capture, frames=tuple(capture.frames[at] for at in evenly_spaced(len(capture.frames), settings.views))
    )
    scene = SemanticScene(id=folder.resolve().name, capture=voting, classes=classes, mesh=None, metric=settings.metric)
    with problems.at():
        splat = settings.given_splat(folder)
    with problems.at():
        method.files(replace(scene, splat=splat))
    problems.raise_any()
    if splat:
        check_splat_in_view(splat, capture)
    cache = workspace_cache().for_method(method)
    with progress.bars():
        scene = replace(scene, classes=classes or _detected_classes(method, scene, Context(cache)))
        scene = replace(scene, splat=settings.find_or_train_splat(folder, capture, cache))
        lifted = method.prepare(scene, Context(cache))
        assert isinstance(lifted, Lifted)
        positions, agreement = one_class_each(lifted, method.select_all(lifted), 0 if classes else _LEAST_AGREEMENT)
        with settings.writing(out, method) as draft:
            counts = write_labels(draft, lifted, positions, agreement)
    progress.out.print(counts.to_string(index=False, float_format="{:.3f}".format))
    if not classes and (doubted := counts["class"][agreement < _LEAST_AGREEMENT].tolist()):
        progress.out.print(
            f"Left out, as most views disagree: {', '.join(doubted)}. Name them in `classes` to keep them."
        )
    if not settings.metric:
        progress.out.print(
            f"No metric scale: `auto` radii come from the splat's spacing, {lifted.geometry.spacing:.3g}."
        )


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
        raise InputError("name the classes in your label images, as in --set 'classes={1: mug, 2: bowl}'")
    return method


def _detected_classes(method: MaskLifter, scene: SemanticScene, context: Context) -> tuple[SemanticClass, ...]:
    assert isinstance(method.masks, Detector)
    found = DetectorMasks(detector=method.masks).masks(scene, context).detected_names()
    if not found:
        raise InputError(f"the detector found nothing in the photos of {scene.id}: try a lower score threshold")
    return load_classes(sorted(found))
