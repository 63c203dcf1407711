"""Procedural furniture, in metres. Each piece stands on z = 0 with its back at y = 0, and faces +y."""

from functools import partial

import numpy as np
from numpy.random import Generator

from ..geometry.mesh import Mesh
from . import shapes
from .shapes import about_z, merge

_SPACING = 0.035
box, lathe = partial(shapes.box, spacing=_SPACING), partial(shapes.lathe, spacing=_SPACING)
_TIP_FORWARD = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])

Piece = list[tuple[str | None, Mesh]]
"""Named parts that are placed together. The names are Replica's; None is left out of the annotation."""


def _paint(rng: Generator) -> np.ndarray:
    return rng.uniform(40, 210, 3)


def _wood(rng: Generator) -> np.ndarray:
    return np.array([170, 120, 70]) * rng.uniform(0.5, 1.2)


def _on_legs(width: float, depth: float, height: float, colour: np.ndarray) -> Mesh:
    legs = [
        box((x, y, 0), (0.045, 0.045, height - 0.04), colour * 0.7)
        for x in (0.04 - width / 2, width / 2 - 0.04)
        for y in (0.04, depth - 0.04)
    ]
    return merge([box((0, depth / 2, height - 0.04), (width, depth, 0.04), colour), *legs])


def placed(piece: Piece, angle: float, position: shapes.Triple) -> Piece:
    return [(name, mesh.moved(about_z(angle), np.asarray(position))) for name, mesh in piece]


def _chair(rng: Generator) -> Piece:
    width, back, colour = rng.uniform(0.4, 0.48), rng.uniform(0.35, 0.5), _paint(rng)
    return [("chair", merge([_on_legs(width, 0.44, 0.46, colour), box((0, 0.02, 0.46), (width, 0.04, back), colour)]))]


def _laptop(rng: Generator) -> Piece:
    grey = np.full(3, rng.uniform(60, 180))
    return [("laptop", merge([box((0, 0.12, 0), (0.34, 0.24, 0.02), grey), box((0, 0, 0), (0.34, 0.02, 0.24), grey)]))]


def dining_set(rng: Generator) -> Piece:
    """A table with its chairs and what lies on it, centred on the origin."""
    width, depth, height = rng.uniform(1.0, 1.4), rng.uniform(0.7, 0.9), rng.uniform(0.7, 0.77)
    piece = placed([("table", _on_legs(width, depth, height, _wood(rng)))], 0, (0, -depth / 2, 0))
    for side in rng.permutation(4)[: rng.integers(2, 5)]:
        distance = (width if side % 2 else depth) / 2 + rng.uniform(0.22, 0.4)
        turn = side * np.pi / 2
        piece += placed(_chair(rng), turn + rng.normal(0, 0.15), about_z(turn) @ (rng.normal(0, 0.06), -distance, 0))
    piece += placed(_laptop(rng), rng.uniform(0, 2 * np.pi), (-0.2, 0, height))
    piece.append(("book", box((0.3, 0.15, height), (0.24, 0.17, rng.uniform(0.02, 0.06)), _paint(rng))))
    piece.append((None, lathe((0.25, -0.2, height), [(0.03, 0), (0.045, 0.1), (0, 0.1)], _paint(rng))))
    return piece


def sofa(rng: Generator) -> Piece:
    width, colour = rng.uniform(1.4, 1.9), _paint(rng)
    parts = [box((0, 0.45, 0), (width, 0.6, 0.42), colour), box((0, 0.1, 0), (width, 0.18, 0.85), colour * 0.9)]
    parts += [box((side * (width / 2 + 0.07), 0.38, 0), (0.14, 0.74, 0.6), colour * 0.8) for side in (-1, 1)]
    cushion = box((rng.uniform(-0.4, 0.4), 0.26, 0.42), (0.4, 0.12, 0.35), _paint(rng))
    return [("sofa", merge(parts)), ("cushion", cushion)]


def television(rng: Generator) -> Piece:
    width, height = rng.uniform(0.8, 1.2), rng.uniform(0.4, 0.6)
    screen = box((0, rng.uniform(0.03, 0.12), height + 0.02), (width, 0.05, width * 0.58), (35, 38, 48))
    return [("cabinet", box((0, 0.21, 0), (width + 0.3, 0.4, height), _wood(rng))), ("tv-screen", screen)]


def washstand(rng: Generator) -> Piece:
    radius, height = rng.uniform(0.19, 0.24), rng.uniform(0.7, 0.8)
    outline = [(radius * 0.6, 0), (radius, 0.14), (radius - 0.03, 0.14), (radius * 0.5, 0.03), (0, 0.03)]
    basin = lathe((rng.uniform(-0.15, 0.15), 0.28, height), outline, (235, 238, 240))
    return [("cabinet", box((0, 0.28, 0), (0.9, 0.54, height), _paint(rng))), ("sink", basin)]


def bench(rng: Generator) -> Piece:
    picture = box((0, 0.015, rng.uniform(0.9, 1.1)), (0.7, 0.03, 0.5), _paint(rng))
    return [("bench", _on_legs(rng.uniform(1.0, 1.4), 0.38, 0.45, _wood(rng))), ("picture", picture)]


def clock(rng: Generator) -> Piece:
    radius = rng.uniform(0.15, 0.22)
    dial = lathe((0, 0, 0), [(radius, 0), (radius, 0.05), (0, 0.05)], (245, 240, 220))
    hands = [
        box((0, -0.05, 0.05), (0.02, 0.12, 0.005), (20, 20, 20)),
        box((0.04, 0, 0.05), (0.09, 0.02, 0.005), (20, 20, 20)),
    ]
    return [("clock", merge([dial, *hands]).moved(_TIP_FORWARD, np.array([0, 0, rng.uniform(1.75, 1.95)])))]


def plant(rng: Generator) -> Piece:
    """Centred on the origin."""
    parts = [lathe((0, 0, 0), [(0.11, 0), (0.16, 0.3), (0.015, 0.3), (0.015, 0.6)], (160, 85, 55))]
    for _ in range(rng.integers(5, 9)):
        radius, green = rng.uniform(0.07, 0.13), np.array([50, 130, 55]) * rng.uniform(0.7, 1.3)
        outline = [(0, 0), (radius, radius * 0.7), (radius * 0.8, radius * 1.6), (0, radius * 2.4)]
        parts.append(lathe((*rng.uniform(-0.14, 0.14, 2), rng.uniform(0.42, 0.85)), outline, green))
    return [("indoor-plant", merge(parts))]


def carton(rng: Generator) -> Piece:
    """Centred on the origin."""
    return [("box", box((0, 0, 0), rng.uniform(0.25, 0.45, 3), _wood(rng)))]
