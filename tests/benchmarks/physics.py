"""The physics methods after their models, on a simulated object; the bias of counting voxels; and the ways back to 3D.

Run it with `speed`, `bias` or `lifting` for one of the three.
"""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from splatbench.bench.cache import StepCache
from splatbench.datasets.formats.splats.splat_ply import write_splat
from splatbench.datasets.splat_file import SplatFile
from splatbench.datasets.synthetic.objects import SyntheticObjects
from splatbench.methods.contract import Context
from splatbench.methods.physics.carving import carve, padded_box
from splatbench.methods.physics.physgs import GaussianPropertyMass, PhysGSMass
from splatbench.methods.physics.shape import CARVING_STEP, SOURCE_VOXEL, SURFACE_VOXEL, Shape, nearest
from splatbench.methods.physics.voxels import voxel_means
from splatbench.methods.training import TrainSettings, trained_splat

SIMULATED = {"observer": "simulated", "segmenter": "simulated"}


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - wall, time.process_time() - cpu


def plain_carve(box, step, views, margin):
    """NumPy on the nodes that are left after each view."""
    nodes = np.stack(np.meshgrid(*(np.arange(*ends, step) for ends in zip(*box, strict=True))), -1).reshape(-1, 3)
    for view in views:
        u, v = np.floor(view.camera.project(nodes)[0]).clip(0, view.camera.width - 1).astype(int).T
        behind = np.linalg.norm(nodes - view.camera.centre, axis=1) > view.distance[v, u] - np.float32(margin)
        nodes = nodes[view.silhouette[v, u] & behind]
    return len(nodes) * step**3


def speed(folder):
    dataset = SyntheticObjects(seed=1, count=2, views=30, size=1024)
    scene, truth = dataset.scene(dataset.available()[1]), dataset.truth(dataset.available()[1])
    cache = StepCache(folder / "steps")
    asked = PhysGSMass(**SIMULATED, views=30).ask(scene, Context(cache, oracle=truth.parts))
    shape = Shape.of(scene, "cloud", cache)
    rows = np.zeros(len(shape.points), int)
    write_splat(folder / "splat.ply", replace(shape.gaussians[rows], means=shape.points))
    with_splat = replace(scene, splat=SplatFile(folder / "splat.ply"))
    print(f"{len(shape.points):,} points, 30 views at 1024 x 1024; reading files included, nothing cached")
    for label, kind, settings in (
        ("physgs", PhysGSMass, {}),
        ("physgs, solid", PhysGSMass, {"volume": "solid"}),
        ("physgs on a splat of as many Gaussians", PhysGSMass, {"geometry": "splat"}),
        ("gaussian-property", GaussianPropertyMass, {}),
    ):
        method = type("Answered", (kind,), {"ask": lambda *_: asked})(**SIMULATED, **settings)
        for attempt in ("compile", "time"):
            context = Context(StepCache(folder / label / attempt))
            _, wall, cpu = timed(lambda m=method, c=context: m.predict(m.prepare(with_splat, c)))
        print(f"  {label}: {wall:.2f} s ({cpu:.2f} CPU s)")

    views, source = [shape.view(frame) for frame in scene.capture.frames], shape.sample(SOURCE_VOXEL)
    arguments = padded_box(source), CARVING_STEP * shape.unit, views, 0.05 * shape.unit
    slabs = np.array_split(shape.surface, 20)
    for label, ours, plain in (
        ("carving", lambda: carve(*arguments).volume, lambda: plain_carve(*arguments)),
        (
            "nearest source points",
            lambda: nearest(source, shape.surface),
            lambda: np.concatenate([cdist(slab, source).argmin(1) for slab in slabs]),
        ),
    ):
        (found, _, fast), (expected, _, slow) = timed(ours), timed(plain)
        np.testing.assert_allclose(found, expected)
        print(f"  {label}: {fast:.3f} CPU s, {slow / fast:.0f} times faster than NumPy")


def bias(folder):
    rng = np.random.default_rng(0)
    for count in (10_000, 100_000, 1_000_000):
        ball, cube = rng.normal(size=(count, 3)), rng.uniform(-1, 1, (count, 3))
        cube[np.arange(count), rng.integers(3, size=count)] = rng.choice([-1, 1], count)
        shapes = {
            "sphere": (ball / np.linalg.norm(ball, axis=1, keepdims=True), 4 * np.pi),
            "box": (cube, 24),
            "turned box": (Rotation.from_euler("zx", [45, 30], degrees=True).apply(cube), 24),
        }
        step = SURFACE_VOXEL / 0.1
        ratios = (f"{name} {len(voxel_means(one, step)) * step**2 / area:.2f}" for name, (one, area) in shapes.items())
        print(f"Counted over true area, 40 voxels across, {count:,} points: {', '.join(ratios)}")


def lifting(folder):
    dataset, cache = SyntheticObjects(seed=1, count=16), StepCache(folder / "steps")
    truths = {name: dataset.truth(name) for name in dataset.available()}
    mixed = [name for name, truth in truths.items() if len({part.material for part in truth.parts.parts}) > 1][:4]
    training = TrainSettings(iterations=500, max_gaussians=10_000)
    for label, method in (
        ("direct, on the cloud", PhysGSMass(**SIMULATED)),
        ("refit, on the cloud", PhysGSMass(**SIMULATED, refit=training)),
        ("direct, on a trained splat", PhysGSMass(**SIMULATED, geometry="splat")),
    ):
        rows = []
        for name in mixed:
            scene, parts = dataset.scene(name), truths[name].parts
            if method.needs_splat():
                scene = replace(scene, splat=trained_splat(cache, scene.capture, training))
            prepared, _, cpu = timed(lambda m=method, s=scene, p=parts: m.prepare(s, Context(cache, oracle=p)))
            findings, surface = prepared[0], Shape.of(scene, "cloud", cache).surface
            found = np.array(findings.posterior.materials)[findings.top[nearest(findings.points, surface)]]
            right = found == np.array([part.material for part in parts.parts])[parts.part_at(surface)]
            rows.append((right.mean(), abs(np.log(method.predict(prepared).low / parts.kilograms)), cpu))
        right, alde, _ = np.mean(rows, axis=0)
        seconds = np.median(rows, axis=0)[2]
        print(f"{label}, {len(mixed)} objects: {right:.1%} of the surface right, ALDE {alde:.2f}, {seconds:.2f} CPU s")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.environ["SPLATBENCH_HOME"] = scratch
        for part in (speed, bias, lifting):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(scratch))
