"""What every table must say about its scenes and methods."""

from collections.abc import Collection, Sequence

from .results import RunRecord

_MOST_NAMED = 5


def title(run: RunRecord, split: str, subject: str = "", quantity: str = "", count: int = 0) -> str:
    """`count` is of the scenes that have the quantity, if not all do."""
    record = run.splits[split]
    count = count or len(record.scenes)
    scenes = f"{count} {'simulated ' * record.simulated}scene{'s' * (count != 1)}"
    about = [part for part in ("" if quantity == run.task else quantity, subject) if part]
    return f"{run.name}, {split} split ({scenes})" + f": {', '.join(about)}" * bool(about)


def conditions(run: RunRecord, split: str, seeds: Collection[int]) -> list[str]:
    """`seeds` is how many each method of the table has."""
    record = run.splits[split]
    trained_apart = any("train" in method.settings for method in run.methods.values()) and not run.training
    sentences = [
        run.rule,
        record.empty and f"Not counted, as they hold nothing to score: {some(record.empty)}.",
        chosen_on(run, split, run.methods),
        _training(run, split),
        trained_apart and "The methods' splats were not trained alike.",
        max(seeds, default=1) > 1 and f"Means over {' to '.join(map(str, sorted({min(seeds), max(seeds)})))} seeds.",
    ]
    return [sentence for sentence in sentences if isinstance(sentence, str) and sentence]


def _training(run: RunRecord, split: str) -> str:
    record = run.splits[split]
    if not (run.training and record.trained):
        return ""
    count = len(record.scenes) + len(record.empty)
    which = "Splats" if record.trained == count else f"{record.trained} of the {count} splats"
    keys = ("iterations", "resolution", "sh_degree", "max_gaussians", "holdout")
    changes = ", ".join(f"{key} {run.training[key]}" for key in keys if run.training.get(key) is not None)
    once = ", once for all seeds" * (len(run.seeds) > 1)
    return f"{which} trained with the {run.training['preset']} preset{changes and f' ({changes})'}{once}."


def chosen_on(run: RunRecord, split: str, methods: Collection[str]) -> str:
    tuned = [name for name in methods if split == "validation" and run.methods[name].choices]
    whose = "Parameters" if len(tuned) == len(run.methods) else f"The parameters of {some(tuned)}"
    return f"{whose} were chosen on these scenes, which flatters the scores." if tuned else ""


def label(run: RunRecord, name: str) -> str:
    method = run.methods[name]
    marks = [
        method.simulates and f"simulated {method.simulates}",
        method.oracle_rung and f"{method.oracle_rung} oracle",
    ]
    return name + (f" ({', '.join(filter(None, marks))})" if any(marks) else "")


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
