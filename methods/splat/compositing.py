"""The one operator: a pixel's weight on a Gaussian is alpha x transmittance.

Evidence, pictures and gradients all walk a tile's entries with these parts, one row of pixels at a time.
"""

import math

import numpy as np

from .compiled import inlined
from .lanes import Lanes, bits, exp2, load, ramp, spread, store, where
from .projection import MIN_ALPHA, OPACITY, TILE, U_DX, U_DY, V_DX, X, Y

AREA = TILE * TILE
ALL_ROWS = (1 << TILE) - 1
MIN_TRANSMITTANCE = 1e-4
# Without cut-offs, these two floors only keep products out of the slow subnormal range.
_MIN_POWER = -20 / math.log(2)
_DARK = 1e-24
_ROW_NUMBERS = np.arange(TILE, dtype=np.float32)


@inlined
def light_up(light: np.ndarray, columns: int, rows: int) -> None:
    """Start a tile with full transmittance on its first columns and rows, which are inside the image."""
    inside = where(ramp(0) < columns, 1, 0)
    for row in range(TILE):
        store(light, row * TILE, inside * (1.0 if row < rows else 0.0))


@inlined
def lit_rows(light: np.ndarray, position: int, known: int) -> int:
    """A bit for each row that light may still reach. It looks afresh only at every 16th position in a tile."""
    if position & 15:
        return known
    lit = 0
    for row in range(TILE):
        lit |= (bits(load(light, row * TILE) > 0) != 0) << row
    return lit


@inlined
def place(ellipse: np.ndarray, left: int, top: int) -> tuple:
    """An ellipse on a tile: v, u on the first row, u's step from row to row, and the opacity."""
    dx = ramp(left + 0.5) - ellipse[X]
    return (
        dx * ellipse[V_DX],
        dx * ellipse[U_DX] + (top + 0.5 - ellipse[Y]) * ellipse[U_DY],
        ellipse[U_DY],
        ellipse[OPACITY],
    )


@inlined
def blend(placed: tuple, row: int, light: np.ndarray, cut_offs: bool, max_alpha: float) -> tuple[Lanes, Lanes, Lanes]:
    """Pass a row's light through an ellipse. Returns the weights, alpha and u."""
    v, first_u, step, opacity = placed
    u = first_u + spread(step) * _ROW_NUMBERS[row]
    power = (0 - v * v) - u * u
    alpha = exp2(where(power > _MIN_POWER, power, _MIN_POWER)) * opacity
    if cut_offs:
        alpha = where(alpha >= MIN_ALPHA, where(alpha < max_alpha, alpha, max_alpha), 0)
    before = load(light, row * TILE)
    weight = alpha * before
    after = before - weight
    lit = after > (MIN_TRANSMITTANCE if cut_offs else _DARK)
    store(light, row * TILE, where(lit, after, 0))
    return where(lit, weight, 0) if cut_offs else weight, alpha, u
