"""Compositing values of Gaussians into an image."""

import numpy as np

from ...datasets.threads import thread_map
from .compiled import kernel
from .compositing import AREA, BATCH, Workspace, is_dark, member_at, open_block, weigh, workspace
from .lanes import WIDTH, load, spread, store
from .memory import aligned
from .projection import ROWS, TILE, Projection
from .tiling import Band, band_rows, bin_band


def paint(projection: Projection, values: np.ndarray) -> tuple[np.ndarray, list[Band]]:
    """The weighted sums (C, H, W) of values (M, C), padded to whole tiles, and the bands that were drawn."""
    camera, channels = projection.camera, values.shape[1]
    image = aligned(channels, camera.height + -camera.height % TILE, camera.width + -camera.width % TILE)

    def painted(rows: range) -> Band:
        band = bin_band(projection, rows)
        _paint(band, projection.rules.max_alpha, values.take(band.members, 0), workspace(), image)
        return band

    return image, list(thread_map(painted, band_rows(camera)))


@kernel
def _paint(band: Band, max_alpha: float, values: np.ndarray, work: Workspace, image: np.ndarray) -> None:
    channels, height, width = image.shape
    for block in range(len(band.blocks)):
        first, last, left, top = open_block(band, block, True, work)
        for channel in range(channels):
            for row in range(ROWS):
                store(image, (channel * height + top + row) * width + left, 0)
        for start in range(first, last, BATCH):
            if is_dark(work):
                break
            count = weigh(band, block, start, True, max_alpha, work, None)
            for channel in range(channels):
                for row in range(0, ROWS, 4):  # Four sums at a time stay in registers on any CPU.
                    a = b = c = d = spread(0)
                    for index in range(count):
                        value, at = values[member_at(band, start + index), channel], index * AREA + row * WIDTH
                        a += load(work.weights, at) * value
                        b += load(work.weights, at + WIDTH) * value
                        c += load(work.weights, at + 2 * WIDTH) * value
                        d += load(work.weights, at + 3 * WIDTH) * value
                    for offset, painted in enumerate((a, b, c, d)):
                        at = (channel * height + top + row + offset) * width + left
                        store(image, at, load(image, at) + painted)
