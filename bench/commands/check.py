"""`bench check`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ...datasets import plugins
from ...datasets.errors import InputError
from ...datasets.formats.describe import describe
from .. import progress
from ..cache import workspace_cache
from ..plan import Plan, make_plan
from ..progress import out
from ..protocol import candidates
from ..protocol_file import load_protocol, shipped_protocols
from .output import show_failures

_OTHER_FILES = "If it is no splat or capture, but a dataset or predictions, check a protocol that names it."


def check_target(target: str, overrides: Sequence[str]) -> int:
    path = Path(target)
    groups = ["datasets", *(f"methods.{task}" for task in plugins.registered("tasks"))]
    groups = [group for group in groups if target in plugins.registered(group) and not path.exists()]
    if groups or target.endswith(".py") or target.rpartition(":")[0].endswith(".py"):
        from .check_plugin import check_plugin

        return check_plugin(target, groups, overrides)
    if (
        not path.exists()
        or path.suffix.lower() in (".yaml", ".yml")
        or (path.is_dir() and target in shipped_protocols())
    ):
        return check_protocol(target, overrides)
    if overrides:
        raise InputError(f"{path} is checked as it lies on disk: --set is for a protocol, a method or a dataset")
    try:
        lines = describe(path)
    except InputError as error:
        if path.suffix.lower() == ".ply" or str(error).endswith("?"):
            raise
        raise InputError(f"{error}\n{_OTHER_FILES}") from None
    for line in lines:
        out.print(line)
    return 0


def check_protocol(reference: str, overrides: Sequence[str]) -> int:
    protocol = load_protocol(reference, overrides)
    with progress.bars():
        plan = make_plan(protocol, workspace_cache())
    return report_plan(plan)


def report_plan(plan: Plan, other_failures: Iterable[str] = ()) -> int:
    """Describe the run, and return the exit status that it is known to have."""
    _describe(plan)
    failures = [*other_failures, *(f"{method} on {scene}: {cause}" for (method, scene), cause in plan.foreseen.items())]
    show_failures([f"will fail: {failure}" for failure in failures])
    out.print(f"{len(failures)} will fail; the rest is ready to run." if failures else "Ready to run.")
    return 1 if failures else 0


def _describe(plan: Plan) -> None:
    protocol = plan.protocol
    out.print(f"{protocol.header.name}: {protocol.header.task} task. {protocol.task.describe()}")
    for split, cases in plan.cases.items():
        simulated = "simulated " * any(case.scene.simulated for case in cases)
        sources = " and ".join(map(plugins.name_of, protocol.splits[split]))
        training = ""
        if plan.training and (untrained := sum(protocol.task.lacks_splat(case.scene) for case in cases)):
            steps = plan.training.recipe().iterations
            training = f"; {untrained} need a splat, trained with the {plan.training.preset} preset in {steps:,} steps"
        out.print(f"  split {split}: {len(cases)} {simulated}scenes of {sources}{training}")
    for entry in protocol.entries:
        count = len(candidates(entry.tuning.select))
        out.print(f"  method {entry.name}: {plugins.name_of(entry.method)}" + f", {count} candidates" * (count > 1))
