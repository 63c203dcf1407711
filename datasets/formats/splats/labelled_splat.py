"""Splats with a method's results in them, for other programs to read and for viewers to show."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...gaussians import Gaussians, sh_of_colours
from ...splat_file import SplatFile
from ..ply import read_ply, scalar_fields, write_vertices
from .splat_formats import read_stored, splat_format
from .splat_ply import inria_columns, read_splat_ply


def _ply_column(name: str, values: np.ndarray, count: int) -> np.ndarray:
    """In a type that PLY has."""
    if not re.fullmatch(r"[!-~]+", name) or values.shape != (count,):
        raise ValueError(f"the field {name!r} needs an ASCII name without spaces, and {count} values: {values.shape}")
    if values.dtype.kind == "f":
        return values.astype(np.float32)
    if values.dtype.kind == "b":
        return values.astype(np.uint8)
    narrow = values.astype(np.int32) if values.dtype.itemsize == 8 else values
    if not np.array_equal(narrow, values):
        raise ValueError(f"the field {name!r} has values that don't fit 32 bits")
    return narrow


def write_labelled_splat(source: SplatFile, out: Path, extra: Mapping[str, np.ndarray]) -> None:
    """A PLY with the source's rows, in the source's own frame, and one more field for each (N,) array in `extra`.

    A plain PLY keeps all its fields bit for bit, except those that `extra` replaces. Other formats get Inria's.
    """
    if splat_format(source.path)[1] is read_splat_ply:
        ply = read_ply(source.path)
        rows, comments = np.asarray(ply["vertex"].data), ply.comments
        columns = {field: rows[field] for field in scalar_fields(ply)}
    else:
        columns, comments = inria_columns(read_stored(source.path)), []
    count = len(columns["x"])
    columns |= {name: _ply_column(name, np.asarray(values), count) for name, values in extra.items()}
    write_vertices(out, columns, comments)


def with_flat_colours(gaussians: Gaussians, colours: ArrayLike) -> Gaussians:
    """The same Gaussians in colours that don't change with the view: (N, 3) or (3,), as uint8 or floats in [0, 1]."""
    colours = np.asarray(colours)
    unit = colours / 255 if colours.dtype.kind in "iu" else colours
    return replace(gaussians, sh=sh_of_colours(np.broadcast_to(unit, (len(gaussians), 3))))
