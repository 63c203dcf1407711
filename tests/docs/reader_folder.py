"""A reader's working folder, with a small version of every file that the docs name. For tests/test_docs.py."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image
from plyfile import PlyData, PlyElement

from splatbench.bench.protocol_file import shipped_protocols
from splatbench.datasets import read_capture, write_splat
from splatbench.datasets.class_map import load_classes
from splatbench.datasets.formats.captures.capture_writer import write_capture
from splatbench.datasets.formats.text import read_yaml
from splatbench.datasets.synthetic.objects import SyntheticObjects
from splatbench.datasets.synthetic.rooms import SyntheticRooms

ROOT = Path(__file__).parents[2]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text))


def fill(folder):
    shutil.copytree(ROOT / "docs/examples", folder / "docs/examples")
    shutil.copy(ROOT / "methods/observers/materials.csv", folder / "my-materials.csv")
    own_rooms(folder)
    objects(folder)
    paper_rooms(folder)
    for name in (name for kind in load_classes("ycb") for name in kind.dataset_names):
        (folder / "data/ycb/meshes").mkdir(parents=True, exist_ok=True)
        trimesh.creation.box((0.1, 0.1, 0.1)).export(folder / f"data/ycb/meshes/{name}.glb")
    masses = "".join(f"{file.stem},0.1\n" for file in (folder / "data/ycb/meshes").iterdir())
    write(folder / "data/ycb/masses.csv", f"id,mass_kg\n{masses}")


def copy_as_listed(folder, under, source, scenes):
    """Only what docs/papers.md lists, so that a file which the page leaves out is missed. `source` finds each."""
    listed = re.findall(rf"^data/{under}/(\S+)$", (ROOT / "docs/papers.md").read_text(), re.MULTILINE)
    for path, scene in {
        (one.replace("SCENE", scene), scene if "SCENE" in one else "") for one in listed for scene in scenes
    }:
        target = folder / "data" / under / path
        target.parent.mkdir(parents=True, exist_ok=True)
        found = source(path, scene)
        shutil.copytree(found, target) if found.is_dir() else shutil.copy(found, target)


def paper_rooms(folder):
    """One room in each layout, under every name that the paper's protocol lists."""
    splits = read_yaml(shipped_protocols()["lifter-paper"])["splits"]
    for layout in ("replica", "scannetpp"):
        parts = [*splits["development"], splits["validation"], splits["test"]]
        scenes = [scene for part in parts if part["dataset"] == layout for scene in part["scenes"]]
        rooms = SyntheticRooms(count=1, views=3, width=64, height=48, layout=layout, splats=False)
        name = rooms.scene(*rooms.available()).id
        copy_as_listed(folder, layout, lambda path, scene: rooms.root() / path.replace(scene or name, name), scenes)  # noqa: B023
    write(folder / "data/scannetpp/splits/nvs_sem_val.txt", "\n".join(scenes))
    (folder / "data/replica_v1").symlink_to("replica")


def own_rooms(folder):
    rooms = SyntheticRooms(seed=12, count=1, views=4, width=64, height=48)
    scene, truth = rooms.scene(*rooms.available()), rooms.truth(*rooms.available())
    capture, chair = folder / "my-capture", [kind.name for kind in scene.classes].index("chair")
    capture.mkdir()
    write_capture(capture, scene.capture)
    gaussians = scene.splat.read()
    write_splat(capture / "splat.ply", gaussians)
    (capture / "labels").mkdir()
    for frame, view in zip(read_capture(capture).frames, truth.annotate(scene), strict=True):
        chairs = view.labels == scene.classes[chair].label
        Image.fromarray(chairs.astype(np.uint8)).save(capture / "labels" / f"{frame.name}.png")
    chairs = (truth.vertex_labels(scene) == chair).astype("i4")
    points = np.rec.fromarrays([*scene.vertices().T, chairs, chairs * 60], names="x,y,z,label,coco")
    PlyData([PlyElement.describe(points, "vertex")]).write(capture / "mesh.ply")
    (folder / "plush").symlink_to(capture)
    for name in ("scenes/kitchen", "more-scenes/hall", "more-scenes/study"):
        shutil.copytree(capture, folder / name, ignore=shutil.ignore_patterns("labels"))
    for name in ("kitchen", "hall"):
        write(folder / f"labels/{name}.txt", "\n".join(map(str, chairs - 1)))
        write(folder / f"alignments/{name}.txt", "1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1")
        write(folder / f"outputs/{name}/dataparser_transforms.json", {"transform": np.eye(4)[:3].tolist(), "scale": 1})
        for splat in (f"exports/{name}/splat.ply", f"out/{name}.ply"):
            (folder / splat).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(capture / "splat.ply", folder / splat)
        np.save(folder / f"out/{name}.npy", np.zeros(len(gaussians), int))


def objects(folder):
    made = SyntheticObjects(count=10, views=3, size=64)
    ids, release = made.available(), folder / "release"
    for name in ids:
        shutil.copytree(made.scene(name).capture.frames[0].photo.parents[1], release / "scenes" / name)
    write(release / "splits.json", {"train": [], "val": ids[:7], "test": ids[7:]})
    write(release / "filtered_product_weights.json", {name: made.truth(name).kilograms for name in ids})
    copy_as_listed(folder, "abo_500", lambda path, _: release / path, ids)
    write(folder / "my-masses.csv", "scene,mass_kg\n" + "".join(f"{name},1\n" for name in ids))
    for name in ("my-object", "captures/mug"):
        (folder / name).mkdir(parents=True)
        write_capture(folder / name, made.scene(ids[0]).capture)
    write(folder / "masses.csv", "scene,mass_g\nmug,310\n")
    x, y, z = made.scene(ids[0]).capture.points()[0][0]
    write(folder / "points.csv", f"scene,property,value,x,y,z\nmug,friction,0.4,{x:.5f},{y:.5f},{z:.5f}\n")
    write(folder / "my-points.csv", "scene,property,value\nmug,friction,0.5\n")
