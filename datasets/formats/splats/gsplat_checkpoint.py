"""The checkpoints of gsplat's trainer. Only tensors are loaded: nothing in the file is run."""

import math
import re
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...extras import require
from ...gaussians import Gaussians, sh_of_colours
from ..tensors import load_torch_file
from .stored_splat import activate


def check_checkpoint(path: Path) -> None:
    require("train", f"{path}: reading a gsplat checkpoint", "torch")
    if part := re.fullmatch(r"(.*_rank)(\d+)(\.\w+)", path.name):
        other = path.with_name(f"{part[1]}{0 if int(part[2]) else 1}{part[3]}")
        if int(part[2]) or other.exists():
            raise InputError(f"{path}: holds only one GPU's share of the Gaussians; export the whole splat as a PLY")


def _load_tensors(path: Path) -> dict[str, np.ndarray]:
    import torch

    loaded = load_torch_file(path)
    splats = loaded.get("splats", loaded) if isinstance(loaded, dict) else None
    if not isinstance(splats, dict):
        return {}
    return {name: value.detach().float().numpy().copy() for name, value in splats.items() if torch.is_tensor(value)}


def read_checkpoint(path: Path) -> Gaussians:
    check_checkpoint(path)
    tensors = _load_tensors(path)
    if absent := [name for name in ("means", "quats", "scales", "opacities") if name not in tensors]:
        raise InputError(f"{path}: not a gsplat checkpoint: its `splats` lack {', '.join(absent)}; export a PLY")
    try:
        count, sh = len(tensors["means"]), None
        if "sh0" in tensors:
            sh = np.concatenate([tensors[name] for name in ("sh0", "shN") if name in tensors], 1)
            sh = sh.reshape(count, math.isqrt(sh.shape[1]) ** 2, 3)
        elif "colors" in tensors:  # An appearance model adds to these logits; without it, they give the base colour.
            sh = sh_of_colours(0.5 + 0.5 * np.tanh(tensors["colors"].reshape(count, 3) / 2))
        return activate(tensors["means"], tensors["quats"], tensors["scales"], tensors["opacities"].reshape(count), sh)
    except (ValueError, TypeError, IndexError):
        shapes = ", ".join(f"{name} {array.shape}" for name, array in tensors.items())
        raise InputError(f"{path}: its tensors' shapes are not those of a splat: {shapes}") from None
