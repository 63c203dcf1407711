"""`accumulate_evidence` against the tiled PyTorch yardstick. Run it on an idle machine.

Optional arguments are the Gaussian counts of the rooms. The AVX2 columns come from a second process, in which our
kernels and NumPy are held to AVX2. The yardstick never is, so on a CPU with AVX-512 they understate the gain.
"""

import os
import platform
import sys
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from splatbench.datasets import Camera, Gaussians, read_splat
from splatbench.datasets.synthetic.stage import look_at
from splatbench.methods.splat import accumulate_evidence

TRAINED = {"plant": "plant.splat", "dog": "noncommercial/plush_dog.ply"}
SAMPLE = slice(None, None, 10)
"""The Gaussians whose evidence the second process sends back."""


def best_of_three(work, *arguments):
    """The wall-clock and CPU seconds of the fastest run, and the result."""
    times = []
    for _ in range(3):
        result = None  # Or the next run's result could not reuse its memory.
        start, cpu_start = time.perf_counter(), time.process_time()
        result = work(*arguments)
        times.append((time.perf_counter() - start, time.process_time() - cpu_start))
    return *min(times), result


def ours(work, rules, views=None):
    height, width = work.labels.shape[1:]
    cameras = [Camera(pose, work.intrinsics, width, height) for pose in work.world_to_camera]
    stream = islice(cycle(zip(cameras, work.labels, work.confidence, strict=True)), views or len(cameras))
    gaussians = Gaussians(work.means, work.quats, work.scales, work.opacities)
    return accumulate_evidence(gaussians, stream, range(work.classes), rules)


def first_view(work):
    fields = {name: getattr(work, name)[:1] for name in ("world_to_camera", "labels", "confidence")}
    return replace(work, **fields)


def real_splat(room, path):
    """A trained splat that fills the image, seen from two sides under the room's label maps."""
    splat = read_splat(path)
    middle, size = np.median(splat.means, 0), np.ptp(np.quantile(splat.means, [0.01, 0.99], axis=0), axis=0).max()
    eyes = middle + size * np.array([(1, 0, 0.3), (0, 1, 0.3)])
    poses = np.float32([look_at(eye, middle, 1200, 680, 600).world_to_camera for eye in eyes])
    fields = {name: getattr(splat, name) for name in ("means", "quats", "scales", "opacities")}
    return replace(room, world_to_camera=poses, labels=room.labels[:2], confidence=room.confidence[:2], **fields)


@contextmanager
def second_process():
    """One that has no compiled kernels yet and, on x86, nothing beyond AVX2."""
    with TemporaryDirectory() as cache, ProcessPoolExecutor(1, get_context("spawn")) as process:
        settings = {"NUMBA_CACHE_DIR": cache}
        if platform.machine() in ("x86_64", "AMD64"):
            found = np.show_config("dicts")["SIMD Extensions"].get("found", [])
            wide = " ".join(name for name in found if name.startswith(("AVX512", "X86_V4")))
            settings |= {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "NPY_DISABLE_CPU_FEATURES": wide}
        else:
            print("This is no x86 CPU, so the AVX2 columns only repeat the others.")
        with patch.dict(os.environ, settings):
            process.submit(int).result()
        yield process


def seconds_to_compile():
    one = Gaussians([[0, 0, 1]], [[1, 0, 0, 0]], [[1, 1, 1]], [0.5])
    start = time.perf_counter()
    accumulate_evidence(one, [(Camera(np.eye(4), np.eye(3), 1, 1), [[1]], [[1]])], [1])
    return time.perf_counter() - start


def timed_sample(work, rules):
    seconds, _, found = best_of_three(ours, work, rules)
    return seconds, (found.target[SAMPLE], found.other[SAMPLE])


def l1_error(found, wanted):
    return max(np.abs(array - expected).sum() / expected.sum() for array, expected in zip(found, wanted, strict=True))


def compare(name, work, yardstick, avx2):
    for rules in ("paper", "renderer"):
        narrow, sample = avx2.submit(timed_sample, work, rules).result()
        fast, cpu, found = best_of_three(ours, work, rules)
        slow, _, tensors = best_of_three(yardstick, work, rules)
        wanted, ms = [tensor.numpy() for tensor in tensors], 1000 / len(work.labels)
        error = max(l1_error((found.target, found.other), wanted), l1_error(sample, [part[SAMPLE] for part in wanted]))
        print(
            f"{name:25}{rules:9}{slow * ms:13.0f}{fast * ms:9.1f}{slow / fast:7.0f}x{cpu / fast:12.2f}"
            f"{narrow * ms:9.1f}{slow / narrow:7.0f}x{error:10.0e}",
            flush=True,
        )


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

    room = workload.make()
    with second_process() as avx2:
        print(f"The first call of an install compiles for {avx2.submit(seconds_to_compile).result():.1f} s")
        print("Evidence, per view of 1200 x 680 with 21 classes, best of three")
        print(f"{'splat':25}{'rules':9} yardstick ms  ours ms   ratio  busy cores  AVX2 ms   ratio  L1 error")
        for count in map(int, sys.argv[1:] or (500_000, 2_000_000)):
            work = room if count == len(room.means) else workload.make(count)
            compare(f"room, {count:,}", work, tiled_torch.evidence, avx2)
        compare("room, 500,000, one view", first_view(room), tiled_torch.evidence, avx2)
        for name, file in TRAINED.items():
            work = real_splat(room, Path(shared, "data/splats", file))
            compare(f"trained {name}, {len(work.means):,}", work, tiled_torch.evidence, avx2)
    three_classes = workload.make(classes=3)
    for rules in ("paper", "renderer"):
        many, few = (best_of_three(ours, work, rules, 100)[0] for work in (room, three_classes))
        print(f"100 views, {rules}: {many * 10:.1f} ms a view; 21 classes take {many / few:.2f}x the time of 3")
    print(f"Peak memory: {peak_megabytes(room, 10):.0f} MB for 10 views, {peak_megabytes(room, 100):.0f} MB for 100")


if __name__ == "__main__":
    main()
