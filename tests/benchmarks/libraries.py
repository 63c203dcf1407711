"""Steps that a library does too, against it. Both must give the same result, and are timed on one thread."""

import os
import time
from functools import partial

import gsply
import numpy as np
from inputs import photographed_object
from measure import row, scratch, seconds, table
from plyfile import PlyData
from scipy.spatial.distance import cdist

from splatbench.bench.cache import StepCache
from splatbench.datasets import Gaussians, read_splat, write_splat
from splatbench.methods.physics.carving import carve, padded_box
from splatbench.methods.physics.shape import CARVING_STEP, SOURCE_VOXEL, Shape, nearest


def with_gsply(path):
    data = gsply.plyread(path)
    sh = np.concatenate([data.sh0[:, None], data.shN], 1)
    return Gaussians(data.means, data.quats, np.exp(data.scales), 1 / (1 + np.exp(-data.opacities)), sh)


def with_plyfile(path):
    rows = PlyData.read(path)["vertex"]

    def numbered(prefix, count):
        return np.stack([rows[f"{prefix}_{index}"] for index in range(count)], 1)

    rest = numbered("f_rest", 45).reshape(-1, 3, 15).transpose(0, 2, 1)
    means, sh = np.stack([rows[axis] for axis in "xyz"], 1), np.concatenate([numbered("f_dc", 3)[:, None], rest], 1)
    return Gaussians(means, numbered("rot", 4), np.exp(numbered("scale", 3)), 1 / (1 + np.exp(-rows["opacity"])), sh)


def plain_carve(box, step, views, margin):
    """NumPy on the nodes that are left after each view."""
    nodes = np.stack(np.meshgrid(*(np.arange(*ends, step) for ends in zip(*box, strict=True))), -1).reshape(-1, 3)
    for view in views:
        u, v = np.floor(view.camera.project(nodes)[0]).clip(0, view.camera.width - 1).astype(int).T
        behind = np.linalg.norm(nodes - view.camera.centre, axis=1) > view.distance[v, u] - np.float32(margin)
        nodes = nodes[view.silhouette[v, u] & behind]
    return len(nodes) * step**3


def first_rows(read, path):
    return np.concatenate([values[:1000].ravel() for values in vars(read(path)).values()])


def cpu_seconds(work):
    start = time.process_time()
    found = work()
    return time.process_time() - start, found


def compare(step, ours, rival, theirs):
    (fast, found), (slow, expected) = (
        min((cpu_seconds(work) for _ in range(3)), key=lambda timed: timed[0]) for work in (ours, theirs)
    )
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    row(step, rival, seconds(fast), f"{slow / fast:.1f}")


def main(folder):
    os.environ["SPLATBENCH_THREADS"] = "1"
    table("Against libraries", "Step", "Against", "CPU seconds", "Times faster")
    rng, path = np.random.default_rng(0), folder / "splat.ply"
    write_splat(path, Gaussians(*(rng.random((1_500_000, *of), np.float32) for of in ((3,), (4,), (3,), (), (16, 3)))))
    ours = partial(first_rows, read_splat, path)
    for name, read in (("gsply", with_gsply), ("plyfile", with_plyfile)):
        compare("`read_splat`, 1.5 million Gaussians of degree 3", ours, name, partial(first_rows, read, path))

    scene, _ = photographed_object()
    shape = Shape.of(scene, "cloud", StepCache(folder))
    views, source = [shape.view(frame) for frame in scene.capture.frames], shape.sample(SOURCE_VOXEL)
    arguments = padded_box(source), CARVING_STEP * shape.unit, views, 0.05 * shape.unit
    compare("Carving, 30 views", lambda: carve(*arguments).volume, "NumPy", lambda: plain_carve(*arguments))
    compare(
        "Nearest source points",
        lambda: nearest(source, shape.surface),
        "SciPy's `cdist`",
        lambda: np.concatenate([cdist(slab, source).argmin(1) for slab in np.array_split(shape.surface, 20)]),
    )


if __name__ == "__main__":
    with scratch() as folder:
        main(folder)
