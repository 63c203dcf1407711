"""`bench score`."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import pandas as pd

from ...reports.results import SCENE_COLUMNS, Rescored, Results, RunRecord
from .. import progress, provenance
from ..activity import at_work
from ..cache import workspace_cache
from ..results_folder import Unit, choose_folder, write_results
from ..stored_run import StoredRun
from ..summary import summarise
from ..tasks.contract import Score
from .output import announce


def rescore(reference: str, overrides: Sequence[str], out_folder: Path | None) -> int:
    """Write and log the results of stored predictions under the rule as set, and return the exit status."""
    started = datetime.now().astimezone()
    stored = StoredRun.open(reference, overrides)
    folder, run = choose_folder(out_folder, stored.results.run.name, started), stored.results.run
    scores, files = {}, {}
    with at_work(), progress.bars():
        cache = workspace_cache()
        for one in stored.replay(cache):
            scores[one.unit], files[one.unit] = one.scores, one.files
    order = {name: index for index, name in enumerate(run.methods)}
    units = sorted(scores, key=lambda unit: (order[unit[0]], unit[2]))
    rows = [(*unit, *score[:3], float(score.value)) for unit in units for score in scores[unit]]
    changes = {
        "started": started.isoformat(timespec="seconds"),
        "seconds": (datetime.now(started.tzinfo) - started).total_seconds(),
        "rule": stored.task.describe(),
        "scoring": stored.protocol["scoring"],
        "interval": stored.protocol["interval"],
        "splits": _splits(run, scores),
        "code": provenance.code(),
        "steps": {"computed": dict(cache.computed), "reused": dict(cache.reused)},
        "rescored": run.rescored or Rescored(started=run.started, rule=run.rule, code=run.code),
    }
    record, table = run.model_copy(update=changes), pd.DataFrame(rows, columns=SCENE_COLUMNS)
    results = Results(record, summarise(stored.task, record, table, stored.protocol["interval"]), table)
    write_results(folder, results, stored.protocol, files)
    return announce(results, folder)


def _splits(run: RunRecord, scores: dict[Unit, list[Score]]) -> dict:
    """Which scenes hold nothing to score depends on the rule."""
    empty = {scene for (*_, scene), own in scores.items() if not own}
    return {
        name: split.model_copy(
            update={
                "scenes": [scene for scene in split.inputs if scene not in empty],
                "empty": [scene for scene in split.inputs if scene in empty],
            }
        )
        for name, split in run.splits.items()
    }
