"""Compositing values of Gaussians into an image."""

import numpy as np

from ...datasets.threads import thread_map
from .compiled import kernel
from .compositing import AREA, blend, open_tile, place, read_entry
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
    ellipses, _, table, _, _ = tiles
    light, canvas = scratch
    channels, padded_height, padded_width = image.shape
    for tile in range(len(table)):
        first, last, left, top, lit = open_tile(tiles, tile, light)
        for position in range(first, last):
            member, rows, lit = read_entry(tiles, position, last, light, lit, values)
            if not lit:
                break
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
