"""A CPU forward and backward pass against a tiled PyTorch autograd twin. Run it on an idle machine."""

import os
import sys
from functools import partial
from pathlib import Path
from runpy import run_path
from timeit import repeat

import torch

from splatbench.datasets import Camera
from splatbench.methods.splat.differentiable import rasterise

twin = run_path(str(Path(__file__).parents[1] / "methods/splat/twin.py"))["rasterise"]


def gradients(draw, fields, cameras):
    for camera in cameras:
        found = torch.autograd.grad(draw(*fields, camera)[0][:3].square().mean(), fields)
    return found


def main():
    if not (shared := os.environ.get("SPLATBENCH_SHARED")):
        print("rendering: skipped, as SPLATBENCH_SHARED does not name the folder of real data and the yardstick")
        return
    sys.path.append(str(Path(shared, "yardstick")))
    import workload

    room = workload.make(20_000, width=256, height=256)
    cameras = [Camera(pose, room.intrinsics, 256, 256) for pose in room.world_to_camera]
    print("Forward and backward, per view of 256 x 256 with 20,000 Gaussians, best of three")
    print(f"{'SH degree':10}{'twin ms':>10}{'ours ms':>10}{'ratio':>9}{'L1 error of the gradients':>28}")
    for degree in (0, 3):
        sh = 0.3 * torch.randn(len(room.means), (degree + 1) ** 2, 3, generator=torch.Generator().manual_seed(0))
        fields = [
            torch.as_tensor(a).requires_grad_() for a in (room.means, room.quats, room.scales, room.opacities, sh)
        ]
        slow, fast = (partial(gradients, draw, fields, cameras) for draw in (partial(twin, tile=16), rasterise))
        error = max(float((a - b).abs().sum() / b.abs().sum()) for a, b in zip(fast(), slow(), strict=True))
        slow_ms, fast_ms = (1000 * min(repeat(work, number=1, repeat=3)) / len(cameras) for work in (slow, fast))
        print(f"{degree:<10}{slow_ms:10.0f}{fast_ms:10.1f}{slow_ms / fast_ms:8.0f}x{error:28.0e}")


if __name__ == "__main__":
    main()
