"""The simulated inputs of the benchmarks. Rooms and objects are made once, in the workspace."""

import json
import shutil
from multiprocessing import get_context
from types import SimpleNamespace

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from splatbench.datasets import Gaussians, write_splat
from splatbench.datasets.geometry.mesh import area_normals, sample_surface, unit_vectors
from splatbench.datasets.replica import Replica
from splatbench.datasets.synthetic.objects import SyntheticObjects
from splatbench.datasets.synthetic.replica_layout import write_replica
from splatbench.datasets.synthetic.shapes import box, merge, shell
from splatbench.datasets.synthetic.stage import Item, Stage, look_at
from splatbench.datasets.workspace import atomic, home

ROOM, AREA = np.array([8, 6, 2.8]), 250
NO_CACHE = SimpleNamespace(arrays=lambda step, *arguments: step(*arguments), track=lambda items, *_: items)
PAPER_GRID = {
    "transfer": ["nearest", "radius_vote"],
    "beta": [0.5, 0.7, 0.9, 0.94, 0.95, 0.96, 0.97, 0.975, 0.98, 0.985, 0.99, 0.995, 0.999],
    "gamma": [0, 0.5, 0.7, 0.8, 0.9],
}


def write_room(folder, gaussians, vertices, views, names, seed):
    rng, spacing = np.random.default_rng(seed), np.sqrt(AREA / vertices)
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


def room(gaussians, vertices, views, classes, seed=0):
    """The split and the masks of one room in the Replica layout, with views of 800 x 533. `gaussians` names it."""
    names, root = [f"class {index}" for index in range(classes)], home() / "generated" / f"room-{gaussians}"
    if not (root / "room").exists():  # In a process of its own, since a child inherits its parent's peak memory.
        arguments = root / "room", gaussians, vertices, views, names, seed
        writer = get_context("spawn").Process(target=write_room, args=arguments)
        writer.start()
        writer.join()
    classes = [{"name": name, "label": label} for label, name in enumerate(names, 1)]
    masks = {"use": "folder", "path": str(root / "room" / "masks")}
    return {"dataset": "replica", "root": str(root), "stride": 1, "classes": classes}, masks


def untuned_room(factor):
    """A room that no setting or speed-up was tuned on: 100,000 Gaussians and vertices, times the factor."""
    split, masks = room(100_000 * factor, 100_000 * factor, 12, 21, seed=1)
    dataset = Replica(root=split["root"], stride=1, classes=split["classes"])
    return SimpleNamespace(scene=dataset.scene("room"), truth=dataset.truth("room"), masks=masks["path"])


def photographed_object():
    """The scene and truth of an object as large as ABO-500's: 100,000 points, and 30 views of 1024 x 1024."""
    dataset = SyntheticObjects(seed=1, count=2, views=30, size=1024)
    return dataset.scene(dataset.available()[1]), dataset.truth(dataset.available()[1])


def stored_masses(folder, count):
    """A protocol that scores this many stored masses, in ABO-500's layout."""
    rng, names = np.random.default_rng(0), [f"o{index}" for index in range(count)]
    truth = rng.lognormal(1, 1.5, count)
    files = {"splits": {"test": names}, "filtered_product_weights": dict(zip(names, truth, strict=True))}
    files["preds_mass"] = dict(zip(names, truth * rng.lognormal(0, 0.8, count), strict=True))
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return rescoring(folder, folder)


def rescoring(folder, root):
    splits = {"test": {"dataset": "abo500", "root": str(root), "split": "test"}}
    return protocol(folder, task="mass", splits=splits, methods={"predictions": {"path": f"{root}/preds_mass.json"}})


def protocol(folder, name="speed", **fields):
    (folder / f"{name}.yaml").write_text(yaml.safe_dump({"name": name} | fields, sort_keys=False))
    return folder / f"{name}.yaml"


def lifting(folder, split, masks):
    return protocol(folder, task="semantic", splits={"test": split}, methods={"lifter": {"masks": masks}})
