"""Lay out results as tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..metrics.catalogue import METRICS, Metric
from .results import MethodRecord, Results
from .table import Cell, Row, Table

_LADDER = ("miou", "miou_annotation", "miou_reference", "gap_detector", "gap_lifting", "gap_representation")
_MAIN = tuple(metric for metric in METRICS if metric not in _LADDER[1:])


def default_tables(results: Results) -> list[Table]:
    """For each split, the main table and, where there is one, the decomposition."""
    tables = []
    for split in results.run.splits:
        summary = results.summary.loc[
            (results.summary["split"] == split) & results.summary["metric"].isin(list(METRICS))
        ]
        for _, rows in summary.groupby("property", sort=False):
            tables.append(_table(results, split, rows, _MAIN, ""))
            if rows["metric"].isin(_LADDER[1:]).any():
                tables.append(_table(results, split, rows, _LADDER, ": where the error comes from"))
    return tables


def _table(results: Results, split: str, summary: pd.DataFrame, metrics: Sequence[str], subject: str) -> Table:
    metrics = [metric for metric in metrics if metric in set(summary["metric"])]
    groups: dict[str | None, list[Row]] = {}
    for name, method in results.run.methods.items():
        rows = summary.loc[summary["method"] == name].set_index("metric")
        if rows.empty:
            continue
        scored, failed = rows[["scenes", "failed"]].iloc[0]
        status = f"incomplete ({scored}/{scored + failed})" if failed else ""
        cells = [_cell(rows.loc[metric]) if metric in rows.index else Cell() for metric in metrics]
        groups.setdefault(method.oracle_rung, []).append(Row(name + _mark(method), cells, status))
    columns = [METRICS[metric] for metric in metrics]
    caption = _caption(results, split, subject, intervals=bool(summary["low"].notna().any()))
    return Table(caption, "Method", columns, [_with_best(rows, columns) for rows in groups.values()])


def _cell(row: pd.Series) -> Cell:
    value, low, high = (None if np.isnan(entry) else float(entry) for entry in row[["value", "low", "high"]])
    return Cell(value, low, high)


def _mark(method: MethodRecord) -> str:
    marks = [
        method.simulates and f"simulated {method.simulates}",
        method.oracle_rung and f"{method.oracle_rung} oracle",
    ]
    return f" ({', '.join(filter(None, marks))})" if any(marks) else ""


def _with_best(rows: list[Row], columns: Sequence[Metric]) -> list[Row]:
    """Mark the best of each column, and all that print the same. One value alone is not ranked."""
    for index, column in enumerate(columns):
        values = np.array([row.cells[index].value for row in rows], float)
        if np.isfinite(values).sum() > 1:
            merit = column.merit(np.array([round(float(value), column.digits) for value in values]))
            for row, best in zip(rows, np.isclose(merit, np.nanmax(merit), rtol=0, atol=1e-12), strict=True):
                row.cells[index] = replace(row.cells[index], best=bool(best))
    return rows


def _caption(results: Results, split: str, subject: str, intervals: bool) -> str:
    run, record = results.run, results.run.splits[split]
    scenes = f"{len(record.scenes)} {'simulated ' * record.simulated}scene{'s' * (len(record.scenes) != 1)}"
    chosen_here = split == "validation" and any(method.choices for method in run.methods.values())
    sentences = [
        f"{run.name}, {split} split ({scenes}){subject}.",
        run.rule,
        record.empty and f"Not counted, as they hold nothing to score: {', '.join(record.empty)}.",
        chosen_here and "Parameters were chosen on these scenes.",
        run.training and f"Splats trained with the {run.training['preset']} preset.",
        run.seeds[1:] and f"Means over {len(run.seeds)} seeds.",
        intervals and f"Brackets: 95% {run.interval} intervals over scenes.",
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))
