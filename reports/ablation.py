"""The ablation table: how each method differs from the first, and what that changes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from ..metrics.catalogue import METRICS
from . import captions
from .comparison import TEST, Comparison
from .results import MethodRecord, Results, dotted
from .table import CHANGED, Cell, Column, Row, Table, with_best
from .tables import by_method, conditions, status, summaries, summary_cell, title_of


def ablation_tables(results: Results, metric: str, comparisons: Sequence[Comparison]) -> Iterator[Table]:
    """`comparisons` are with the first method of each split."""
    run = results.run
    for split, quantity, summary in summaries(results):
        methods = by_method(results, summary)
        if len(methods) < 2:
            continue
        compared = {one.method: one for one in comparisons if one.split == split}
        differences = _differences({name: _settings(run.methods[name]) for name in methods})
        values = {
            name: replace(summary_cell(rows, metric), low=None, high=None, mark="") for name, rows in methods.items()
        }
        rung = run.methods[next(iter(methods))].oracle_rung
        rivals = [name for name in methods if run.methods[name].oracle_rung == rung]
        values |= zip(rivals, with_best([values[name] for name in rivals], METRICS[metric]), strict=True)
        rows = [
            Row(
                captions.label(run, name),
                [Cell(text=differences[name]), values[name], _change(compared.get(name), quantity, metric)],
                status(own),
                run.methods[name].citation,
            )
            for name, own in methods.items()
        ]
        legend = f"Settings and changes are against the first row. {CHANGED}: a significant change ({TEST})."
        if any(row.cells[2].low is not None for row in rows):
            legend += " Brackets: the changes that this test allows, at 95% or more."
        yield Table(
            title_of(results, summary, "ablation"),
            "Method",
            [Column("Settings", prose=True), METRICS[metric], Column("Change", METRICS[metric].digits)],
            [rows[:1], rows[1:]],
            [*conditions(results, split), legend],
            sources=run.splits[split].citations,
        )


def _change(comparison: Comparison | None, quantity: str, metric: str) -> Cell:
    for gap in comparison.gaps if comparison else ():
        if (gap.quantity, gap.metric) == (quantity, metric):
            low, high = gap.interval or (None, None)
            return Cell(gap.difference, low, high, mark=CHANGED * gap.significant, signed=True)
    return Cell(text="not compared" if comparison else "")


def _settings(method: MethodRecord) -> dict[str, str]:
    frozen = method.frozen_settings().items()
    return dict(dotted({key: float(f"{value:.4g}") if isinstance(value, float) else value for key, value in frozen}))


def _differences(settings: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """The first method's value of each setting that another changes, and each other's changes."""
    first, *others = settings
    changed = {
        name: [key for key, value in settings[name].items() if settings[first].get(key) != value] for name in others
    }
    changed = {name: ["use"] if "use" in keys else keys for name, keys in changed.items()}  # Another method altogether.
    changed[first] = [key for key in settings[first] if any(key in keys for keys in changed.values())]
    texts = {value for own in settings.values() for value in own.values()}
    return {
        name: ", ".join(f"{key}={_short(settings[name][key], texts)}" for key in keys) for name, keys in changed.items()
    }


def _short(value: str, values: set[str]) -> str:
    """A path's last parts, as few as tell it from the others: a paper has no use for a home folder."""
    if not PurePath(value).is_absolute():
        return value
    parts, others = PurePath(value).parts, [PurePath(other).parts for other in values - {value}]
    unique = (count for count in range(1, len(parts)) if all(other[-count:] != parts[-count:] for other in others))
    return PurePath(*parts[-next(unique, len(parts)) :]).as_posix()
