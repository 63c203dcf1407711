"""Tables with a row for each class or scene, and a column for each method."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..metrics.catalogue import METRICS, Metric
from ..metrics.segmentation import COUNTS, scores
from . import captions
from .published import Figures, Published, figures_for
from .results import Results
from .table import Cell, Column, Row, Table, heading, with_best
from .tables import by_method, conditions, status, summaries, title_of

_IOU = replace(METRICS["miou"], label="IoU")
Values = Mapping[str, float]


def per_class_tables(results: Results, pooled: bool, published: Sequence[Published] = ()) -> Iterator[Table]:
    """`pooled` says whether the rule sums counts over scenes, so that the classes average to its mIoU."""
    for split, quantity, summary in summaries(results):
        rows = _scores(results, split, quantity)
        rows = rows.loc[(rows["class"] != "") & rows["metric"].isin([*COUNTS, "iou"])]
        if rows.empty:
            continue
        # An incomplete method's classes would be means over other scenes.
        whole = [name for name, own in by_method(results, summary).items() if not status(own)]
        values = {name: _class_ious(own, pooled) for name, own in rows.groupby("method") if name in whole}
        figures, notes = figures_for(results, split, published)
        table = _table(results, split, summary, "Class", _IOU, values, [(f, f.classes) for f in figures], notes)
        how = "Counts are pooled over scenes." if pooled else "Each class is a mean over the scenes that hold it."
        yield replace(table, legend=[how, *table.legend])


def per_scene_tables(results: Results, metric: str, published: Sequence[Published] = ()) -> Iterator[Table]:
    for split, quantity, summary in summaries(results):
        rows = _scores(results, split, quantity)
        rows = rows.loc[rows["class"] == ""]
        values = {
            name: own.groupby("scene")["value"].mean().to_dict()
            for name, own in rows.loc[rows["metric"] == metric].groupby("method")
        }
        for failure in results.run.failures:  # A scene that failed for one seed has no mean.
            if failure.split == split:
                values.get(failure.method, {}).pop(failure.scene, None)
        if not values:
            continue
        figures, notes = figures_for(results, split, published)
        theirs = [(one, one.scenes) for one in figures]
        table = _table(results, split, summary, "Scene", METRICS[metric], values, theirs, notes)
        if truths := rows.loc[rows["metric"] == "truth"].groupby("scene")["value"].first().to_dict():
            with_truth = [replace(row, cells=[Cell(truths.get(row.label)), *row.cells]) for row in table.rows]
            table = replace(table, columns=[Column(f"True {quantity}"), *table.columns], groups=[with_truth])
        yield table


def _scores(results: Results, split: str, quantity: str) -> pd.DataFrame:
    return results.scenes.loc[(results.scenes["split"] == split) & (results.scenes["property"] == quantity)]


def _class_ious(rows: pd.DataFrame, pooled: bool) -> Values:
    if not pooled:
        return rows.loc[rows["metric"] == "iou"].groupby("class")["value"].mean().to_dict()
    counts = rows.pivot_table(index=["class", "seed"], columns="metric", values="value", aggfunc="sum")[list(COUNTS)]
    classes, position = np.unique(counts.index.get_level_values("class"), return_inverse=True)
    ious = np.bincount(position, scores(counts.to_numpy())["iou"]) / np.bincount(position)
    return dict(zip(classes, ious, strict=True))


def _table(
    results: Results,
    split: str,
    summary: pd.DataFrame,
    stub: str,
    metric: Metric,
    values: Mapping[str, Values],
    published: Sequence[tuple[Figures, Values]],
    notes: Sequence[str],
) -> Table:
    run, methods = results.run, by_method(results, summary)
    published = [(one, figures) for one, figures in published if figures]
    labels = [f"{captions.label(run, name)} {status(rows)}".rstrip() for name, rows in methods.items()]
    columns = [Column(label, metric.digits) for label in labels + [one.label for one, _ in published]]
    rungs = [run.methods[name].oracle_rung for name in methods]
    rows = []
    for item in sorted({item for own in values.values() for item in own}):
        cells = [Cell(values.get(name, {}).get(item)) for name in methods]
        for rung in set(rungs):
            rivals = np.flatnonzero([other == rung for other in rungs])
            for at, cell in zip(rivals, with_best([cells[at] for at in rivals], metric), strict=True):
                cells[at] = cell
        rows.append(Row(item, cells + [replace(one.cell(""), value=own.get(item)) for one, own in published]))
    legend = conditions(results, split) + ["Bold: the best of a row, within a rung."] * (len(methods) > 1)
    cited = [run.methods[name].citation for name in methods] + [one.citation for one, _ in published]
    return Table(
        title_of(results, summary, f"{heading(metric)} of each {stub.lower()}"),
        stub,
        columns,
        [rows],
        legend + list(notes if published else ()),
        sources=[*run.splits[split].citations, *filter(None, cited)],
    )
