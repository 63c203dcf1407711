"""What the commands on a user's own capture share: reading it, finding or training its splat, and the output."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import yaml
from pydantic import Field

from ...datasets import Capture, InputError, plugins, read_capture
from ...datasets.errors import name_some
from ...datasets.options import Options
from ...datasets.splat_file import SplatFile, SplatPattern, locate_splat
from ...datasets.workspace import atomic
from ...methods.contract import Cache
from ...methods.training import TrainSettings, trained_splat
from ..progress import err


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
        return replace(capture, frames=tuple(frame.shrunk_to(self.resolution) for frame in capture.frames))

    def given_splat(self, folder: Path) -> SplatFile | None:
        """The splat on disk, with its header checked; None if one is to be trained, and that can be done."""
        if self.splat and self.train:
            raise InputError("give `splat` or `train`, not both")
        if folder.is_file():  # A transforms.json stands for its folder.
            folder = folder.parent
        if self.splat:
            return self.splat.locate(folder.resolve().name)
        if not self.train and (folder / "splat.ply").is_file():
            return locate_splat(folder / "splat.ply")
        (self.train or TrainSettings()).check()
        return None

    def find_or_train_splat(self, folder: Path, capture: Capture, cache: Cache) -> SplatFile:
        return self.given_splat(folder) or trained_splat(cache, capture, self.train or TrainSettings())

    @contextmanager
    def writing(self, out: Path, method: Options) -> Iterator[Path]:
        """A folder that becomes `out` once it is whole, with a record of what was run."""
        with atomic(out) as draft:
            draft.mkdir()
            yield draft
            used = plugins.describe(method) | self.model_dump(mode="json")
            (draft / "settings.yaml").write_text(yaml.safe_dump(used, sort_keys=False), encoding="utf-8")


def open_capture(folder: Path) -> Capture:
    capture = read_capture(folder)
    if missing := capture.missing:
        names = name_some(missing)
        err.print(f"{folder}: {len(missing)} posed frames have no photo, and are left out: {names}", style="yellow")
    return capture
