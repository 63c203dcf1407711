"""`bench run --dry-run`: check a protocol, and count its calls to paid models without making one."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from ...datasets.errors import SceneFailure
from ...methods.contract import Context, Method
from ...methods.observers.counting import Tally, counting, current_tally
from ...methods.observers.endpoint import Endpoint
from .. import progress
from ..activity import at_work
from ..cache import StepCache, workspace_cache
from ..jobs import Job, attempt
from ..plan import Plan, make_plan
from ..progress import out
from ..protocol import Entry, candidates
from ..protocol_file import load_protocol
from .check import report_plan


class _CountingCache(StepCache):
    """Keeps no step that was computed from a made-up reply."""

    def _entry(self, step: Callable[..., Any], arguments: Any, fill: Callable[[Path], None]) -> Path:
        tally = current_tally() or Tally()

        def guarded(entry: Path) -> None:
            before = len(tally.made_up)
            try:
                fill(entry)
            finally:
                if len(tally.made_up) > before:
                    shutil.rmtree(entry)
                    raise SceneFailure(f"its step {step.__name__} needs a real reply, so later calls are not counted")

        return super()._entry(step, arguments, guarded)


def rehearse(reference: str, overrides: Sequence[str]) -> int:
    """Describe the run and its calls, and return the exit status that it is known to have."""
    protocol = load_protocol(reference, overrides)
    with counting(), progress.bars():
        plan = make_plan(protocol, workspace_cache())
        tallies = {entry.name: _count(plan, entry) for entry in protocol.entries if any(_paid_variants(entry))}
    return report_plan(plan, _describe_calls(plan, tallies) if tallies else ())


def _paid_variants(entry: Entry) -> Iterator[Method]:
    """Each setting that selection may try, or choose, and that may ask other questions."""
    develop, grid = entry.tuning.develop, {}
    for step in (*(develop.steps if develop else ()), entry.tuning.select):
        for name in step.keys() - entry.method.tunable:
            grid[name] = (*grid.get(name, ()), *step[name])
    for held, values in product([{}, develop.fixed] if develop else [{}], candidates(grid)):
        method = entry.method.revised(**values | held)
        if any(isinstance(part, Endpoint) for _, part in method):
            yield method


def _count(plan: Plan, entry: Entry) -> tuple[Tally, dict[str, str]]:
    """The method's calls, and by scene the cause where they could not all be counted."""
    protocol, failures = plan.protocol, {}
    splits = [cases for split, cases in plan.cases.items() if protocol.runs_on(entry, split)]
    cases = [case for cases in splits for case in cases if (entry.name, case.scene.id) not in plan.foreseen]
    units = list(product(cases, protocol.header.seeds, _paid_variants(entry)))
    with at_work(), counting() as tally:
        for case, seed, method in progress.track(units, f"Counting the calls of {entry.name}"):
            training = None if hasattr(method, "ask") else plan.training
            job = Job(protocol.task, case, training, seed, workspace_cache().root, plan.calls)
            if failure := attempt(_ask, job, method).failure:
                failures[case.scene.id] = failure
    return tally, failures


def _ask(job: Job, cache: StepCache, method: Method) -> None:
    may_know = method.oracle_rung() or method.simulates()
    oracle = job.task.oracle(job.task.answer_key(job.case, cache)) if may_know else None
    context = Context(_CountingCache(cache.root).for_method(method), job.seed, None, oracle)
    getattr(method, "ask", method.prepare)(job.case.scene, context)


def _describe_calls(plan: Plan, tallies: dict[str, tuple[Tally, dict[str, str]]]) -> Iterator[str]:
    """Print the counts, and yield what will stop the run from finishing."""
    out.print("Model calls, if each first reply can be used:")
    for name, (tally, failures) in tallies.items():
        out.print(f"  {name}: {len(tally.stored)} stored, {len(tally.new)} new")
        yield from (f"{name} on {scene}: {cause}" for scene, cause in failures.items())
        yield from (f"{name}: it needs new calls, but {obstacle}" for obstacle in sorted(tally.obstacles))
    new = len({key for tally, _ in tallies.values() for key in tally.new})
    out.print(f"  in all: {new} new; methods that ask the same question share its reply")
    if (cap := plan.protocol.header.max_model_calls) is not None and new > cap:
        yield f"max_model_calls stops the run after {cap} of its {new} new calls"
