"""Whole runs at full size, on simulated data. Run it on an idle machine.

Optional arguments pick from: paper, large, objects, workers. The data is made once, in the workspace.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from splatbench.datasets import Gaussians, write_splat
from splatbench.datasets.geometry.mesh import area_normals, sample_surface, unit_vectors
from splatbench.datasets.synthetic.replica_layout import write_replica
from splatbench.datasets.synthetic.shapes import box, merge, shell
from splatbench.datasets.synthetic.stage import Item, Stage, look_at
from splatbench.datasets.workspace import atomic, home

BENCH = Path(sys.executable).with_name("bench")
ROOM, AREA = np.array([8, 6, 2.8]), 250
BETAS = [0.5, 0.7, 0.9, 0.94, 0.95, 0.96, 0.97, 0.975, 0.98, 0.985, 0.99, 0.995, 0.999]


def bench(protocol, workspace, *arguments, **environment):
    """The seconds, peak resident gigabytes and record of one `bench run`."""
    path, out = Path(workspace, "protocol.yaml"), Path(workspace, f"out-{time.monotonic_ns()}")
    path.write_text(yaml.safe_dump({"name": "scale"} | protocol))
    command, start = [BENCH, "run", path, "--out", out, *arguments], time.perf_counter()
    environment = os.environ | {"SPLATBENCH_HOME": str(workspace)} | environment
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 2**20, out


def write_room(folder, gaussians, vertices, views, names):
    rng, spacing = np.random.default_rng(0), np.sqrt(AREA / vertices)
    items = [Item(name, mesh, 0) for name, mesh in shell(ROOM, rng, spacing)]
    for index, angle in enumerate(np.linspace(0, 2 * np.pi, 42, endpoint=False)):
        base = (*ROOM[:2] * rng.uniform(0.25, 0.42) * (np.cos(angle), np.sin(angle)), rng.random() ** 3)
        mesh = box(base, rng.uniform(0.2, 0.9, 3), rng.uniform(30, 230, 3), spacing)
        items.append(Item(names[index % len(names)], mesh, 0))
    turns, eyes = rng.uniform(0, 2 * np.pi, views), np.c_[rng.uniform(-1, 1, (views, 2)), np.full(views, 1.5)]
    aims = eyes + np.c_[np.cos(turns), np.sin(turns), rng.uniform(-0.5, 0, views)]
    mesh = merge([item.mesh for item in items])
    means, normals = sample_surface(mesh.vertices, mesh.triangles, gaussians, rng)
    grain = np.sqrt(np.linalg.norm(area_normals(mesh.vertices, mesh.triangles), axis=1).sum() / 2 / gaussians)
    # Sizes and opacities spread as in the yardstick's room.
    scales = np.exp(rng.normal(0, 0.6, (gaussians, 1)) + rng.normal(0, 0.4, means.shape)) * (1, 1, 0.15) * 0.7 * grain
    across = unit_vectors(np.cross(normals, rng.normal(size=means.shape)))
    quats = Rotation.from_matrix(np.stack([across, np.cross(normals, across), normals], -1)).as_quat(scalar_first=True)
    opacities, sh = 1 / (1 + np.exp(-rng.normal(0, 2.5, gaussians))), np.zeros((gaussians, 16, 3), np.float32)
    with atomic(folder) as draft:
        cameras = [look_at(eye, aim, 800, 533, 400) for eye, aim in zip(eyes, aims, strict=True)]
        write_replica(draft, Stage(items, cameras), [*names, "floor", "ceiling", "wall"])
        write_splat(
            draft / "splat.ply",
            Gaussians(means + rng.normal(0, 0.3 * grain, means.shape), quats, scales, opacities, sh),
        )
        (draft / "masks").mkdir()
        for view in range(views):
            shutil.copy(draft / f"Sequence_2/semantic_class/semantic_class_{view}.png", draft / f"masks/rgb_{view}.png")
        (draft / "vertex_count").write_text(str(len(mesh.vertices)))


def room(gaussians, vertices, views, classes):
    """The split and the masks of one simulated room in the Replica layout, and its description."""
    names, root = [f"class {index}" for index in range(classes)], home() / "generated" / f"room-{gaussians}"
    if not (root / "room").exists():  # In a process of its own, since a child inherits its parent's peak memory.
        writer = get_context("spawn").Process(
            target=write_room, args=(root / "room", gaussians, vertices, views, names)
        )
        writer.start()
        writer.join()
    classes = [{"name": name, "label": label} for label, name in enumerate(names, 1)]
    vertices = int((root / "room" / "vertex_count").read_text())
    print(f"{gaussians:,} Gaussians, {vertices:,} vertices, {views} views of 800 x 533, {len(names)} classes")
    masks = {"use": "folder", "path": str(root / "room" / "masks")}
    return {"dataset": "replica", "root": str(root), "stride": 1, "classes": classes}, masks


def from_files(split, masks, workspace):
    protocol = {"task": "semantic", "splits": {"test": split}, "methods": {"lifter": {"masks": masks}}}
    seconds, gigabytes, _ = bench(protocol, workspace)
    print(f"  from files to the full decomposition: {seconds:.0f} s, {gigabytes:.1f} GB at most")


def paper():
    split, masks = room(1_500_000, 1_000_000, 300, 7)
    grid = {"transfer": ["nearest", "radius_vote"], "beta": BETAS, "gamma": [0, 0.5, 0.7, 0.8, 0.9]}
    sweep = {"splits": {"validation": split}, "methods": {"lifter": {"masks": masks, "select": grid}}}
    with TemporaryDirectory() as workspace:
        from_files(split, masks, workspace)
        seconds, _, _ = bench({"task": "semantic"} | sweep, workspace)
        print(f"  a run with all 130 candidates, from cached evidence: {seconds:.0f} s")


def large():
    with TemporaryDirectory() as workspace:
        from_files(*room(3_000_000, 2_000_000, 500, 21), workspace)


def objects():
    for count in (500, 5000):
        with TemporaryDirectory() as workspace:
            rng, names = np.random.default_rng(0), [f"o{index}" for index in range(count)]
            truth = rng.lognormal(1, 1.5, count)
            files = {"splits": {"test": names}, "filtered_product_weights": dict(zip(names, truth, strict=True))}
            files["guesses"] = dict(zip(names, truth * rng.lognormal(0, 0.8, count), strict=True))
            for name, content in files.items():
                Path(workspace, f"{name}.json").write_text(json.dumps(content))
            splits = {"test": {"dataset": "abo500", "root": ".", "split": "test"}}
            protocol = {"task": "mass", "splits": splits, "methods": {"predictions": {"path": "guesses.json"}}}
            seconds, gigabytes, _ = bench(protocol, workspace)
            print(f"{count:,} stored masses: {seconds:.1f} s, {1000 * seconds / count:.1f} ms each, {gigabytes:.2f} GB")


def workers():
    from splatbench.datasets.synthetic.rooms import SyntheticRooms

    rooms = SyntheticRooms(seed=5, count=8, views=48, width=640, height=480)
    for name in rooms.available():
        rooms.scene(name)
    splits = {"test": {"dataset": "replica", "root": str(rooms.root()), "stride": 1}}
    methods = {name: {"masks": "simulated"} for name in ("lifter", "per-view", "flashsplat")}
    protocol, seconds, summaries = (
        {"task": "semantic", "splits": splits, "methods": methods, "seeds": [0, 1]},
        [],
        set(),
    )
    for count in ("1", "2"):
        with TemporaryDirectory() as workspace:
            elapsed, _, out = bench(protocol, workspace, "--workers", count, SPLATBENCH_THREADS="1")
            seconds.append(elapsed)
            summaries.add((out / "summary.csv").read_text())
    assert len(summaries) == 1
    print("48 jobs: one single-thread worker {:.0f} s, two {:.0f} s: {:.2f}x".format(*seconds, seconds[0] / seconds[1]))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (paper, large, objects, workers)}
    for name in sys.argv[1:] or parts:
        parts[name]()
