"""Refuse to merge runs that were not scored alike.

It reads what was scored, not the digests of the inputs: another splat or other photos make a fair comparison.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ..datasets.errors import InputError
from ..reports.results import Results

_NOT_RULES = {"check_alignment"}
"""Keys of `scoring` that change no score."""
_ITEM = ["scene", "property", "class"]


def check_comparable(runs: Mapping[str, Results]) -> None:
    """`runs` are by the reference that the user gave."""
    for (name, one), (other_name, other) in combinations(runs.items(), 2):
        if difference := next(_differences(one, other), None):
            raise InputError(f"{name} and {other_name} can't be merged: {difference}")


def _differences(one: Results, other: Results) -> Iterator[str]:
    first, second = one.run, other.run
    if first.task != second.task:
        yield f"their tasks are {first.task} and {second.task}"
    for key in sorted((first.scoring.keys() | second.scoring.keys()) - _NOT_RULES):
        if (rule := first.scoring.get(key)) != (other_rule := second.scoring.get(key)):
            yield f"their rules differ: scoring.{key} is {rule} and {other_rule}; `bench score` can score one again"
    shared = [split for split in first.splits if split in second.splits]
    if not shared:
        yield f"they share no split: the first has {_some(first.splits)}, and the second {_some(second.splits)}"
    for split in shared:
        records = first.splits[split], second.splits[split]
        if only := _only_in(*({*record.scenes, *record.empty} for record in records)):
            yield f"their {split} scenes differ: {only}"
        if records[0].simulated != records[1].simulated:
            yield f"the {split} scenes of only one are simulated"
        scores = [results.scenes.loc[results.scenes["split"] == split] for results in (one, other)]
        known = [{*rows["scene"], *record.empty} for rows, record in zip(scores, records, strict=True)]
        both = [rows.loc[rows["scene"].isin(list(known[0] & known[1]))] for rows in scores]
        yield from (f"on the {split} split, {difference}" for difference in _scored_differences(*both))


def _scored_differences(one: pd.DataFrame, other: pd.DataFrame) -> Iterator[str]:
    if pooled := any((rows["metric"] == "vertices").any() for rows in (one, other)):
        # Here the classes of a scene and their sizes depend on the prediction, but a missed vertex is in the truth.
        for missing, listing, which in ((one, other, "first"), (other, one, "second")):
            missed = missing.loc[(missing["metric"] == "fn") & (missing["value"] > 0), "class"]
            if unknown := set(missed) - set(listing["class"]):
                yield f"they score different classes: only the {which} has {_some(unknown)}"
    truths, other_truths = (_truths(rows, pooled) for rows in (one, other))
    if only := _only_in(*({_item(key) for key in found.index} for found in (truths, other_truths))):
        yield f"they score different classes or points: {only}"
    other_truths = other_truths.reindex(truths.index)
    if (unequal := np.flatnonzero(~np.isclose(truths, other_truths, rtol=1e-9, atol=0))).size:
        at, more = unequal[0], f", and {len(unequal) - 1} more differ" * (len(unequal) > 1)
        values = f"{truths.iloc[at]:.9g} and {other_truths.iloc[at]:.9g}"
        yield f"their truths differ: {_item(truths.index[at])} has {values}{more}"


def _truths(scores: pd.DataFrame, pooled: bool) -> pd.Series:
    """Each scored item's true value, or its true size in vertices."""
    rows = scores.loc[scores["metric"].isin(["vertices"] if pooled else ["truth", "tp", "fn"])]
    return rows.groupby([*_ITEM, "method", "seed"])["value"].sum().groupby(_ITEM).first()


def _item(key: Any) -> str:
    scene, quantity, item = key
    return f"{scene} ({' '.join(filter(None, (quantity, item)))})"


def _only_in(first: set[str], second: set[str]) -> str:
    sides = ("first", first - second), ("second", second - first)
    return "; ".join(f"only the {which} has {_some(names)}" for which, names in sides if names)


def _some(names: Collection[str]) -> str:
    return ", ".join(sorted(names)[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)
