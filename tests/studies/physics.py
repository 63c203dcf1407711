"""The bias of counting voxels, and PhysGS's ways back to 3D, on simulated objects.

Run it with `bias` or `lifting` for one of the two.
"""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial.transform import Rotation

from splatbench.bench.cache import StepCache
from splatbench.datasets.synthetic.objects import SyntheticObjects
from splatbench.methods.contract import Context
from splatbench.methods.physics.physgs import PhysGSMass
from splatbench.methods.physics.shape import SURFACE_VOXEL, Shape, nearest
from splatbench.methods.physics.voxels import voxel_means
from splatbench.methods.training import TrainSettings, trained_splat

SIMULATED = {"observer": "simulated", "segmenter": "simulated"}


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
            start = time.process_time()
            prepared = method.prepare(scene, Context(cache, oracle=parts))
            cpu = time.process_time() - start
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
        for part in (bias, lifting):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(scratch))
