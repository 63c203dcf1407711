"""The pictures that are stored beside a prediction, for the report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field

Kind = Literal["input", "masks", "prediction", "truth", "error"]
Colour = tuple[int, int, int]
Legends = dict[str, dict[str, Colour]]
"""By what they explain: each colour under its name."""

LONG_SIDE = 288
_STEM = "picture"


class Panel(NamedTuple):
    title: str
    pixels: np.ndarray
    """(H, W, 3) uint8."""


class Caption(BaseModel):
    """The contents of `picture.json`."""

    titles: dict[Kind, str] = Field(default_factory=dict)
    legends: Legends = Field(default_factory=dict)
    note: str = ""


@dataclass(frozen=True, eq=False)
class Pictures:
    """One view of one prediction."""

    panels: Mapping[Kind, Panel]
    legends: Legends = field(default_factory=dict)
    note: str = ""

    def write(self, folder: Path) -> None:
        for kind, panel in self.panels.items():
            picture = Image.fromarray(panel.pixels)
            picture.thumbnail((LONG_SIDE, LONG_SIDE))
            picture.save(picture_file(folder, kind), quality=80, subsampling=0, optimize=True)
        titles: dict[Kind, str] = {kind: panel.title for kind, panel in self.panels.items()}
        caption = Caption(titles=titles, legends=self.legends, note=self.note)
        (folder / f"{_STEM}.json").write_text(caption.model_dump_json(), encoding="utf-8")


def picture_file(folder: Path, kind: Kind) -> Path:
    return folder / f"{_STEM}-{kind}.jpg"


def is_picture(file: Path) -> bool:
    return file.stem.partition("-")[0] == _STEM


def read_caption(folder: Path) -> Caption:
    """Empty where nothing was drawn."""
    file = folder / f"{_STEM}.json"
    return Caption.model_validate_json(file.read_bytes()) if file.is_file() else Caption()
