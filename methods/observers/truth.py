"""What the simulated and true twins of the models have in common."""

from zlib import crc32

import numpy as np

from ...datasets.contract import Scene
from ...datasets.errors import SceneFailure
from ...datasets.objects import PartTruth
from ..contract import Context


def part_truth(scene: Scene, context: Context) -> PartTruth:
    if not isinstance(context.oracle, PartTruth):
        raise SceneFailure(
            f"a simulated or true observer, segmenter or encoder needs true parts, and {scene.id} has none"
        )
    return context.oracle


def stream(*keys: int | str) -> np.random.Generator:
    """Random numbers that depend on what they are for, and not on what was drawn before."""
    return np.random.default_rng([len(keys), *(crc32(key.encode()) if isinstance(key, str) else key for key in keys)])
