"""The gradient of a painted RGB and alpha image, gathered for each ellipse.

It walks the tiles front to back as painting does. What lies behind an ellipse is the image less what lies before it.
"""

import numpy as np

from ...datasets.threads import thread_map
from .compiled import kernel
from .compositing import AREA, blend, open_tile, place, read_entry
from .lanes import aligned, load, lowest_bit, magnitude, spread, store, total, where
from .projection import TILE, U_DX, U_DY, V_DX, Projection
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
        sums, scratch = np.zeros((len(band.members), SUMS), np.float32), (aligned(AREA), aligned(5, AREA))
        _gather(band.tiles, projection.rules.max_alpha, colours.take(band.members, 0), image, d_image, scratch, sums)
        return sums

    sums = np.zeros((len(colours), SUMS), np.float32)
    for band, part in zip(bands, thread_map(gathered, bands), strict=True):
        _add_rows(band.members, part, sums)
    return sums


@kernel
def _add_rows(rows: np.ndarray, part: np.ndarray, sums: np.ndarray) -> None:
    for index in range(len(rows)):
        for field in range(SUMS):
            sums[rows[index], field] += part[index, field]


@kernel
def _gather(
    tiles: tuple,
    max_alpha: float,
    colours: np.ndarray,
    image: np.ndarray,
    d_image: np.ndarray,
    scratch: tuple,
    sums: np.ndarray,
) -> None:
    ellipses, _, table, _, _ = tiles
    light, planes = scratch  # The planes are the image's four gradients, and the worth of all that is still to come.
    for tile in range(len(table)):
        first, last, left, top, lit = open_tile(tiles, tile, light)
        for row in range(TILE):
            behind = spread(0)
            for channel in range(4):
                offset = (channel * image.shape[1] + top + row) * image.shape[2] + left
                store(planes, channel * AREA + row * TILE, load(d_image, offset))
                behind += load(d_image, offset) * load(image, offset)
            store(planes, 4 * AREA + row * TILE, behind)
        for position in range(first, last):
            member, rows, lit = read_entry(tiles, position, last, light, lit, sums)
            if not lit:
                break
            ellipse = ellipses[member]
            placed = place(ellipse, left, top)
            v, u_dx, v_pull = placed[0], ellipse[U_DX], placed[0] * ellipse[V_DX]
            red, green, blue = colours[member, 0], colours[member, 1], colours[member, 2]
            g = gu = guu = pull_x = pull_y = d_red = d_green = d_blue = spread(0)
            while rows:
                row = lowest_bit(rows)
                rows &= rows - 1
                weight, alpha, u = blend(placed, row, light, True, max_alpha)
                at = row * TILE
                by_red, by_green, by_blue = load(planes, at), load(planes, AREA + at), load(planes, 2 * AREA + at)
                d_red, d_green, d_blue = d_red + weight * by_red, d_green + weight * by_green, d_blue + weight * by_blue
                worth = weight * (load(planes, 3 * AREA + at) + by_red * red + by_green * green + by_blue * blue)
                behind = load(planes, 4 * AREA + at) - worth
                store(planes, 4 * AREA + at, behind)
                here = where(weight > 0, where(alpha < max_alpha, worth - behind * (alpha / (1 - alpha)), 0), 0)
                along = here * u
                g, gu, guu = g + here, gu + along, guu + along * u
                pull_x, pull_y = pull_x + magnitude(here * v_pull + along * u_dx), pull_y + magnitude(along)
            parts = (g, g * v, gu, g * v * v, gu * v, guu, pull_x, pull_y * ellipse[U_DY], d_red, d_green, d_blue)
            for field in range(SUMS):
                sums[member, field] += total(parts[field])
