"""Similarity transforms as users and nerfstudio write them."""

from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry.similarity import split_similarity
from .text import read_json, read_text


def similarity(given: Any, where: str | Path) -> np.ndarray:
    """A checked (4, 4) matrix."""
    try:
        scale, rotation, shift = split_similarity(given)
    except ValueError as error:
        raise InputError(f"{where}: the transform {error}") from None
    return np.block([[scale * rotation, shift[:, None]], [np.array([[0, 0, 0, 1.0]])]])


def read_similarity(path: Path) -> np.ndarray:
    """A JSON array, or rows of numbers as `numpy.savetxt` and CloudCompare write them."""
    if path.suffix.lower() == ".json":
        given = read_json(path)
        return similarity(given.get("transform") if isinstance(given, dict) else given, path)
    rows = " ".join(line.partition("#")[0] for line in read_text(path).split("\n"))
    return similarity(rows.translate(str.maketrans(",;[]", "    ")).split(), path)


def read_dataparser(path: Path) -> np.ndarray:
    """The similarity that undoes nerfstudio's normalisation, p' = scale x (R p + t)."""
    given = read_json(path)
    scale = given.get("scale") if isinstance(given, dict) else None
    if not isinstance(scale, int | float) or not 1e-30 < scale < 1e30 or "transform" not in given:
        raise InputError(f"{path}: a dataparser_transforms.json holds a `transform` and a positive `scale`")
    return np.linalg.inv(np.diag([scale, scale, scale, 1]) @ similarity(given["transform"], path))
