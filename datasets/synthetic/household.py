"""Designs of simulated household objects: solid, hollow and thin-walled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import add

import numpy as np

from .solids import Solid, ball, block, drum, sleeve
from .substances import SUBSTANCES, Substance

Piece = tuple[str, Substance, Solid]
_METALS = ("steel", "aluminium")
_ORIGIN = (0, 0, 0)


@dataclass(frozen=True)
class Dice:
    """The random choices of a design, which is built about one unit across."""

    rng: np.random.Generator
    unit: float
    """In metres."""

    def __call__(self, low: float, high: float) -> float:
        return self.rng.uniform(low, high)

    def substance(self, *names: str) -> Substance:
        return SUBSTANCES[names[self.rng.integers(len(names))]]

    def wall(self, substance: Substance) -> float:
        return min(self(*substance.wall) / self.unit, 0.06)


def _brick(dice: Dice) -> list[Piece]:
    size = 1, dice(0.4, 0.8), dice(0.15, 0.6)
    return [("block", dice.substance("wood", "foam", "paper", "food", "ceramic"), block(_ORIGIN, size))]


def _ornament(dice: Dice) -> list[Piece]:
    height = dice(0.1, 0.3)
    return [
        ("plinth", dice.substance("wood", "ceramic", *_METALS), drum(_ORIGIN, dice(0.25, 0.45), height)),
        ("ball", dice.substance("glass", "wood", "food", "plastic"), ball((0, 0, height), dice(0.3, 0.42))),
    ]


def _legs(dice: Dice, width: float, depth: float, height: float) -> Piece:
    substance = dice.substance("wood", "wood", *_METALS)
    side, wall = dice(0.045, 0.08), dice.wall(substance) if substance.material == "metal" else None
    corners = product((-1, 1), repeat=2)
    legs = (block((x * (width / 2 - side), y * (depth / 2 - side), 0), (side, side, height), wall) for x, y in corners)
    return "legs", substance, reduce(add, legs)


def _table(dice: Dice) -> list[Piece]:
    depth, height, substance = dice(0.5, 0.9), dice(0.4, 0.8), dice.substance("wood", "wood", "glass", "plastic")
    top = block((0, 0, height), (1, depth, 2 * dice.wall(substance)))
    return [("top", substance, top), _legs(dice, 1, depth, height)]


def _stool(dice: Dice) -> list[Piece]:
    height, board = dice(0.3, 0.8), dice(0.04, 0.06)
    cushion = block((0, 0, height + board), (0.76, 0.76, dice(0.12, 0.3)))
    return [
        ("cushion", dice.substance("foam", "fabric"), cushion),
        ("seat", dice.substance("wood"), block((0, 0, height), (0.8, 0.8, board))),
        _legs(dice, 0.8, 0.8, height),
    ]


def _chest(dice: Dice) -> list[Piece]:
    depth, height = dice(0.5, 0.8), dice(0.35, 0.8)
    body = dice.substance("wood", "paper", "plastic", "leather", *_METALS)
    lid = dice.substance("wood", "plastic", "leather", "fabric")
    return [
        ("body", body, block(_ORIGIN, (1, depth, height), dice.wall(body))),
        ("lid", lid, block((0, 0, height), (1.04, depth + 0.04, dice(0.06, 0.14)), dice.wall(lid))),
    ]


def _canister(dice: Dice) -> list[Piece]:
    radius, body = dice(0.2, 0.45), dice.substance("glass", "ceramic", "plastic", "paper", *_METALS)
    cap = dice.substance("wood", "plastic", *_METALS)
    return [
        ("body", body, drum(_ORIGIN, radius, 0.85, dice.wall(body))),
        ("cap", cap, drum((0, 0, 0.85), radius * dice(0.5, 1.05), 0.15, dice.wall(cap))),
    ]


def _football(dice: Dice) -> list[Piece]:
    skin = dice.substance("leather", "plastic")
    return [("skin", skin, ball(_ORIGIN, 0.5, dice.wall(skin)))]


def _pot(dice: Dice) -> list[Piece]:
    substance = dice.substance("ceramic", "glass", "plastic", *_METALS)
    bottom, wall = dice(0.22, 0.4), dice.wall(substance)
    side = sleeve((0, 0, wall), bottom, bottom + dice(0, 0.2), dice(0.35, 1), wall)
    return [("pot", substance, drum(_ORIGIN, bottom, wall) + side)]


def _lamp(dice: Dice) -> list[Piece]:
    foot, stem, shade = dice(0.03, 0.07), dice.substance(*_METALS), dice.substance("fabric", "paper", "glass")
    cone = sleeve((0, 0, 0.6), dice(0.22, 0.32), dice(0.1, 0.2), 0.4, dice.wall(shade))
    return [
        ("foot", dice.substance("wood", "ceramic"), drum(_ORIGIN, dice(0.13, 0.2), foot)),
        ("stem", stem, drum((0, 0, foot), dice(0.025, 0.035), 0.75, dice.wall(stem))),
        ("shade", shade, cone),
    ]


def _shelf(dice: Dice) -> list[Piece]:
    sides, boards = dice.substance("wood", *_METALS), dice.substance("wood", "glass", "plastic")
    width, depth, wall, thickness = dice(0.5, 0.9), dice(0.25, 0.4), dice.wall(sides), dice.wall(boards)
    uprights = (block((x * (width + wall) / 2, 0, 0), (wall, depth, 1)) for x in (-1, 1))
    levels = np.linspace(0.05, 0.92, dice.rng.integers(2, 5))
    return [
        ("sides", sides, reduce(add, uprights)),
        ("boards", boards, reduce(add, (block((0, 0, z), (width, depth, thickness)) for z in levels))),
    ]


DESIGNS: dict[str, tuple[Callable[[Dice], list[Piece]], float, float]] = {
    "solid brick": (_brick, 0.08, 0.4),
    "solid ornament": (_ornament, 0.07, 0.25),
    "solid table": (_table, 0.5, 1.6),
    "solid stool": (_stool, 0.35, 0.7),
    "hollow chest": (_chest, 0.2, 1),
    "hollow canister": (_canister, 0.1, 0.6),
    "hollow ball": (_football, 0.1, 0.5),
    "thin-walled pot": (_pot, 0.09, 0.5),
    "thin-walled lamp": (_lamp, 0.3, 1.2),
    "thin-walled shelf": (_shelf, 0.5, 1.8),
}
"""Each with its smallest and largest size in metres."""


def design(rng: np.random.Generator) -> tuple[str, float, list[Piece]]:
    """A random object: its design's name, the metres in one unit of its pieces, and the pieces."""
    name = list(DESIGNS)[rng.integers(len(DESIGNS))]
    build, *sizes = DESIGNS[name]
    unit = float(np.exp(rng.uniform(*np.log(sizes))))
    return name, unit, build(Dice(rng, unit))
