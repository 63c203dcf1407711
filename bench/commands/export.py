"""`bench export`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ...datasets.workspace import atomic
from .. import progress
from ..activity import at_work
from ..cache import workspace_cache
from ..progress import out
from ..protocol_file import load_protocol, shipped_protocols
from ..results_folder import check_new_folder
from ..scene_export import export_scenes
from ..stored import is_run_id
from ..stored_run import StoredRun
from ..submission import write_submissions


def export_to(source: str, out_folder: Path, overrides: Sequence[str]) -> None:
    path = Path(source).expanduser()
    if (is_run_id(source) and not path.exists()) or (
        path.is_dir() and (source not in shipped_protocols() or (path / "run.json").is_file())
    ):
        write = partial(write_submissions, StoredRun.open(source, overrides))
    else:
        write = partial(export_scenes, load_protocol(source, overrides))
    folder = check_new_folder(out_folder)
    with at_work(), progress.bars(), atomic(folder) as draft:
        draft.mkdir()
        lines = list(write(draft, workspace_cache()))
        check_new_folder(folder)
    for line in (*lines, f"Exported: {folder}"):
        out.print(line)
