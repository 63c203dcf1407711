"""The context in which a model runs. This module imports torch: import it on first use."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ..gpu import gpu_turn

_RUNNING = threading.RLock()
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


@contextmanager
def inference() -> Iterator[None]:
    """No gradients, fast linear layers, and one model at a time: each uses every thread, and some keep state."""
    with _RUNNING, gpu_turn(), torch.inference_mode(), _OneDnnLinear():
        yield


class _OneDnnLinear(TorchFunctionMode):
    """Sends float32 linear layers to oneDNN, as torch.compile does. Torch's default, MKL, is half as fast on AMD."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is torch.nn.functional.linear and _HAS_ONEDNN and not kwargs and not torch.is_autocast_enabled("cpu"):
            rows, weight, bias = args[0], args[1], args[2] if len(args) > 2 else None
            if rows.is_cpu and rows.dtype == torch.float32 and rows.numel() >= 1 << 14:
                return torch.ops.mkldnn._linear_pointwise(rows.contiguous(), weight, bias, "none", [], "")
        return func(*args, **(kwargs or {}))
