"""`bench table`."""

from collections.abc import Iterable, Sequence

from ...datasets.errors import InputError
from ...metrics.statistics import PooledRatio
from ...reports.ablation import ablation_tables
from ...reports.breakdowns import per_class_tables, per_scene_tables
from ...reports.published import Published
from ...reports.results import Results
from ...reports.table import Table
from ...reports.tables import by_method, default_tables, summaries, summary_tables
from .. import literature
from ..comparison import compare_on
from ..progress import err
from ..split_scores import repeats
from ..stored import open_results, task_of
from .output import show_tables


def print_tables(references: Sequence[str], style: str, kinds: Sequence[str], with_published: bool) -> None:
    results, published = open_results(references), literature.published() if with_published else []
    found = {kind: list(_tables(results, kind, published)) for kind in kinds}
    tables = [table for own in found.values() for table in own] if kinds else default_tables(results, published)
    lacking = f"these results have nothing for the {' or '.join(kind for kind in found if not found[kind])} table"
    if not tables:
        raise InputError(lacking if kinds else "these results hold no scores")
    if not all(found.values()):
        err.print(f"note: {lacking}")
    show_tables(tables, style)


def _tables(results: Results, kind: str, published: Sequence[Published]) -> Iterable[Table]:
    if kind == "per-class":
        return per_class_tables(results, _is_pooled(results), published)
    if kind == "per-scene":
        return per_scene_tables(results, task_of(results.run).objective, published)
    if kind == "ablation":
        firsts = {split: next(iter(by_method(results, rows))) for split, _, rows in reversed(list(summaries(results)))}
        comparisons = [one for split, first in firsts.items() for one in compare_on(results, split, first)]
        return ablation_tables(results, task_of(results.run).objective, comparisons)
    return summary_tables(results, [str(kind)], published)


def _is_pooled(results: Results) -> bool:
    """The task's rule decides, so any one method's scores show it."""
    task = task_of(results.run)
    for _, rows in results.scenes.groupby(["method", "split", "seed"]):
        return any(isinstance(seeds[0], PooledRatio) for seeds in repeats(task, rows).values())
    return False
