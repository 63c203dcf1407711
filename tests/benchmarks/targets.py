"""The whole runs that have a time to beat, each the best of three in a new workspace."""

import os
from pathlib import Path

from inputs import PAPER_GRID, lifting, protocol, rescoring, room, stored_masses
from measure import bench, gigabytes, row, scratch, seconds, table


def twice(first, second):
    """The costs of two protocols, run one after the other in a new workspace."""
    with scratch() as folder:
        return bench(folder, "run", first(folder)), bench(folder, "run", second(folder))


def report(first, second, *labels):
    for (label, target), costs in zip(labels, zip(*(twice(first, second) for _ in range(3)), strict=True), strict=True):
        row(label, str(target), seconds(min(costs).seconds), seconds(max(costs).seconds), gigabytes(*costs))


def main():
    split, masks = room(1_500_000, 1_000_000, 300, 7)
    sweep = {"splits": {"validation": split}, "methods": {"lifter": {"masks": masks, "select": PAPER_GRID}}}
    table("Targets", "`bench run`", "Target, s", "Best of 3, s", "Worst, s", "Peak GB")
    report(
        lambda folder: lifting(folder, split, masks),
        lambda folder: protocol(folder, task="semantic", **sweep),
        ("`lifter` on a paper-sized room, from files to the full decomposition", 90),
        ("Then all 130 candidates from the cached evidence, and the winner's decomposition", 20),
    )
    shared = os.environ.get("SPLATBENCH_SHARED")

    def masses(folder):
        return rescoring(folder, Path(shared, "data/abo500").resolve()) if shared else stored_masses(folder, 100)

    what = "ABO-500 predictions" if shared else "simulated predictions"
    report(masses, masses, (f"Rescoring 100 {what}, in a new workspace", 5), ("Then again, in the same workspace", 5))


if __name__ == "__main__":
    main()
