"""Physical properties as colours and pictures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure


class ColourScale:
    """Spans a property's values: by their logarithm if the largest is many times the smallest."""

    def __init__(self, values: np.ndarray, label: str) -> None:
        low, high = float(values.min()), float(values.max())
        if high - low <= 1e-6 * abs(high):
            low, high = 0.9 * low, 1.1 * high or 1
        norm = LogNorm(low, high) if 0 < 30 * low < high else Normalize(low, high)
        self._colours, self._label = ScalarMappable(norm, colormaps["viridis"]), label

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """(N, 3) uint8."""
        return self._colours.to_rgba(values, bytes=True)[:, :3]

    def save(self, path: Path, pictures: Sequence[np.ndarray]) -> None:
        """The pictures in a row, beside the scale."""
        height, width = pictures[0].shape[:2]
        figure = Figure((3 * len(pictures) * width / height + 1.2, 3), dpi=130)
        figure.subplots_adjust(0, 0.03, 1 - 1.2 / figure.get_figwidth(), 0.97, 0.02)
        for axes, picture in zip(figure.subplots(1, len(pictures), squeeze=False)[0], pictures, strict=True):
            axes.imshow(picture)
            axes.set_axis_off()
        bar = figure.add_axes((1 - 1.1 / figure.get_figwidth(), 0.05, 0.15 / figure.get_figwidth(), 0.9))
        figure.colorbar(self._colours, bar).set_label(self._label, fontsize=8)
        figure.savefig(path)
