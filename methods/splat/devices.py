"""Where the work runs. The device never changes the rules."""

import ctypes
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Literal

from ...datasets.errors import InputError, unknown_name
from .rules import GSPLAT, Rules, resolve

Device = Literal["auto", "cpu", "cuda"]


def device_for(rules: Rules | str = "gsplat", device: Device = "auto") -> Literal["cpu", "cuda"]:
    """The device on which these rules run. Rendering and training use the rules `gsplat`.

    gsplat's cut-offs are compiled in, so all other rules run on the CPU kernel, even if `cuda` is asked for.
    """
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(unknown_name("device", str(device), ("auto", "cpu", "cuda")))
    if resolve(rules) != GSPLAT or device == "cpu":
        return "cpu"
    obstacle = _cuda_obstacle()
    if obstacle and device == "cuda":
        raise InputError(f"the device 'cuda' can't be used: {obstacle}")
    return "cpu" if obstacle else "cuda"


@cache
def _cuda_obstacle() -> str | None:
    try:  # Asking for the driver first spares most machines the import of torch.
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    if not (find_spec("torch") and find_spec("gsplat")):
        return "it needs torch and gsplat: run `pip install '.[train]'` in the splatbench checkout"
    import torch

    if not torch.cuda.is_available():
        return "torch finds no GPU"
    kernels = import_module("gsplat.cuda._backend")._C  # The first import compiles them.
    return "gsplat finds no CUDA toolkit to compile its kernels with" if kernels is None else None
