"""The gradient of a painted RGB and alpha image, gathered for each ellipse.

It walks the blocks front to back as painting does. What lies behind an ellipse is the image less what lies before it.
"""

import numpy as np

from ...datasets.threads import thread_map
from .compiled import inlined, kernel
from .compositing import AREA, BATCH, Workspace, is_dark, member_at, open_block, place, weigh, workspace
from .lanes import WIDTH, Lanes, load, magnitude, pair_sums, spread, store, where
from .memory import aligned
from .projection import ROWS, U_DX, U_DY, V_DX, Projection
from .tally import add_rows
from .tiling import Band

SUMS = 11
G, GV, GU, GVV, GUV, GUU, PULL_X, PULL_Y, RED = range(9)
"""With g = alpha x the gradient of alpha: the sums over pixels of g, g v, g u, g v^2, g u v and g u^2; of the
magnitudes of each pixel's pull on the centre, over WHITENING; and the gradient of the colour."""


def paint_backward(
    projection: Projection, bands: list[Band], colours: np.ndarray, image: np.ndarray, d_image: np.ndarray
) -> np.ndarray:
    """(M, SUMS), from colours (M, 3), and the padded image (4, H, W) with its gradient."""

    def gathered(band: Band) -> np.ndarray:
        sums, scratch = aligned(len(band.members), WIDTH), (workspace(), aligned(BATCH, AREA), aligned(5, AREA))
        sums.fill(0)
        _gather(band, projection.rules.max_alpha, colours.take(band.members, 0), image, d_image, scratch, sums)
        return sums

    sums = np.zeros((len(colours), SUMS), np.float32)
    for band, part in zip(bands, thread_map(gathered, bands), strict=True):
        add_rows(band.members, part, sums)
    return sums


@kernel
def _gather(
    band: Band,
    max_alpha: float,
    colours: np.ndarray,
    image: np.ndarray,
    d_image: np.ndarray,
    scratch: tuple[Workspace, np.ndarray, np.ndarray],
    sums: np.ndarray,
) -> None:
    work, alphas, planes = scratch  # The planes are the image's four gradients, and the worth of all still to come.
    for block in range(len(band.blocks)):
        first, last, left, top = open_block(band, block, True, work)
        for row in range(ROWS):
            behind = spread(0)
            for channel in range(4):
                offset = (channel * image.shape[1] + top + row) * image.shape[2] + left
                store(planes, channel * AREA + row * WIDTH, load(d_image, offset))
                behind += load(d_image, offset) * load(image, offset)
            store(planes, 4 * AREA + row * WIDTH, behind)
        for start in range(first, last, BATCH):
            if is_dark(work):
                break
            for index in range(weigh(band, block, start, True, max_alpha, work, alphas)):
                member = member_at(band, start + index)
                ellipse, colour = band.ellipses[member], colours[member]
                part = _block_sums(ellipse, colour, left, top, max_alpha, work.weights[index], alphas[index], planes)
                store(sums, member * WIDTH, load(sums, member * WIDTH) + part)


@inlined
def _block_sums(
    ellipse: np.ndarray,
    colour: np.ndarray,
    left: int,
    top: int,
    max_alpha: float,
    weights: np.ndarray,
    alphas: np.ndarray,
    planes: np.ndarray,
) -> Lanes:
    """One ellipse's SUMS over a block, a lane each."""
    v, u = place(ellipse, left, top)
    u_dx, u_dy, v_pull = ellipse[U_DX], ellipse[U_DY], v * ellipse[V_DX]
    red, green, blue = colour[0], colour[1], colour[2]
    g = gu = guu = pull_x = pull_y = d_red = d_green = d_blue = spread(0)
    for at in range(0, AREA, WIDTH):
        weight, alpha = load(weights, at), load(alphas, at)
        by_red, by_green, by_blue = load(planes, at), load(planes, AREA + at), load(planes, 2 * AREA + at)
        d_red, d_green, d_blue = d_red + weight * by_red, d_green + weight * by_green, d_blue + weight * by_blue
        worth = weight * (load(planes, 3 * AREA + at) + by_red * red + by_green * green + by_blue * blue)
        behind = load(planes, 4 * AREA + at) - worth
        store(planes, 4 * AREA + at, behind)
        here = where(weight > 0, where(alpha < max_alpha, worth - behind * (alpha / (1 - alpha)), 0), 0)
        along = here * u
        g, gu, guu = g + here, gu + along, guu + along * u
        pull_x, pull_y = pull_x + magnitude(here * v_pull + along * u_dx), pull_y + magnitude(along)
        u += u_dy
    first, second = _quarters(g, g * v, gu, g * v * v), _quarters(gu * v, guu, pull_x, pull_y * u_dy)
    return _quarters(first, second, _quarters(d_red, d_green, d_blue, spread(0)), spread(0))


@inlined
def _quarters(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> Lanes:
    """Each of four vectors, summed down to four lanes."""
    return pair_sums(pair_sums(a, b), pair_sums(c, d))
