"""A protocol's scenes as plain files without their truth, for a method that runs elsewhere."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..datasets.errors import InputError
from ..datasets.formats.captures.capture_writer import POINTS, write_capture
from ..datasets.formats.ply import write_points
from ..datasets.formats.splats.splat_ply import write_splat
from ..datasets.objects import UNITS, ObjectScene
from ..datasets.semantic import SemanticScene
from ..datasets.splat_file import SPLAT_NAME
from ..methods.contract import Context
from ..methods.lifting.mask_lifting import MaskLifter
from ..methods.lifting.masks import DetectorMasks, MaskSource
from ..methods.lifting.oracle import SemanticOracle
from ..methods.lifting.stored_masks import Masks, write_picture
from ..methods.training.settings import TrainSettings
from ..reports.results import folder_name, to_csv
from . import progress
from .cache import StepCache
from .plan import make_plan
from .protocol import Protocol


def export_scenes(protocol: Protocol, folder: Path, cache: StepCache) -> Iterator[str]:
    """Write `<split>/<scene>/` and a note on what to hand back, and say what was written."""
    task, header = protocol.task, protocol.header
    # The methods are not checked: the file that one of them is to hand back does not exist yet.
    plan, sources = make_plan(replace(protocol, entries=()), cache), _mask_sources(protocol)
    wanted = any(entry.method.needs_splat() for entry in protocol.entries)
    training = header.train or (TrainSettings.model_validate("quick") if wanted else None)
    scenes = [
        (split, dataset, dataset.scene(scene))
        for split, datasets in protocol.splits.items()
        for dataset in datasets
        for scene in dataset.scene_ids()
    ]
    for *_, scene in scenes:
        if not isinstance(scene, SemanticScene | ObjectScene):
            raise InputError(f"the scenes of the {header.task} task can't be exported")
        if training and task.lacks_splat(scene):
            training.check()
        if isinstance(scene, SemanticScene):
            for source in sources.values():
                source.files(scene)
    for split, dataset, scene in progress.track(scenes, "Exporting scenes"):
        (target := folder / split / scene.id).mkdir(parents=True)
        for name, source in sources.items():
            oracle = SemanticOracle.of(scene, dataset.truth(scene.id), cache) if source.simulates() else None
            masks = source.masks(scene, Context(cache, header.seeds[0], oracle=oracle))
            _write_masks(target / "detections" / name, masks, scene)
        _write_scene(target, task.with_splat(scene, training, cache) if training else scene, header.task)
    if header.task != "semantic":
        _write_answer_sheet(folder, [case.scene for cases in plan.scored.values() for case in cases], header.task)
    templates = Environment(loader=FileSystemLoader(Path(__file__).with_name("templates")), undefined=StrictUndefined)
    simulated = any(scene.simulated for *_, scene in scenes)
    note = templates.get_template("export.md.j2").render(header=header, sources=sources, simulated=simulated)
    (folder / "README.md").write_text(note + "\n", encoding="utf-8")
    for split, cases in plan.cases.items():
        bare = sum(scene.capture is None for own, _, scene in scenes if own == split)
        yield f"{split}: {len(cases)} {'simulated ' * simulated}scenes" + f", {bare} without photos on disk" * bool(
            bare
        )
    yield from (f"masks: detections/{name}" for name in sources)


def _mask_sources(protocol: Protocol) -> dict[str, MaskSource]:
    """Each but the annotation, under the name of the first method that uses it."""
    found: dict[str, MaskSource] = {}
    for entry in protocol.entries:
        method = entry.method
        if isinstance(method, MaskLifter) and not method.oracle_rung():
            source = method.masks if isinstance(method.masks, MaskSource) else DetectorMasks(detector=method.masks)
            if source not in found.values():
                found[f"{'simulated' if source.simulates() else 'masks'}-{folder_name(entry.name)}"] = source
    return found


def _write_masks(folder: Path, masks: Masks, scene: SemanticScene) -> None:
    for index, frame in enumerate(scene.capture.frames):
        for kind, values in zip(("labels", "confidence"), masks.read(index, frame.camera), strict=True):
            if values is not None:
                (folder / kind).mkdir(parents=True, exist_ok=True)
                write_picture(folder / kind / f"{frame.name}.png", values)


def _write_scene(folder: Path, scene: SemanticScene | ObjectScene, task: str) -> None:
    """Each file is written anew from its geometry, since the dataset's own may hold labels."""
    about: dict[str, Any] = {"id": scene.id, "simulated": scene.simulated, "metric": scene.metric}
    if scene.capture:
        write_capture(folder, scene.capture)
    if scene.splat:
        write_splat(folder / SPLAT_NAME, scene.splat.read())
    if isinstance(scene, SemanticScene):
        write_points(folder / "vertices.ply", scene.vertices())
        about["downscale"] = scene.downscale
        about["classes"] = [
            {"index": index, "name": one.name, "label": one.label, "detector_name": one.detector_name}
            for index, one in enumerate(scene.classes)
        ]
    else:
        if scene.cloud and not scene.capture:
            write_points(folder / POINTS, scene.cloud.points())
        if task == "points":
            about["queries"] = [asdict(query) for query in scene.queries]
    (folder / "scene.json").write_text(json.dumps(about, indent=1), encoding="utf-8")


def _write_answer_sheet(folder: Path, scenes: list[ObjectScene], task: str) -> None:
    rows = [{"scene": scene.id, "mass": ""} for scene in scenes]
    if task == "points":
        queries = ((scene.id, query) for scene in scenes for query in scene.queries)
        units = {name: UNITS[name] for name in ("density", "stiffness")}
        rows = [
            {"scene": scene, "id": one.id, "property": one.property, "unit": units.get(one.property, ""), "value": ""}
            for scene, one in queries
        ]
    (folder / "predictions.csv").write_text(to_csv(pd.DataFrame(rows)), encoding="utf-8")
