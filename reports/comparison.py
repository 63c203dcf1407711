"""Paired comparisons with a baseline, and their tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import exp
from statistics import fmean, stdev

from ..metrics.catalogue import METRICS
from ..metrics.paired import ALPHA, least_p
from . import captions
from .results import Results
from .table import Cell, Column, Row, Table, heading, number
from .tables import conditions

BETTER, WORSE, SAME = "better", "worse", "the same"
NO_DIFFERENCE, TOO_FEW = "no clear difference", "too few scenes to tell"

TEST = f"paired permutation test over scenes, p at most {ALPHA} after Holm's correction over the methods compared"
_MOSTLY, _HARDLY = 0.75, 0.25
"""The shares of a gain from which it is a rescaling, and below which it is none."""


@dataclass(frozen=True)
class Gap:
    """A method against the baseline on one metric."""

    quantity: str
    metric: str
    scenes: int
    values: list[float]
    """For each seed."""
    baseline_values: list[float]
    difference: float
    interval: tuple[float, float] | None
    """It leaves out 0 just when the gap is significant."""
    p: float
    """Holm-corrected."""
    record: tuple[int, int, int] | None
    """The scenes won, tied and lost."""
    verdict: str

    @property
    def significant(self) -> bool:
        return self.verdict not in (SAME, NO_DIFFERENCE, TOO_FEW)


@dataclass(frozen=True)
class Rescaling:
    factor: float
    reached: dict[str, float]
    """What the baseline scores when it is multiplied by the factor, on each metric where the method is better."""
    exact: bool
    """False if answers had to be rescaled after their clamp."""


@dataclass(frozen=True)
class Comparison:
    split: str
    method: str
    baseline: str
    gaps: list[Gap]
    refusal: str = ""
    """Why the two are not compared."""
    rescaling: Rescaling | None = None


def comparison_tables(results: Results, comparisons: Sequence[Comparison]) -> Iterator[Table]:
    """A table for each method. The first of a split explains them all."""
    run, explained = results.run, set()
    for one in comparisons:
        pair = (one.method, one.baseline)
        title = captions.title(run, one.split, " against ".join(captions.label(run, name) for name in pair))
        if not one.gaps:
            refusal = one.refusal or "they have no metric on the same scenes"
            yield Table(
                title, "Method", [Column("Verdict", prose=True)], [[Row(one.method, [], f"not compared: {refusal}")]]
            )
            continue
        legend = [captions.chosen_on(run, one.split, pair)]
        if one.split not in explained:
            explained.add(one.split)
            legend = [*conditions(results, one.split), *_legend(comparisons, one.split)]
        seeded = any(gap.values[1:] or gap.baseline_values[1:] for gap in one.gaps)
        labels = ["Baseline", "Method", "Difference", "p", "W/T/L", *["Seed SD"] * seeded]
        quantities = dict.fromkeys(gap.quantity for gap in one.gaps)
        yield Table(
            title,
            "Metric",
            [*map(Column, labels), Column("Verdict", prose=True)],
            [[_row(gap, run.task, seeded) for gap in one.gaps if gap.quantity == quantity] for quantity in quantities],
            list(filter(None, legend)),
            list(_findings(one, run.task)),
            [*run.splits[one.split].citations, *filter(None, (run.methods[name].citation for name in pair))],
        )


def _legend(comparisons: Sequence[Comparison], split: str) -> Iterator[str]:
    gaps = [gap for one in comparisons if one.split == split for gap in one.gaps]
    yield f"Verdicts: {TEST}. W/T/L: scenes won, tied and lost."
    if any(gap.interval for gap in gaps):
        yield "Brackets: the differences that this test allows, at 95% or more."
    if any(not gap.interval and gap.verdict != SAME for gap in gaps):
        yield "A difference has no interval where the scenes are too few to trust one."
    if scenes := max((gap.scenes for gap in gaps if gap.verdict == TOO_FEW), default=0):
        yield f"Even a win on {scenes} of {scenes} gives p = {least_p(scenes):.3g}, before the correction."
    if any(gap.values[1:] or gap.baseline_values[1:] for gap in gaps):
        yield "Seed SD: the run-to-run spread of the baseline, then of the method."


def _row(gap: Gap, task: str, seeded: bool) -> Row:
    metric = METRICS[gap.metric]
    repeats = gap.baseline_values, gap.values
    low, high = gap.interval or (None, None)
    cells = [
        *(Cell(fmean(values), digits=metric.digits) for values in repeats),
        Cell(gap.difference, low, high, digits=metric.digits, signed=True),
        Cell(gap.p, text=_p_text(gap)),
        Cell(text="/".join(map(str, gap.record or ()))),
        *[Cell(text=", ".join(number(stdev(v), metric) if v[1:] else "n/a" for v in repeats))] * seeded,
        Cell(text=gap.verdict, best=gap.significant),
    ]
    return Row(f"{gap.quantity} " * (gap.quantity != task) + heading(metric), cells)


def _p_text(gap: Gap) -> str:
    if gap.p < 0.001:
        return "<0.001"
    return f">{ALPHA}" if round(gap.p, 3) == ALPHA and not gap.significant else f"{gap.p:.3f}"


def _findings(one: Comparison, task: str) -> Iterator[str]:
    for gap in one.gaps:
        name = f"{gap.quantity} " * (gap.quantity != task) + METRICS[gap.metric].label
        spreads = [stdev(values) for values in (gap.values, gap.baseline_values) if values[1:]]
        if gap.significant and abs(gap.difference) < max(spreads, default=0):
            yield f"{name}: the gap is smaller than the spread over seeds, so other seeds may reverse it."
        wins, _, losses = gap.record or (0, 0, 0)
        if (gap.verdict == BETTER and losses > wins) or (gap.verdict == WORSE and wins > losses):
            few = min(wins, losses)
            yield f"{name} is {gap.verdict} on the whole, through large gaps on only {few} of {gap.scenes} scenes."
        if gap.metric == "log_bias":
            own, base = (exp(fmean(values)) for values in (gap.values, gap.baseline_values))
            yield (
                f"Bias in {gap.quantity}: {one.method} answers {own:.2f} times the truth, "
                f"and {one.baseline} {base:.2f} times (geometric means)."
            )
    for gap in one.gaps:
        if one.rescaling and gap.metric in one.rescaling.reached:
            yield _rescaling(gap, one.rescaling, one.baseline)


def _rescaling(gap: Gap, rescaling: Rescaling, baseline: str) -> str:
    metric, reached = METRICS[gap.metric], rescaling.reached[gap.metric]
    share = (reached - fmean(gap.baseline_values)) / gap.difference
    verdict = "is" if share >= _MOSTLY else "is not" if share < _HARDLY else "is partly"
    caveat = " (roughly: its ranges before the clamp are gone)" * (not rescaling.exact)
    return (
        f"The gain in {metric.label} {verdict} a rescaling: {baseline} times {rescaling.factor:.3g} scores "
        f"{number(reached, metric)}{caveat}, which is {f'{share:.0%}' if share >= 0.005 else 'none'} of the gain."
    )
