"""Files that torch saved. Nothing in them is run."""

import pickle
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..extras import require
from .text import read_start


def load_torch_file(path: Path) -> Any:
    """Tensors on the CPU, alone or in plain containers."""
    read_start(path)
    require("train", f"{path}: reading stored tensors", "torch")
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(f"{path}: holds more than tensors, and a pickle is never run: it could do anything") from None
    except Exception as error:  # torch lets the errors of its archive and pickle readers through.
        raise InputError(f"{path}: the file is cut off or damaged ({type(error).__name__})") from None


def read_tensor(path: Path) -> np.ndarray:
    loaded = load_torch_file(path)
    import torch

    if not isinstance(loaded, torch.Tensor):
        raise InputError(f"{path}: holds a {type(loaded).__name__}, not a tensor")
    return (loaded.float() if loaded.is_floating_point() else loaded).detach().numpy()
