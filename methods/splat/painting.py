"""Compositing values of Gaussians into an image."""

import numpy as np

from ...datasets.threads import thread_map
from .compiled import kernel
from .compositing import ALL_ROWS, AREA, blend, light_up, lit_rows, place, read_entry
from .lanes import aligned, load, lowest_bit, store
from .projection import TILE, Projection
from .tiling import Band, band_rows, bin_band


def paint(projection: Projection, values: np.ndarray) -> tuple[np.ndarray, list[Band]]:
    """The weighted sums (C, H, W) of values (M, C), padded to whole tiles, and the bands that were drawn."""
    camera, channels = projection.camera, values.shape[1]
    image = np.empty((channels, camera.height + -camera.height % TILE, camera.width + -camera.width % TILE), np.float32)

    def painted(rows: range) -> Band:
        band = bin_band(projection, rows)
        scratch = aligned(AREA), aligned(TILE, channels, TILE)
        _paint(band.tiles, projection.rules.max_alpha, values.take(band.members, 0), scratch, image)
        return band

    return image, list(thread_map(painted, band_rows(camera)))


@kernel
def _paint(tiles: tuple, max_alpha: float, values: np.ndarray, scratch: tuple, image: np.ndarray) -> None:
    ellipses, _, table, width, height = tiles
    light, canvas = scratch
    channels, padded_height, padded_width = image.shape
    for tile in range(len(table)):
        first, last, left, top = table[tile, 0], table[tile, 1], table[tile, 2], table[tile, 3]
        light_up(light, width - left, height - top)
        lit = ALL_ROWS
        for position in range(first, last):
            lit = lit_rows(light, position - first, lit)
            if not lit:
                break
            member, rows = read_entry(tiles, position, last, values)
            rows &= lit
            placed = place(ellipses[member], left, top)
            while rows:
                row = lowest_bit(rows)
                rows &= rows - 1
                weight = blend(placed, row, light, True, max_alpha)[0]
                for channel in range(channels):
                    offset = (row * channels + channel) * TILE
                    store(canvas, offset, load(canvas, offset) + weight * values[member, channel])
        for row in range(TILE):
            for channel in range(channels):
                offset = (row * channels + channel) * TILE
                store(image, (channel * padded_height + top + row) * padded_width + left, load(canvas, offset))
                store(canvas, offset, 0)
