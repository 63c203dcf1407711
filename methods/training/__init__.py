"""From posed photos to a splat, in the cameras' frame and units. Only training itself imports torch."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ...datasets.capture import Capture
from ...datasets.splat_file import SplatFile
from ..contract import Cache, shared_step
from .recipes import Recipe
from .run import TrainReport, train
from .settings import TrainSettings

__all__ = ["TrainReport", "TrainSettings", "train", "trained_splat"]


def trained_splat(
    cache: Cache,
    capture: Capture,
    settings: TrainSettings,
    downscale: float = 1,
    images: Sequence[np.ndarray] | None = None,
) -> SplatFile:
    """The cached splat of a capture, with its `report.json` beside it. It holds out no photo unless asked to."""
    settings = settings.model_copy(update={"holdout": settings.holdout or 0})
    folder = cache.folder(train_splat, cache, capture, settings, settings.recipe(), float(downscale), images)
    return SplatFile(folder / "splat.ply")


@shared_step(version=1)
def train_splat(
    folder: Path,
    cache: Cache,
    capture: Capture,
    settings: TrainSettings,
    _recipe: Recipe,  # Puts what the preset stands for into the key.
    downscale: float,
    images: Sequence[np.ndarray] | None,
) -> None:
    report = train(capture, settings, folder / "splat.ply", folder, cache.track, downscale=downscale, images=images)
    (folder / "report.json").write_text(json.dumps(asdict(report), indent=2), encoding="utf-8")
