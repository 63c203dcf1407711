"""Class labels as pictures."""

import colorsys
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_GOLDEN_TURN = 0.381966
_FIRST_COLOURS = (
    *((235, 45, 45), (30, 185, 70), (45, 95, 250), (255, 220, 0), (0, 215, 230)),
    *((240, 60, 235), (255, 135, 0), (125, 40, 190), (185, 250, 110), (255, 175, 200)),
)
"""Hues alone can't keep more than about six classes apart."""


def class_colours(count: int) -> np.ndarray:
    """(count, 3) uint8. Neighbours in the list are far apart in hue."""
    colours = [
        colorsys.hsv_to_rgb(0.02 + index * _GOLDEN_TURN % 1, 0.85, (1, 0.75)[index // 8 % 2]) for index in range(count)
    ]
    table = (np.reshape(colours, (-1, 3)) * 255).round().astype(np.uint8)
    table[: len(_FIRST_COLOURS)] = np.array(_FIRST_COLOURS)[:count]
    return table


def overlay(photo: np.ndarray, positions: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Tint each pixel of a grey copy of the photo by its class's colour. Negative positions stand for no class."""
    grey = np.asarray(Image.fromarray(photo).convert("L").convert("RGB"))
    tinted = (0.45 * grey + 0.55 * colours[np.maximum(positions, 0)]).astype(np.uint8)
    return np.where(positions[..., None] >= 0, tinted, grey)


def side_by_side(panels: Mapping[str, np.ndarray], legend: Mapping[str, np.ndarray]) -> Image.Image:
    """Pictures of one size in a row under their titles, above the names of their colours."""
    height, width = next(iter(panels.values())).shape[:2]
    line, full = max(16, width // 30), width * len(panels)
    font = ImageFont.load_default(line * 0.7)
    places, x, y = [], 4, height + line
    for name in legend:
        room = line * 1.8 + font.getlength(name)
        if x > 4 and x + room > full:
            x, y = 4, y + line
        places.append((x, y))
        x += room
    sheet = Image.new("RGB", (full, y + line), "white")
    draw = ImageDraw.Draw(sheet)
    for index, (title, picture) in enumerate(panels.items()):
        sheet.paste(Image.fromarray(picture), (index * width, line))
        draw.text((index * width + 4, line / 2), title, "black", font, "lm")
    for (name, colour), (x, y) in zip(legend.items(), places, strict=True):
        draw.rectangle((x, y + line * 0.2, x + line * 0.6, y + line * 0.8), tuple(colour.tolist()))
        draw.text((x + line * 0.85, y + line / 2), name, "black", font, "lm")
    return sheet
