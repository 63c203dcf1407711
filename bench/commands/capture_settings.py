"""What the commands on a user's own capture share: reading it, `--set`, and finding or training its splat."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field

from ...datasets import Capture, InputError, read_capture
from ...datasets.errors import unknown_name
from ...datasets.options import Options
from ...datasets.splat_file import SplatFile, SplatPattern, locate_splat
from ...methods.contract import Cache
from ...methods.training import TrainSettings, trained_splat
from ..problems import Problems
from ..progress import err
from ..protocol_file import with_overrides

OptionsT = TypeVar("OptionsT", bound=Options)

_NAMES_SHOWN = 10


class CaptureSettings(Options):
    """The keys of `bench predict --set` that describe the capture. All others are the method's."""

    splat: SplatPattern | None = None
    """By default `splat.ply` in the capture's folder or, without that, one trained from the photos."""
    train: TrainSettings | None = None
    metric: bool = False
    """Whether the capture's lengths are metres. Those of photogrammetry are not."""
    resolution: int = Field(1600, ge=16)
    """Photos with a longer side are shrunk to this."""

    def open(self, folder: Path) -> Capture:
        capture = open_capture(folder)
        sides = (max(frame.camera.width, frame.camera.height) for frame in capture.frames)
        shrunk = (
            frame.downscaled(max(1, side / self.resolution)) for frame, side in zip(capture.frames, sides, strict=True)
        )
        return replace(capture, frames=tuple(shrunk))

    def given_splat(self, folder: Path) -> SplatFile | None:
        """The splat on disk, with its header checked; None if one is to be trained, and that can be done."""
        if self.splat and self.train:
            raise InputError("give `splat` or `train`, not both")
        if self.splat:
            return self.splat.locate(folder.resolve().name)
        if not self.train and (folder / "splat.ply").is_file():
            return locate_splat(folder / "splat.ply")
        (self.train or TrainSettings()).check()
        return None

    def find_or_train_splat(self, folder: Path, capture: Capture, cache: Cache) -> SplatFile:
        return self.given_splat(folder) or trained_splat(cache, capture, self.train or TrainSettings())


def open_capture(folder: Path) -> Capture:
    capture = read_capture(folder)
    if missing := capture.missing:
        names = ", ".join(missing[:_NAMES_SHOWN]) + (", ..." if missing[_NAMES_SHOWN:] else "")
        err.print(f"{folder}: {len(missing)} posed frames have no photo, and are left out: {names}", style="yellow")
    return capture


def parse_overrides(overrides: Sequence[str]) -> dict[str, Any]:
    return with_overrides({}, overrides)


def take_settings(kind: type[OptionsT], given: dict[str, Any]) -> OptionsT:
    """Validate the keys that belong to `kind`, and remove them from `given`."""
    for key in given.keys() - kind.model_fields.keys():
        if get_close_matches(key, kind.model_fields, cutoff=0.85):
            raise InputError(f"--set: {unknown_name('key', key, kind.model_fields)}")
    return validate_settings(kind, {key: given.pop(key) for key in kind.model_fields if key in given})


def validate_settings(kind: type[OptionsT], given: dict[str, Any]) -> OptionsT:
    with Problems("--set").at(fatal=True):
        return kind.model_validate(given, context={"base": Path.cwd()})
