"""The worst scenes, with the pictures and details that were stored beside their predictions."""

import json
from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..metrics.catalogue import METRICS
from . import captions
from .pictures import Caption, picture_file, read_caption
from .results import Results

MOST_SCENES, MOST_METHODS = 12, 8
MOST_BYTES = 6 * 2**20
"""Of pictures and details, in the whole report. No further scene is begun past it."""
_MOST_ROWS, _MOST_COLUMNS, _MOST_LETTERS, _MOST_ITEMS = 20, 10, 300, 8


@dataclass(frozen=True)
class Details:
    """Flat rows from a prediction's `details`."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    count: int


@dataclass
class Showing:
    """One method on one scene."""

    label: str
    score: str
    facts: str
    caption: Caption = field(default_factory=Caption)
    pictures: list[tuple[str, str, str]] = field(default_factory=list)
    """Each with its kind, its title and its data URL."""
    details: list[Details] = field(default_factory=list)


@dataclass(frozen=True)
class SceneCard:
    scene: str
    score: str
    showings: list[Showing]
    left_out: int
    """How many methods."""


@dataclass
class Gallery:
    results: Results
    spent: int = 0

    def worst(self, split: str, metric: str) -> tuple[list[SceneCard], int]:
        """Scenes by their mean over the methods, the worst first; and how many scenes there are."""
        scores = self.results.scenes.loc[self.results.scenes["split"] == split]
        whole = scores.loc[(scores["metric"] == metric) & (scores["class"] == "")]
        by_method = whole.groupby(["scene", "method"], sort=False)["value"].mean()
        means = _worst_first(by_method.groupby("scene").mean(), metric)
        cards = []
        for scene, mean in means.iloc[:MOST_SCENES].items():
            if self.spent > MOST_BYTES:
                break
            rows, names = scores.loc[scores["scene"] == scene], list(_worst_first(by_method[scene], metric).index)
            showings = [self._showing(rows.loc[rows["method"] == name], metric) for name in names[:MOST_METHODS]]
            cards.append(SceneCard(str(scene), _score(metric, mean), _once(showings), len(names[MOST_METHODS:])))
        return cards, len(means)

    def _showing(self, rows: pd.DataFrame, metric: str) -> Showing:
        """Of the method's seeds, the first."""
        name, split, seed, scene = rows[["method", "split", "seed", "scene"]].to_numpy().tolist()[0]
        seeded, rows = rows["seed"].nunique() > 1, rows.loc[rows["seed"] == seed]
        value = rows.loc[(rows["metric"] == metric) & (rows["class"] == ""), "value"].mean()
        label = captions.label(self.results.run, name) + f", seed {seed}" * seeded
        showing = Showing(str(label), _score(metric, value), _facts(rows))
        if folder := self.results.predictions(name, split, seed, scene):
            try:
                self._read(folder, showing)
            except (OSError, ValueError):
                showing.caption = Caption(note="Its stored pictures or details are damaged.")
        return showing

    def _read(self, folder: Path, showing: Showing) -> None:
        showing.caption = read_caption(folder)
        for kind, title in showing.caption.titles.items():
            encoded = b64encode(picture_file(folder, kind).read_bytes()).decode()
            showing.pictures.append((kind, title, f"data:image/jpeg;base64,{encoded}"))
            self.spent += len(encoded)
        stored = json.loads(file.read_bytes()) if (file := folder / "prediction.json").is_file() else None
        details = stored.get("details") if isinstance(stored, dict) else None
        for title in ("materials", "replies"):
            if isinstance(details, dict) and isinstance(rows := details.get(title), list) and rows:
                showing.details.append(_details(title, rows))
                self.spent += sum(len(cell) + 9 for row in showing.details[-1].rows for cell in row)


def _once(showings: list[Showing]) -> list[Showing]:
    """A method that maps nothing has the scene's own pictures only. It goes last, and those are shown once."""
    mapping = [one for one in showings if "prediction" in one.caption.titles]
    others = [one for one in showings if "prediction" not in one.caption.titles]
    for one in [one for one in others if one.pictures][0 if mapping else 1 :]:
        one.pictures, one.caption = [], Caption()
    return mapping + others


def _worst_first(values: Any, metric: str) -> pd.Series:
    return values.iloc[np.argsort(METRICS[metric].merit(values.to_numpy()), kind="stable")]


def _score(metric: str, value: Any) -> str:
    return f"{METRICS[metric].label} {value:.{METRICS[metric].digits}f}"


def _facts(rows: pd.DataFrame) -> str:
    """The classes with the lowest IoU, or the values that are furthest from their truths."""
    items: dict[tuple[str, str], dict[str, float]] = {}
    for quantity, item, metric, value in rows[["property", "class", "metric", "value"]].to_numpy().tolist():
        items.setdefault((quantity, item), {})[metric] = value
    facts = []
    for (quantity, item), own in items.items():
        if "iou" in own:
            facts.append((own["iou"], f"{item} {own['iou']:.2f}"))
        elif {"predicted", "truth", "alde"} <= own.keys():
            about, unit = f"{quantity} at {item}: " * bool(item), " kg" * (quantity == "mass")
            facts.append(
                (-own["alde"], f"{about}predicted {_cell(own['predicted'])}{unit}, true {_cell(own['truth'])}{unit}")
            )
    shown = [fact for _, fact in sorted(facts)[:_MOST_ITEMS]]
    return " · ".join(shown + [f"{len(facts) - len(shown)} more"] * (len(facts) > len(shown)))


def _details(title: str, given: list[Any]) -> Details:
    rows = [row if isinstance(row, dict) else {title: row} for row in given[:_MOST_ROWS]]
    columns = list(dict.fromkeys(key for row in rows for key in row))[:_MOST_COLUMNS]
    cells = [[_cell(row.get(key, "")) for key in columns] for row in rows]
    return Details(title, list(map(_cell, columns)), cells, len(given))


def _cell(value: Any) -> str:
    text = f"{float(f'{value:.3g}'):g}" if isinstance(value, float) else str(value)
    return text[:_MOST_LETTERS] + "…" * (len(text) > _MOST_LETTERS)
