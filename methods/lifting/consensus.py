"""Give each Gaussian one class, with a say for the views that the lifter does not hear.

The lifter scores a class only in the views that hold it, so a single false detection gets a perfect score.
"""

from collections.abc import Sequence

import numpy as np

from .contract import Members, SemanticPrediction
from .mask_lifting import Lifted, Voting, gather_evidence


def one_class_each(lifted: Lifted, claims: Sequence[Members], least_agreement: float) -> tuple[np.ndarray, np.ndarray]:
    """Each Gaussian's class position, or -1; and each class's agreement, below which it gets none.

    Agreement is the share of all views' weight on a class's Gaussians that comes from its own pixels.
    """
    votes = gather_evidence(lifted.geometry, lifted.masks, Voting("gsplat", True, None))
    agreement, kept = np.zeros(len(claims)), []
    for position, (indices, _) in enumerate(claims):
        own, others = votes.target[indices, position], votes.other[indices, position]
        agreement[position] = own.sum() / (own.sum() + others.sum() or 1)
        count = len(indices) if agreement[position] >= least_agreement else 0
        kept.append(Members(indices[:count], own[:count]))
    return SemanticPrediction.from_members(len(votes.target), kept).labels(), agreement
