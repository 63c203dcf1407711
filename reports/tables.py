"""Tables of a summary, with a row for each method. The catalogue of metrics says what goes in each."""

from collections.abc import Iterator, Sequence
from math import comb
from statistics import fmean

import numpy as np
import pandas as pd

from ..metrics.catalogue import METRICS, Metric
from ..metrics.paired import ALPHA, least_p
from . import captions
from .published import Published, figures_for
from .results import Results
from .table import BEHIND, Cell, Row, Table, with_best

_SUBJECTS = {"main": "", "decomposition": "where the error comes from", "calibration": "calibration", "cost": "cost"}
_SECONDS = Metric("Seconds a scene", "lower", digits=2, table="cost")


def default_tables(results: Results, published: Sequence[Published] = ()) -> list[Table]:
    """For each split, the main table and, where there is one, the decomposition."""
    return summary_tables(results, ("main", "decomposition"), published)


def summary_tables(results: Results, kinds: Sequence[str], published: Sequence[Published] = ()) -> list[Table]:
    tables = []
    for split, _, summary in summaries(results):
        found = [metric for metric in METRICS if metric in set(summary["metric"])]
        for kind in kinds:
            metrics = [metric for metric in found if METRICS[metric].table == kind]
            if kind == "decomposition" and metrics:
                metrics = [metric for metric in found if METRICS[metric].decomposed] + metrics
            if metrics or kind == "cost":
                tables.append(_table(results, split, summary, kind, metrics, published))
    return tables


def summaries(results: Results) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The summary's rows, by split and property."""
    known = results.summary.loc[results.summary["metric"].isin(list(METRICS))]
    for split in results.run.splits:
        for quantity, rows in known.loc[known["split"] == split].groupby("property", sort=False):
            yield split, str(quantity), rows


def by_method(results: Results, summary: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One split's and property's rows, indexed by metric, in the protocol's order of methods."""
    found = {name: rows.set_index("metric") for name, rows in summary.groupby("method")}
    return {name: found[name] for name in results.run.methods if name in found}


def status(rows: pd.DataFrame) -> str:
    scored, failed = rows[["scenes", "failed"]].iloc[0]
    return f"incomplete ({scored}/{scored + failed})" if failed else ""


def title_of(results: Results, summary: pd.DataFrame, subject: str) -> str:
    """The title of a table of one split's and property's rows."""
    split, quantity = summary[["split", "property"]].iloc[0]
    count = max(summary.loc[summary["failed"] == 0, "scenes"], default=0)
    return captions.title(results.run, split, subject, quantity, count)


def conditions(results: Results, split: str) -> list[str]:
    seeds = results.scenes.loc[results.scenes["split"] == split].groupby("method")["seed"].nunique()
    return captions.conditions(results.run, split, list(seeds))


def summary_cell(rows: pd.DataFrame, metric: str) -> Cell:
    if metric not in rows.index:
        return Cell()
    row = rows.loc[metric]
    value, low, high = (None if np.isnan(entry) else float(entry) for entry in row[["value", "low", "high"]])
    return Cell(value, low, high, mark=BEHIND * bool(row.get("behind")))


def _table(
    results: Results,
    split: str,
    summary: pd.DataFrame,
    kind: str,
    metrics: Sequence[str],
    published: Sequence[Published],
) -> Table:
    run, columns = results.run, [METRICS[metric] for metric in metrics] + [_SECONDS] * (kind == "cost")
    own = [metric for metric in metrics if METRICS[metric].table == kind]
    rungs: dict[str | None, list[Row]] = {}
    for name, rows in by_method(results, summary).items():
        if kind != "cost" and not status(rows) and not rows.index.isin(own).any():
            continue
        method, cells = run.methods[name], [summary_cell(rows, metric) for metric in metrics]
        if kind == "cost":
            seconds = None if status(rows) else method.seconds.get(split)
            cells.append(Cell(fmean(seconds.values()) if seconds else None))
        row = Row(captions.label(run, name), cells, status(rows), method.citation)
        rungs.setdefault(method.oracle_rung, []).append(row)
    groups = [_ranked(rows, columns) for rows in rungs.values()]
    legend = conditions(results, split)
    if kind == "cost":
        legend.append("Seconds are those of a prediction with nothing cached, on the machine that ran it.")
    else:
        legend += _interval_legend(run.interval, summary.loc[summary["metric"].isin(list(metrics))])
        legend += _rank_legend(groups, summary)
    figures, notes = figures_for(results, split, published)
    if figures := [one for one in figures if set(own) & set(one.values)]:
        groups.append([Row(one.label, list(map(one.cell, metrics)), citation=one.citation) for one in figures])
        legend += notes
    title = title_of(results, summary, _SUBJECTS[kind])
    return Table(title, "Method", columns, groups, legend, sources=run.splits[split].citations)


def _ranked(rows: list[Row], columns: Sequence[Metric]) -> list[Row]:
    for index, column in enumerate(columns):
        for row, cell in zip(rows, with_best([row.cells[index] for row in rows], column), strict=True):
            row.cells[index] = cell
    return rows


def _interval_legend(method: str, summary: pd.DataFrame) -> Iterator[str]:
    if summary["low"].notna().to_numpy().any():
        caveat = ", which run narrow on few scenes" * (method == "percentile")
        yield f"Brackets: 95% {method} intervals over scenes{caveat}."
    if "no_interval" in summary:
        for reason, rows in summary.loc[summary["no_interval"] != ""].groupby("no_interval", sort=False):
            labels = ", ".join(METRICS[metric].label for metric in rows["metric"].unique())
            scope = "" if len(rows) == summary["value"].notna().sum() else f" for {labels}"
            yield f"No interval{scope}: {reason}."


def _rank_legend(groups: Sequence[Sequence[Row]], summary: pd.DataFrame) -> Iterator[str]:
    cells = [cell for rows in groups for row in rows for cell in row.cells]
    if any(cell.best for cell in cells):
        yield "Bold: the best" + " of its rung" * (len(groups) > 1) + "."
        test = f"paired permutation test, p at most {ALPHA} after Holm's correction over all pairs of methods"
        if any(cell.mark for cell in cells):
            yield f"{BEHIND}: significantly worse than the best ({test})."
        elif all(least_p(max(summary["scenes"])) * comb(len(rows), 2) > ALPHA for rows in groups if rows[1:]):
            yield "The scenes are too few for any gap to be significant."
        elif "behind" in summary:
            yield f"No gap to the best is significant ({test})."
