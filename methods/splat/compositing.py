"""The one operator: a pixel's weight on a Gaussian is alpha x transmittance.

Evidence, pictures and gradients all walk a tile's entries with these parts, one row of pixels at a time.
"""

import math

import numpy as np

from .compiled import inlined
from .lanes import Lanes, at_least, at_most, bits, exp2, load, prefetch, ramp, spread, store, where
from .projection import FIELDS, MIN_ALPHA, OPACITY, TILE, U_DX, U_DY, V_DX, X, Y

AREA = TILE * TILE
ALL_ROWS = (1 << TILE) - 1
MIN_TRANSMITTANCE = 1e-4
# Without cut-offs, these two floors only keep products out of the slow subnormal range.
_MIN_POWER = -20 / math.log(2)
_DARK = 1e-24
_ROW_NUMBERS = np.arange(TILE, dtype=np.float32)
# A sweep works on alpha x 2 ** _HEADROOM, which stays above 2 ** -124 while u moves by up to _LONGEST_SWEEP.
_HEADROOM = 92.0
_FLOOR_U = math.sqrt(-_MIN_POWER)
_LONGEST_SWEEP = math.sqrt(124 + _HEADROOM + _MIN_POWER) - _FLOOR_U


@inlined
def open_tile(tiles: tuple, tile: int, light: np.ndarray) -> tuple[int, int, int, int, int]:
    """Give full light to a tile's pixels inside the image. Returns its entries' range, left, top and lit rows."""
    _, _, table, width, height = tiles
    left, top = table[tile, 2], table[tile, 3]
    inside = where(ramp(left) < width, 1, 0)
    for row in range(TILE):
        store(light, row * TILE, inside * (1.0 if top + row < height else 0.0))
    return table[tile, 0], table[tile, 1], left, top, ALL_ROWS


@inlined
def read_entry(
    tiles: tuple, position: int, last: int, light: np.ndarray, lit: int, per_member: np.ndarray
) -> tuple[int, int, int]:
    """A member, the lit rows that it touches, and all lit rows, as bits. Starts to fetch what a later entry needs."""
    ellipses, entries = tiles[0], tiles[1]
    if position % 16 == 0:  # Rows go dark slowly, and visiting a dark one changes nothing.
        lit = 0
        for row in range(TILE):
            lit |= (bits(load(light, row * TILE) > 0) != 0) << row
    ahead = entries[min(position + 6, last - 1)] >> TILE
    prefetch(ellipses, ahead * FIELDS)
    prefetch(per_member, ahead * per_member.shape[1])
    return entries[position] >> TILE, entries[position] & lit, lit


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
    alpha = exp2(at_least((0 - v * v) - u * u, _MIN_POWER)) * opacity
    if cut_offs:
        alpha = where(alpha >= MIN_ALPHA, at_most(alpha, max_alpha), 0)
    return _absorb(alpha, row, light, cut_offs), alpha, u


@inlined
def _absorb(alpha: Lanes, row: int, light: np.ndarray, cut_offs: bool) -> Lanes:
    before = load(light, row * TILE)
    weight = alpha * before
    after = before - weight
    lit = after > (MIN_TRANSMITTANCE if cut_offs else _DARK)
    store(light, row * TILE, where(lit, after, 0))
    return where(lit, weight, 0) if cut_offs else weight


@inlined
def sweep_length(placed: tuple) -> int:
    """The rows that one `sweep` can cover before its products leave float32's range: 16, 8, or 0 for a thin ellipse."""
    _, _, step, opacity = placed
    return 0 if step > _LONGEST_SWEEP / 7 or opacity < 1e-10 else 8 if step > _LONGEST_SWEEP / 15 else 16


@inlined
def sweep(placed: tuple, first: int, rows: int, light: np.ndarray, weights: np.ndarray, plane: np.ndarray) -> Lanes:
    """`blend` without cut-offs for a run of rows. Stores the weights, and returns their sum times `plane`.

    Down a column, the ratio of one alpha to the next changes by a constant factor, so two products replace each exp2.
    """
    v, first_u, step, opacity = placed
    step = spread(step)
    # A column that is under the floor all the way is moved to where it only just is.
    u = at_most(at_least(first_u + step * first, -_FLOOR_U - step * (rows - 1)), _FLOOR_U)
    height = exp2(at_least(0 - v * v, _MIN_POWER) + _HEADROOM - u * u)
    ratio, change = exp2(0 - (u + u + step) * step), exp2(-2 * step * step)
    summed, scale = spread(0), spread(opacity) * 2**-_HEADROOM
    for offset in range(rows):
        row = first + offset
        weight = _absorb(at_least(height, 2 ** (_MIN_POWER + _HEADROOM)) * scale, row, light, False)
        store(weights, row * TILE, weight)
        summed += weight * load(plane, row * TILE)
        height, ratio = height * ratio, ratio * change
    return summed
