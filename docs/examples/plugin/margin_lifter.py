import numpy as np

from splatbench.methods import MaskLifter, Members, Voting


class MarginLifter(MaskLifter):
    """A Gaussian is of a class if its evidence for the class exceeds that against it by a margin."""

    tunable = (*MaskLifter.tunable, "margin")

    margin: float = 0.5
    """In pixels."""

    def voting(self):
        return Voting(rules="renderer", all_views_vote=False, background_confidence=0.25)

    def select(self, lifted, position):
        lead = lifted.evidence.target[:, position] - lifted.evidence.other[:, position]
        chosen = np.flatnonzero(lead > self.margin)
        return Members(chosen, lead[chosen])
