"""Learn an observer's bias, and the size of its errors, from objects of known mass."""

from itertools import product
from typing import Any

import numpy as np
from pydantic import PositiveFloat
from scipy.special import softmax

from ...datasets.options import Options

UNMODELLED = 0.5**2
"""A variance of log mass for what the answers can't tell, such as contents and unseen walls."""
_PRIOR_SPREADS = np.array([0.5, 0.3, 0.3, 0.1])
"""Of the offset at the mean object, of `fill`, of `skin` and of `size`."""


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

    def shift(self, mass: float, room: float, area: float) -> float:
        return float(self.offset + _features(mass, room, area) @ (self.fill, self.skin, self.size))


def _features(mass: Any, room: Any, area: Any) -> np.ndarray:
    return np.log([room / mass, area / mass, area]).T


def fit_calibration(readings: np.ndarray, kilograms: np.ndarray) -> Calibration:
    """From rows of mass, room, area and variance, by Bayesian regression about no correction.

    It averages over how far off the observer may be, so a few objects move a good observer little.
    """
    mass, room, area, variance = readings.T
    features, errors = _features(mass, room, area), np.log(kilograms / mass)
    centre, noise = features.mean(0), np.sqrt(variance + UNMODELLED)
    design, errors = np.c_[np.ones(len(mass)), features - centre] / noise[:, None], errors / noise
    fits, evidence = [], []
    for trust, widen in product(np.geomspace(0.1, 3, 6), np.geomspace(0.02, 50, 60)):
        precision = np.diag((trust * _PRIOR_SPREADS) ** -2.0)
        covariance = np.linalg.inv(precision + design.T @ design / widen)
        slopes = covariance @ design.T @ errors / widen
        misfit = errors @ (errors - design @ slopes) / widen + len(mass) * np.log(widen)
        evidence.append((np.linalg.slogdet(covariance @ precision)[1] - misfit - np.log(widen) ** 2) / 2)
        fits.append([*slopes, widen + np.trace(design.T @ design @ covariance) / len(mass)])
    offset, fill, skin, size, widen = (softmax(evidence) @ np.array(fits)).tolist()
    return Calibration(offset=offset - centre @ (fill, skin, size), fill=fill, skin=skin, size=size, widen=widen)
