"""A list of labels, one for each vertex or Gaussian."""

import io
from pathlib import Path

import numpy as np

from ..errors import InputError
from .ply import read_ply, scalar_fields
from .text import read_text


def read_labels(path: Path) -> np.ndarray:
    """(N,) int64 from a .npy array, a PLY's `label` field, or text with a label first on each line."""
    read = {".npy": _read_array, ".ply": _read_field}.get(path.suffix.lower(), _read_lines)
    values = read(path)
    if values.ndim == 2 and 1 in values.shape:
        values = values.ravel()
    if values.ndim != 1 or values.dtype.kind not in "biuf":
        raise InputError(f"{path}: must hold one number an item, not {values.dtype} of shape {values.shape}")
    if values.dtype.kind == "f" and not (whole := np.isfinite(values) & (values == np.round(values))).all():
        raise InputError(f"{path}: label {whole.argmin() + 1} is {values[whole.argmin()]}, not a whole number")
    return values.astype(np.int64)


def _read_array(path: Path) -> np.ndarray:
    try:
        return np.array(np.lib.format.open_memmap(path, "r"))  # Mapping trusts neither the header's size nor pickles.
    except (ValueError, EOFError) as error:
        raise InputError(f"{path}: not a whole array of numbers in NumPy's format ({error})") from None


def _read_field(path: Path) -> np.ndarray:
    ply = read_ply(path)
    if "label" not in scalar_fields(ply):
        raise InputError(f"{path}: its vertices have no field named 'label'")
    return np.asarray(ply["vertex"]["label"])


def _read_lines(path: Path) -> np.ndarray:
    """The official ScanNet++ format may list further guesses after commas; only the first is scored."""
    if not (text := read_text(path).strip()):
        raise InputError(f"{path}: the file is empty")
    try:
        return np.loadtxt(io.StringIO(text), delimiter=",", usecols=0, ndmin=1)
    except ValueError as error:
        raise InputError(f"{path}: each line must start with a label, and there is no header: {error}") from None
