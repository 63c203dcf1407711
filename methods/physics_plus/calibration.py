"""Learn an observer's bias, and the size of its errors, from objects of known mass."""

from itertools import product
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat
from scipy.special import softmax

from ...datasets.options import Options

UNMODELLED = 0.5**2
"""A variance of log mass for what the answers can't tell, such as contents and unseen walls."""
_PRIOR_SPREADS = np.array([0.5, 0.3, 0.3, 0.1])
"""Of the offset at the mean object, of `fill`, of `skin` and of `size`."""
_OBSERVERS = ((0.6, (0, 0, 0, 0), None), (0.2, (0, 0.1, 0.4, 0), 1.0), (0.2, (0, 0.2, 0.8, 0), 1.5))
"""A good, a fair and a useless one: its prior chance, the four numbers that it needs, and the spread of its offset."""


class Calibration(Options):
    """Adds `offset + fill ln(room / mass) + skin ln(area / mass) + size ln(area)` to log mass, in SI units."""

    offset: float = 0
    fill: float = 0
    """At 1, the mass follows the enclosed volume and not the observer."""
    skin: float = 0
    """At 1, the mass follows the area and not the observer."""
    size: float = 0
    widen: PositiveFloat = 1
    """Multiplies the variance of log mass."""
    objects: NonNegativeInt = 0
    """How many it was fitted on. Those that the observer gave no answer about are left out."""

    def shift(self, mass: float, room: float, area: float) -> float:
        return float(self.offset + _features(mass, room, area) @ (self.fill, self.skin, self.size))


def _features(mass: Any, room: Any, area: Any) -> np.ndarray:
    return np.log([room / mass, area / mass, area]).T


def fit_calibration(readings: np.ndarray, kilograms: np.ndarray) -> Calibration:
    """From rows of mass, room, area and variance, by Bayesian regression.

    It averages over how good the observer may be, so a few objects move a good one little and a poor one far.
    """
    mass, room, area, variance = readings.T
    features, noise, count = _features(mass, room, area), np.sqrt(variance + UNMODELLED), len(mass)
    centre = features.mean(0)
    design, errors = np.c_[np.ones(count), features - centre] / noise[:, None], np.log(kilograms / mass) / noise
    gram, widens, fits, evidence = design.T @ design, np.geomspace(0.02, 50, 60), [], []
    for (chance, start, offset_spread), leeway in product(_OBSERVERS, np.geomspace(0.1, 3, 6)):
        spreads = leeway * _PRIOR_SPREADS
        spreads[0] = offset_spread or spreads[0]
        left = errors - design @ start
        covariances = np.linalg.inv(np.diag(spreads**-2.0) + gram / widens[:, None, None])
        moves = covariances @ (left @ design) / widens[:, None]
        misfit = (left @ left - moves @ (left @ design)) / widens + count * np.log(widens) + np.log(widens) ** 2
        evidence.append(np.log(chance / spreads.prod()) + (np.linalg.slogdet(covariances)[1] - misfit) / 2)
        fits.append(np.c_[moves + start, widens + np.einsum("ij,wji->w", gram, covariances) / count])
    offset, fill, skin, size, widen = (softmax(np.concatenate(evidence)) @ np.concatenate(fits)).tolist()
    offset -= centre @ (fill, skin, size)
    return Calibration(offset=offset, fill=fill, skin=skin, size=size, widen=widen, objects=count)
