"""The lifter paper's rule for choosing parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_ROUNDING = 1e-12


def steadiest_near_best(scores: np.ndarray, tolerance: float, tie_order: Sequence[Any]) -> int:
    """Choose a row of `scores` (candidates, scenes), where higher is better.

    Of the rows whose mean is within `tolerance` of the best, the one with the least spread over the scenes wins.
    With two scenes that is the one with the smallest gap, which is the rule of the paper's development step.
    """
    means, spreads = scores.mean(1), scores.std(1)
    eligible = means >= means.max() - tolerance - _ROUNDING
    tied = np.flatnonzero(eligible & (spreads <= spreads[eligible].min() + _ROUNDING))
    return min(map(int, tied), key=lambda row: tie_order[row])
