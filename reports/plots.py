"""The figures that have a row for each method: the ranking, the decomposition and the cost."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..metrics.catalogue import METRICS
from . import canvas, captions
from .canvas import BLUE, GREEN, GREY, INK, ORANGE, Plot
from .results import Results
from .table import heading
from .tables import by_method, status, title_of

_MOST_ROWS = 30
_RANKED = ("miou", "precision", "recall", "alde", "ade", "ape", "mnre")
_LADDERS = {
    "miou": (
        {"miou": "own masks", "miou_annotation": "true masks", "miou_reference": "true labels"},
        {"gap_detector": "detector", "gap_lifting": "lifting", "gap_representation": "representation"},
        "1 - mIoU",
    ),
    "alde": (
        {"alde": "as run", "alde_observations": "true answers", "alde_materials": "true materials"},
        {"gap_perception": "perception", "gap_fusion": "fusion", "gap_geometry": "geometry"},
        "Mean log of predicted / true",
    ),
}
"""By the leading metric: its rungs, the steps between them, and what those sum to."""
_COLOURS = (ORANGE, BLUE, GREEN)


@dataclass(frozen=True, eq=False)
class Subject:
    """One property on one split."""

    results: Results
    split: str
    quantity: str
    summary: pd.DataFrame

    @cached_property
    def metrics(self) -> list[str]:
        """The leading one first."""
        found = list(self.summary["metric"].unique())
        return [metric for metric in _RANKED if metric in found] or found[:3]

    @cached_property
    def ranked(self) -> dict[str, pd.DataFrame]:
        """The complete methods, best first, and those with an oracle last."""
        lead, methods = self.metrics[0], self.results.run.methods
        rows = {name: own for name, own in by_method(self.results, self.summary).items() if not status(own)}
        values = {name: np.array(own["value"].get(lead, np.nan), float) for name, own in rows.items()}
        merit = {name: float(METRICS[lead].merit(value)) for name, value in values.items() if np.isfinite(value)}
        return {
            name: rows[name] for name in sorted(merit, key=lambda one: (methods[one].oracle_rung or "", -merit[one]))
        }

    def title(self, subject: str = "") -> str:
        return title_of(self.results, self.summary, subject)

    def label(self, name: str) -> str:
        marks = captions.label(self.results.run, name).removeprefix(name).strip()
        return canvas.shortened(name) + (marks and f"\n{canvas.shortened(marks, 40)}")

    def values(self, names: list[str], metric: str, column: str = "value") -> np.ndarray:
        return np.array([self.ranked[name][column].get(metric, np.nan) for name in names], float)


def first(names: list[str], most: int) -> tuple[list[str], str]:
    """Those that a figure has room for, and a sentence on the others."""
    return names[:most], f" Only the first {most} of {len(names)} methods are drawn." * (len(names) > most)


def ranking(subject: Subject) -> Plot | None:
    names, left_out = first(list(subject.ranked), _MOST_ROWS)
    if len(names) < 2 and np.isnan(subject.values(names, subject.metrics[0], "low")).all():  # A lone dot says nothing.
        return None
    figure, panels = canvas.rows(subject.title(), list(map(subject.label, names)), len(subject.metrics))
    at = np.arange(len(names))
    apart = np.array([bool(subject.results.run.methods[name].oracle_rung) for name in names])
    for axes, metric in zip(panels, subject.metrics, strict=True):
        value, low, high = (subject.values(names, metric, column) for column in ("value", "low", "high"))
        axes.hlines(at, low, high, colors=[GREY if one else BLUE for one in apart], linewidth=2.5, alpha=0.45)
        for chosen, colour in ((~apart, BLUE), (apart, GREY)):
            axes.plot(value[chosen], at[chosen], "o", color=colour)
        axes.set_title(heading(METRICS[metric]))
    caption = f"Best {METRICS[subject.metrics[0]].label} first. Lines are 95% intervals, where one can be trusted."
    caption += " Intervals that overlap can hide a real gap: the table's marks come from a paired test."
    return Plot("ranking", figure, caption + " Grey: given an oracle, so not ranked." * bool(apart.any()) + left_out)


def decomposition(subject: Subject) -> Plot | None:
    if (lead := subject.metrics[0]) not in _LADDERS:
        return None
    rungs, gaps, whole = _LADDERS[lead]
    names, left_out = first([name for name, own in subject.ranked.items() if {*gaps} <= {*own.index}], _MOST_ROWS)
    if not names:
        return None
    title = subject.title("where the error comes from")
    figure, (bars, ladder) = canvas.rows(title, list(map(subject.label, names)), 2, legend=True)
    at, (below, above) = np.arange(len(names)), np.zeros((2, len(names)))
    for (gap, label), colour in zip(gaps.items(), _COLOURS, strict=True):
        step = subject.values(names, gap)
        bars.barh(at, step, 0.55, np.where(step < 0, below, above), color=colour, label=label)
        below, above = below + np.minimum(step, 0), above + np.maximum(step, 0)
    bars.plot(below + above, at, "D", color=INK, markersize=4, label="sum")
    bars.axvline(0, color=INK, linewidth=0.6)
    bars.use_sticky_edges = False
    bars.set_title(f"{whole}, by cause")
    for (rung, label), colour, marker in zip(rungs.items(), _COLOURS, "os^", strict=True):
        ladder.plot(subject.values(names, rung), at, marker, color=colour, label=label)
    ladder.set_title(f"{heading(METRICS[lead])} with more of the truth")
    for axes in (bars, ladder):
        _legend_below(axes, 0.36 * len(names) + 0.1)
    caption = "Each method is run again with one more stage replaced by the truth. The steps between these runs sum to"
    return Plot("decomposition", figure, f"{caption} the whole error; a negative one stands left of 0.{left_out}")


def cost(subject: Subject) -> Plot | None:
    methods = subject.results.run.methods
    names, left_out = first([name for name in subject.ranked if methods[name].seconds.get(subject.split)], _MOST_ROWS)
    if len(names) < 2:
        return None
    amounts = {"Seconds a scene": np.array([fmean(methods[name].seconds[subject.split].values()) for name in names])}
    if np.isfinite(calls := subject.values(names, "model_calls")).any():
        amounts[METRICS["model_calls"].label] = np.nan_to_num(calls)
    figure, panels = canvas.rows(subject.title("cost"), list(map(subject.label, names)), len(amounts))
    for axes, (title, values) in zip(panels, amounts.items(), strict=True):
        axes.barh(range(len(names)), values, 0.55, color=BLUE)
        axes.set_title(title)
    return Plot("cost", figure, f"With nothing cached, and without training a scene's splat.{left_out}")


def _legend_below(axes: Axes, height: float) -> None:
    anchor = (0.5, -0.2 / height)
    axes.legend(loc="upper center", bbox_to_anchor=anchor, ncols=4, handlelength=1, columnspacing=1, handletextpad=0.4)
