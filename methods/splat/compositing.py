"""The one operator: a pixel's weight on a Gaussian is alpha x transmittance.

Evidence, pictures and gradients all get their weights from `weigh`, for one block of pixels and a batch of ellipses.
No branch in it depends on an ellipse and its loops are short, so the CPU works on several ellipses at once.

Down a column of pixels, the ratio of one alpha to the next changes by a constant factor, so two products a row replace
the exponential. Such a sweep may start far out in an ellipse's tail and end on its peak. The low-pass filter holds u's
step from row to row under 1.56, so with cut-offs a sweep spans at most 2 ** 202, which fits float32 once it is lifted
by a power of two. Without them it spans 2 ** 292, and works on square roots.
"""

import math
from typing import NamedTuple

import numpy as np

from .compiled import inlined
from .lanes import WIDTH, Lanes, at_least, at_most, bits, exp2, load, prefetch, ramp, spread, store, where
from .memory import aligned
from .projection import BEND, FIELDS, MIN_ALPHA, OPACITY, ROWS, U_DX, U_DY, V_DX, X, Y
from .tiling import LOOK_AHEAD, Band

AREA = ROWS * WIDTH
BATCH = LOOK_AHEAD
MIN_TRANSMITTANCE = 1e-4
# Without cut-offs, these two floors only keep products out of the slow subnormal range.
_MIN_POWER = -20 / math.log(2)
_DARK = 1e-24
_CUT_POWER = -9.0
"""Safely under log2(MIN_ALPHA)."""
_LIFT, _ROOT_LIFT = 96, 24


class Workspace(NamedTuple):
    light: np.ndarray
    """(AREA,) each pixel's transmittance so far. With cut-offs it is lowered as far as alpha is lifted."""
    starts: np.ndarray
    """(BATCH, 2, WIDTH) the first value and the first ratio of each sweep."""
    weights: np.ndarray
    """(BATCH, AREA)."""


def workspace() -> Workspace:
    return Workspace(aligned(AREA), aligned(BATCH, 2, WIDTH), aligned(BATCH, AREA))


@inlined
def open_block(band: Band, block: int, cut_offs: bool, work: Workspace) -> tuple[int, int, int, int]:
    """Give full light to a block's pixels inside the image. Returns its entries' range, and its left and top."""
    first, last, left, top = band.blocks[block, 0], band.blocks[block, 1], band.blocks[block, 2], band.blocks[block, 3]
    inside = where(ramp(left) < band.width, 2.0**-_LIFT if cut_offs else 1.0, 0)
    for row in range(ROWS):
        store(work.light, row * WIDTH, inside * (1.0 if top + row < band.height else 0.0))
    return first, last, left, top


@inlined
def is_dark(work: Workspace) -> bool:
    light = spread(0)
    for at in range(0, AREA, WIDTH):
        light += load(work.light, at)
    return bits(light > 0) == 0


@inlined
def member_at(band: Band, entry: int) -> int:
    return band.entries[np.uintp(entry)]


@inlined
def place(ellipse: np.ndarray, left: int, top: int) -> tuple[Lanes, Lanes]:
    """An ellipse's v on a block, and its u on the first row."""
    dx, dy = ramp(left + 0.5) - ellipse[X], spread(top + 0.5) - ellipse[Y]
    return dx * ellipse[V_DX], dx * ellipse[U_DX] + dy * ellipse[U_DY]


@inlined
def weigh(
    band: Band, block: int, start: int, cut_offs: bool, max_alpha: float, work: Workspace, alphas: np.ndarray | None
) -> int:
    """Pass a block's light through its entries from `start`, and return their number, at most BATCH.

    It fills `work.weights`, and with cut-offs `alphas` of the same shape, if that is given.
    """
    count, left, top = min(BATCH, band.blocks[block, 1] - start), band.blocks[block, 2], band.blocks[block, 3]
    floor, exponent, lift = (_CUT_POWER, 1.0, _LIFT) if cut_offs else (_MIN_POWER, 0.5, _ROOT_LIFT)
    edge = spread(math.sqrt(-floor))
    for index in range(count):
        ellipse = band.ellipses[member_at(band, start + index)]
        (v, u), step = place(ellipse, left, top), spread(ellipse[U_DY])
        # A column that is under the floor all the way is moved to where it only just is.
        u = at_most(at_least(u, step * (1 - ROWS) - edge), edge)
        store(work.starts, 2 * index * WIDTH, exp2((at_most(v * v, -floor) + u * u) * -exponent, lift))
        store(work.starts, (2 * index + 1) * WIDTH, exp2((u * 2 + step) * (step * -exponent), 0))

    for index in range(count):
        prefetch(band.ellipses, member_at(band, start + index + BATCH) * FIELDS)
        ellipse = band.ellipses[member_at(band, start + index)]
        value, ratio = load(work.starts, 2 * index * WIDTH), load(work.starts, (2 * index + 1) * WIDTH)
        bend, opacity = spread(ellipse[BEND]), spread(ellipse[OPACITY])
        if cut_offs:
            value, bend, cap = value * opacity, bend * bend, spread(max_alpha * 2.0**_LIFT)
            for at in range(0, AREA, WIDTH):
                alpha = where(value >= MIN_ALPHA * 2.0**_LIFT, at_most(value, cap), 0)
                weight, lit = _absorb(alpha, 2.0**-_LIFT, MIN_TRANSMITTANCE, work.light, at)
                store(work.weights, index * AREA + at, where(lit, weight, 0))
                if alphas is not None:
                    store(alphas, index * AREA + at, alpha * 2.0**-_LIFT)
                value, ratio = value * ratio, ratio * bend
        else:
            scale = opacity * 4.0**-_ROOT_LIFT
            for at in range(0, AREA, WIDTH):
                root = at_least(value, 2 ** (_MIN_POWER / 2 + _ROOT_LIFT))
                store(work.weights, index * AREA + at, _absorb(root * scale * root, 1.0, _DARK, work.light, at)[0])
                value, ratio = value * ratio, ratio * bend
    return count


@inlined
def _absorb(alpha: Lanes, full: float, least: float, light: np.ndarray, at: int) -> tuple[Lanes, Lanes]:
    """Take a row's weights out of its light, which began at `full`. Returns them, and where over `least` is left."""
    before = load(light, at)
    weight = alpha * before
    after = before - weight * full
    lit = after > least * full
    store(light, at, where(lit, after, 0))
    return weight, lit
