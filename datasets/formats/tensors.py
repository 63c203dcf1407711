"""A tensor that torch saved. Nothing in the file is run."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from ..extras import require
from .text import read_start


def read_tensor(path: Path) -> np.ndarray:
    read_start(path)
    require("train", f"{path}: reading a stored tensor", "torch")
    import torch

    try:
        loaded = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch lets the errors of its archive and pickle readers through.
        cause = "it is damaged, or holds more than a tensor, and a pickle is never run"
        raise InputError(f"{path}: can't be loaded ({type(error).__name__}): {cause}") from None
    if not isinstance(loaded, torch.Tensor):
        raise InputError(f"{path}: holds a {type(loaded).__name__}, not a tensor")
    return (loaded.float() if loaded.is_floating_point() else loaded).detach().numpy()
