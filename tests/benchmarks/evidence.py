"""`accumulate_evidence` against the tiled PyTorch yardstick. Run it on an idle machine.

Optional arguments are the Gaussian counts of the rooms.
"""

import os
import sys
import time
import tracemalloc
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from splatbench.datasets import Camera, Gaussians, read_splat
from splatbench.datasets.synthetic.stage import look_at
from splatbench.methods.splat import accumulate_evidence


def best_of_three(work, *arguments):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = work(*arguments)
        times.append(time.perf_counter() - start)
    return min(times), result


def ours(work, rules, views=None):
    height, width = work.labels.shape[1:]
    cameras = [Camera(pose, work.intrinsics, width, height) for pose in work.world_to_camera]
    stream = islice(cycle(zip(cameras, work.labels, work.confidence, strict=True)), views or len(cameras))
    gaussians = Gaussians(work.means, work.quats, work.scales, work.opacities)
    return accumulate_evidence(gaussians, stream, range(work.classes), rules)


def real_splat(room, path):
    """A trained splat, seen from four sides, under the room's label maps."""
    splat = read_splat(path)
    middle, eyes = np.median(splat.means, 0), [(0.3, 0, 0.1), (0, 0.3, 0.1), (-0.2, 0, 0.1), (0, -0.3, -0.1)]
    poses = np.float32([look_at(middle + eye, middle, 1200, 680, 600).world_to_camera for eye in eyes])
    fields = {name: getattr(splat, name) for name in ("means", "quats", "scales", "opacities")}
    return replace(room, world_to_camera=poses, **fields)


def compare(name, work, yardstick):
    for rules in ("paper", "renderer"):
        fast, found = best_of_three(ours, work, rules)
        slow, wanted = best_of_three(yardstick, work, rules)
        pairs = zip((found.target, found.other), (array.numpy() for array in wanted), strict=True)
        error = max(np.abs(array - expected).sum() / expected.sum() for array, expected in pairs)
        per_view = 1000 / len(work.labels)
        print(f"{name:24}{rules:10}{slow * per_view:14.0f}{fast * per_view:10.1f}{slow / fast:8.0f}x{error:10.0e}")


def peak_megabytes(work, views):
    tracemalloc.start()
    ours(work, "paper", views)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main():
    if not (shared := os.environ.get("SPLATBENCH_SHARED")):
        print("evidence: skipped, as SPLATBENCH_SHARED does not name the folder of real data and the yardstick")
        return
    sys.path.append(str(Path(shared, "yardstick")))
    import tiled_torch
    import workload

    print("Evidence, per view of 1200 x 680 with 21 classes, best of three")
    print(f"{'splat':24}{'rules':10}{'yardstick ms':>14}{'ours ms':>10}{'ratio':>9}{'L1 error':>10}")
    for count in map(int, sys.argv[1:] or (500_000, 2_000_000)):
        compare(f"room, {count:,}", workload.make(count), tiled_torch.evidence)
    room, three_classes = workload.make(), workload.make(classes=3)
    compare(
        "room, 500,000, one view",
        replace(room, world_to_camera=room.world_to_camera[:1], labels=room.labels[:1], confidence=room.confidence[:1]),
        tiled_torch.evidence,
    )
    dog = real_splat(room, Path(shared, "data/splats/noncommercial/plush_dog.ply"))
    compare(f"trained, {len(dog.means):,}", dog, tiled_torch.evidence)
    for rules in ("paper", "renderer"):
        many, few = (best_of_three(ours, work, rules, 100)[0] for work in (room, three_classes))
        print(f"100 views, {rules}: 21 classes take {many / few:.2f}x the time of 3")
    print(f"Peak memory: {peak_megabytes(room, 10):.0f} MB for 10 views, {peak_megabytes(room, 100):.0f} MB for 100")


if __name__ == "__main__":
    main()
