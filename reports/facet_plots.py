"""The figures that have a panel for each method: sweeps, predicted against true values, and calibration."""

import json
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtri

from ..metrics.catalogue import METRICS
from . import canvas
from .canvas import BLUE, GREY, INK, ORANGE, Plot
from .plots import Subject, first
from .results import MethodRecord, Results, Sweep

_MOST_PANELS, _MOST_POINTS, _MOST_TICKS = 12, 500, 7


def sweeps(results: Results) -> Plot | None:
    run = results.run
    swept = [
        (name, sweep, field)
        for name, method in run.methods.items()
        for choice in method.choices[:1]
        for sweep in choice.sweeps
        for field in sweep.candidates[0].values
        if len(_levels(sweep, field)) > 1
    ]
    if not (shown := swept[:_MOST_PANELS]):
        return None
    simulated = any(split.simulated for split in run.splits.values())
    headings = [f"{canvas.shortened(name)}\n{_conditions(sweep, run.methods[name])}" for name, sweep, _ in shown]
    figure, panels = canvas.facets(f"{run.name}: sweeps{' on simulated scenes' * simulated}", headings, 0.6)
    for axes, (_, sweep, field) in zip(panels, shown, strict=True):
        _draw_sweep(axes, sweep, field)
    caption = (
        "Grey: each candidate's mean. Blue: one parameter varied, with the others as chosen. The star is the choice, "
        "which is the steadiest of those near the best."
    )
    caption += " Only the first seed and fold are drawn." * any(one.choices[1:] for one in run.methods.values())
    caption += f" {len(swept) - len(shown)} more parameters are in run.json." * (swept != shown)
    return Plot("sweeps", figure, caption)


def against_truth(subject: Subject) -> Plot | None:
    items = _items(subject, ["predicted", "truth"])
    names, left_out = first(list(items), _MOST_PANELS)
    if not names:
        return None
    figure, panels = canvas.facets(subject.title("predicted against true"), list(map(subject.label, names)))
    values = np.concatenate([items[name].to_numpy().ravel() for name in names])
    ends = np.array([10 ** np.floor(np.log10(values.min() / 1.2)), 10 ** np.ceil(np.log10(values.max() * 1.2))])
    unit = "mass (kg)" if subject.quantity == "mass" else subject.quantity
    for axes, name in zip(panels, names, strict=True):
        points = items[name].iloc[:: -(-len(items[name]) // _MOST_POINTS)]
        axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends, xlabel=f"true {unit}", ylabel="predicted")
        canvas.logarithmic(axes.xaxis)
        canvas.logarithmic(axes.yaxis)
        axes.fill_between(ends, ends / 2, ends * 2, color=GREY, alpha=0.3, linewidth=0)
        axes.plot(ends, ends, color=INK, linewidth=0.6)
        axes.plot(points["truth"], points["predicted"], "o", color=BLUE, markersize=3.5, alpha=0.7, markeredgewidth=0)
    caption = "The band is a factor of 2 either way."
    caption += f" At most {_MOST_POINTS} evenly spaced points are drawn." * any(
        len(items[name]) > _MOST_POINTS for name in names
    )
    return Plot("predicted-true", figure, caption + left_out)


def calibration(subject: Subject) -> Plot | None:
    items = _items(subject, ["z"])
    names, left_out = first(list(items), _MOST_PANELS)
    if not names:
        return None
    figure, panels = canvas.facets(subject.title("calibration"), list(map(subject.label, names)))
    stated = np.linspace(0, 0.99, 100)
    for axes, name in zip(panels, names, strict=True):
        errors = np.sort(np.abs(items[name]["z"].to_numpy()))
        axes.plot((0, 1), (0, 1), color=INK, linewidth=0.6)
        axes.plot(stated, errors.searchsorted(ndtri(0.5 + stated / 2), "right") / len(errors), color=BLUE)
        axes.set(
            xlabel="stated probability", ylabel="share that holds the truth", xticks=(0, 0.5, 1), yticks=(0, 0.5, 1)
        )
    caption = "How often a method's central interval holds the truth. Below the diagonal, it is too sure of itself."
    return Plot("calibration", figure, caption + left_out)


def _items(subject: Subject, metrics: list[str]) -> dict[str, pd.DataFrame]:
    """By method, in the order of the ranking: a row for each object or point, and each seed."""
    scores = subject.results.scenes
    own = (scores["split"] == subject.split) & (scores["property"] == subject.quantity) & scores["metric"].isin(metrics)
    tables = {
        name: rows.pivot(index=["seed", "scene", "class"], columns="metric", values="value")
        for name, rows in scores.loc[own].groupby("method")
    }
    return {name: tables[name] for name in subject.ranked if name in tables}


def _conditions(sweep: Sweep, method: MethodRecord) -> str:
    rung = sweep.rung or method.oracle_rung
    mark = f"{rung} oracle" if rung else method.simulates and f"simulated {method.simulates}"
    return canvas.shortened(", ".join(filter(None, (sweep.stage, mark))), 44)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:g}" if type(value) is float else json.dumps(value)


def _levels(sweep: Sweep, field: str) -> list[Any]:
    levels = list({json.dumps(one.values[field]): one.values[field] for one in sweep.candidates}.values())
    return sorted(levels) if all(isinstance(level, int | float) for level in levels) else levels


def _draw_sweep(axes: Axes, sweep: Sweep, field: str) -> None:
    levels, winner = _levels(sweep, field), sweep.candidates[sweep.chosen]
    points = [(levels.index(one.values[field]), one.mean) for one in sweep.candidates]
    held = [one.values | {field: winner.values[field]} == winner.values for one in sweep.candidates]
    # Of a large grid, those that would lie on one another are drawn once.
    grain = (np.ptp([mean for _, mean in points]) or 1) / 50
    distinct = {(at, round(mean / grain)): (at, mean) for at, mean in points}.values()
    axes.plot(*zip(*distinct, strict=True), "o", color=GREY, markersize=3)
    line = sorted(point for point, on_it in zip(points, held, strict=True) if on_it)
    axes.plot(*zip(*line, strict=True), "o-", color=BLUE, markersize=3.5)
    axes.plot(*points[sweep.chosen], "*", color=ORANGE, markersize=12, markeredgecolor=INK, markeredgewidth=0.4)
    ticks = range(0, len(levels), -(-len(levels) // _MOST_TICKS))
    axes.set_xticks(ticks, [canvas.shortened(_text(levels[at]), 14) for at in ticks])
    axes.set(xlim=(-0.5, len(levels) - 0.5), xlabel=field, ylabel=METRICS[sweep.metric].label)
    axes.yaxis.set_major_locator(MaxNLocator(3))
    axes.margins(y=0.12)
    axes.grid(axis="y")
