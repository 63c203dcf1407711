"""Each stage on a small input, and on one ten times as large. Arguments, such as `hysteresis`, pick stages.

A stage takes that factor and a scratch folder, prepares its input, and returns the work to time. Its
docstring is its first two cells, with what grows in bold.
"""

import os
import sys
from timeit import timeit
from uuid import uuid4

from measure import row, scratch, seconds, table
from timed_stages import harness, lifting, physics, reading

STAGES = [*reading.STAGES, *lifting.STAGES, *physics.STAGES, *harness.STAGES]
ENOUGH_SECONDS = 2


def times(stage, factor, workspace):
    """Of up to four calls. A small input gets at least two."""
    (folder := workspace / uuid4().hex).mkdir()
    work, found = stage(factor, folder), []
    while len(found) < (2 if factor == 1 else 1) or (len(found) < 4 and sum(found) < ENOUGH_SECONDS):
        found.append(timeit(work, "import gc; gc.enable()", number=1))
    return found


def main(workspace):
    os.environ["SPLATBENCH_HOME"] = str(workspace)
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    table("Stages", "Stage", "Small input", "First call, s", "Again, s", "Large input, s", "Growth")
    for stage in STAGES:
        if stage.__name__ in sys.argv[1:] or not sys.argv[1:]:
            small, large = (times(stage, factor, workspace) for factor in (1, 10))
            figures = map(seconds, (small[0], min(small[1:]), min(large)))
            row(*stage.__doc__.split(" | "), *figures, f"{min(large) / min(small[1:]):.1f}")


if __name__ == "__main__":
    with scratch() as workspace:
        main(workspace)
