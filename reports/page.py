"""`report.html`: one file that needs no script and no network, with its figures as PDFs beside it."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from . import canvas, captions, facet_plots, gallery, plots, table
from .canvas import Plot
from .plots import Subject
from .published import Published
from .results import Failure, Results, RunRecord, folder_name
from .table import Table
from .tables import summaries, summary_tables

REPORT, FIGURES = "report.html", "figures"
_MOST_CAUSES = 50
_SECTIONS = {
    "main": ("Ranking", plots.ranking),
    "decomposition": ("Where the error comes from", plots.decomposition),
    "truth": ("Predicted against true", facet_plots.against_truth),
    "calibration": ("Calibration", facet_plots.calibration),
    "cost": ("Cost", plots.cost),
}


@dataclass(frozen=True)
class Drawn:
    source: str
    """A data URL."""
    caption: str
    file: str


@dataclass
class Section:
    anchor: str
    title: str
    shown: list[Drawn | Table] = field(default_factory=list)
    folded: list[Table] = field(default_factory=list)
    """The tables of the validation split."""


def write_page(results: Results, folder: Path, published: Sequence[Published] = ()) -> None:
    run = results.run
    # Scores on the scenes that chose the parameters are no result, so they get tables only.
    splits = [split for split in run.splits if split != "validation"] or list(run.splits)
    subjects = [Subject(results, *about) for about in summaries(results)]
    (folder / FIGURES).mkdir(parents=True, exist_ok=True)
    with canvas.style():
        sections = [_section(kind, subjects, splits, published, folder) for kind in _SECTIONS]
        if sweeps := facet_plots.sweeps(results):
            sections.insert(2, Section("sweeps", "Parameter sweeps", [_drawn(sweeps, [], folder)]))
    leading = {subject.split: subject.metrics[0] for subject in subjects if subject.split in splits}
    scenes = gallery.Gallery(results)
    templates = FileSystemLoader(Path(__file__).with_name("templates"))
    jinja = Environment(loader=templates, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    jinja.tests["table"] = lambda part: isinstance(part, Table)
    page = jinja.get_template("report.html.j2").render(
        run=run,
        simulated=list(_simulated(run)),
        sections=[section for section in sections if section.shown or section.folded],
        worst={split: scenes.worst(split, metric) for split, metric in leading.items()},
        stored=bool(results.origins),
        causes=_causes(run),
        most_causes=_MOST_CAUSES,
        cells=table,
        captions=captions,
    )
    (folder / REPORT).write_text(page, encoding="utf-8", errors="replace")


def _section(
    kind: str, subjects: list[Subject], splits: list[str], published: Sequence[Published], folder: Path
) -> Section:
    title, draw = _SECTIONS[kind]
    section, costed = Section(kind, title), set()
    for subject in subjects:
        if kind == "cost" and subject.split in costed:  # All properties of a scene come from one prediction.
            continue
        costed.add(subject.split)
        own = Results(subject.results.run, subject.summary, subject.results.scenes)
        tables = summary_tables(own, [kind], published)
        if subject.split not in splits:
            section.folded += tables
            continue
        if plot := draw(subject):
            about = [subject.split] + [subject.quantity] * (subject.quantity != own.run.task and kind != "cost")
            section.shown.append(_drawn(plot, about, folder))
        section.shown += tables
    return section


def _drawn(plot: Plot, about: list[str], folder: Path) -> Drawn:
    file = f"{FIGURES}/{folder_name('-'.join([plot.kind, *about]))}.pdf"
    return Drawn(f"data:image/svg+xml;base64,{b64encode(plot.save(folder / file)).decode()}", plot.caption, file)


def _simulated(run: RunRecord) -> Iterator[str]:
    if splits := [name for name, split in run.splits.items() if split.simulated]:
        yield f"the {' and '.join(splits)} scenes"
    for what in dict.fromkeys(method.simulates for method in run.methods.values() if method.simulates):
        yield f"the {what} of {captions.some([name for name, one in run.methods.items() if one.simulates == what])}"


def _causes(run: RunRecord) -> list[dict[str, Any]]:
    """Failures that share a method and a cause, apart from the scene's name in it, as one."""
    alike: dict[tuple[str, str, str], list[Failure]] = {}
    for failure in run.failures:
        alike.setdefault((failure.method, failure.split, failure.cause.replace(failure.scene, "")), []).append(failure)
    return [
        {"first": failures[0], "scenes": list(dict.fromkeys(failure.scene for failure in failures))}
        for failures in alike.values()
    ]
