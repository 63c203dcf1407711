"""`bench export`: scenes without their truth, and ScanNet++ submissions."""

import json
import re
import shutil
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import yaml
from plyfile import PlyData

from splatbench.bench.submission import official_ids
from splatbench.datasets import SemanticClass, read_capture, read_splat
from splatbench.datasets.formats.ply import write_vertices
from splatbench.datasets.scannetpp import ScanNetPP
from splatbench.datasets.synthetic.objects import SyntheticObjects

pytestmark = pytest.mark.usefixtures("no_report")

LIFTER = {"use": "lifter", "masks": "simulated"}
OBJECTS = {"count": 2, "views": 4, "size": 96}


def assert_same_capture(written, capture):
    for one, other in zip(written.frames, capture.frames, strict=True):
        assert (one.name, one.lens) == (other.name, None)
        np.testing.assert_allclose(one.camera.world_to_camera, other.camera.world_to_camera, atol=1e-6)
        np.testing.assert_allclose(one.camera.intrinsics, other.camera.intrinsics)
        for picture in ("image", "silhouette", "valid", "depth"):
            np.testing.assert_array_equal(getattr(one, picture)(), getattr(other, picture)())
    np.testing.assert_allclose(written.points()[0], capture.points()[0], atol=1e-5)


def advised(folder):
    """The method's entry that the exported note gives."""
    return yaml.safe_load(re.search(r"```yaml\n(.*)```", (folder / "README.md").read_text(), re.DOTALL)[1])


def test_semantic_scenes_make_the_round_trip(bench, write_protocol, scans, tmp_path):
    methods = {"a": LIFTER, "b": LIFTER | {"beta": 0.9}, "told": {"use": "lifter", "masks": "annotation"}}
    methods["later"] = {"use": "predictions", "path": "not/there/{scene}.txt", "ids": "index"}
    splits, out = {"test": scans.split}, tmp_path / "out"
    assert bench("export", write_protocol(task="semantic", splits=splits, methods=methods), "--out", out).status == 0
    assert "SIMULATED" in (out / "README.md").read_text()
    dataset = ScanNetPP(root=scans.root)
    (tmp_path / "labels").mkdir()
    for name in scans.ids:
        scene, folder = dataset.scene(name), out / "test" / name
        files = {"transforms.json", "scene.json", "vertices.ply", "points3d.ply", "splat.ply", "images", "detections"}
        assert {path.name for path in folder.iterdir()} - {"valid"} == files
        assert [path.name for path in (folder / "detections").iterdir()] == ["simulated-a"]
        assert scene.capture.frames[0].lens.model == "fisheye"
        assert_same_capture(read_capture(folder), scene.capture)
        np.testing.assert_array_equal(read_splat(folder / "splat.ply").means, scene.splat.read().means)
        (vertices,) = PlyData.read(folder / "vertices.ply").elements
        np.testing.assert_array_equal(vertices.data.tolist(), scene.vertices())
        index = {one["name"]: one["index"] for one in json.loads((folder / "scene.json").read_text())["classes"]}
        true = [index[scene.classes[at].name] if at >= 0 else -1 for at in dataset.truth(name).vertex_labels(scene)]
        np.savetxt(tmp_path / "labels" / f"{name}.txt", true, "%d")
        values = np.array([one.label for one in scene.classes] + [0], np.int32)
        # With the truth put back, the exported files alone are a dataset.
        write_vertices(folder / "mesh.ply", {axis: vertices[axis] for axis in "xyz"} | {"label": values[true]}, [])

    original = bench("run", write_protocol(task="semantic", splits=splits, methods={"a": LIFTER} | advised(out)))
    assert original.values("theirs")["miou"] == 1
    masks = {kind: f"out/test/{{scene}}/detections/simulated-a/{kind}" for kind in ("labels", "confidence")}
    lifter = {"use": "lifter", "masks": {"use": "folder", "path": masks["labels"], "confidence": masks["confidence"]}}
    own = {"dataset": "captures", "root": "out/test", "classes": "scannetpp", "metric": True}
    for name in scans.ids:  # A cloud can't be rendered, so it needs label images.
        shutil.copytree(out / "test" / name / "detections/simulated-a/labels", out / "test" / name / "labels")
    copied = bench("run", write_protocol(task="semantic", splits={"test": own}, methods={"a": lifter}))
    for name in scans.ids:
        one, other = (
            np.load(run.folder / "predictions/a/test/seed-0" / name / "prediction.npz") for run in (original, copied)
        )
        assert len(one["vertices"]) > 100
        assert all(np.array_equal(one[key], other[key]) for key in ("vertices", "classes"))


@pytest.mark.parametrize("task", ["mass", "points"])
def test_objects_make_the_round_trip(bench, write_protocol, tmp_path, task):
    splits, out = {"test": {"dataset": "synthetic-objects"} | OBJECTS}, tmp_path / "out"
    methods = {"later": {"use": "predictions", "path": "not-there.csv"}}
    assert bench("export", write_protocol(task=task, splits=splits, methods=methods), "--out", out).status == 0
    dataset, answers = SyntheticObjects(**OBJECTS), []
    for name in dataset.available():
        folder, truth = out / "test" / name, dataset.truth(name)
        assert {path.name for path in folder.iterdir()} == {
            "transforms.json",
            "scene.json",
            "points3d.ply",
            "images",
            "depth",
        }
        assert_same_capture(read_capture(folder), dataset.scene(name).capture)
        about = json.loads((folder / "scene.json").read_text())
        assert about.pop("simulated")
        assert all(set(query) == {"id", "property", "xyz", "frame", "pixel"} for query in about.pop("queries", []))
        assert about == {"id": name, "metric": True}
        answers += [truth.kilograms / 2] if task == "mass" else [value / 2 for value in truth.values]
    sheet = pd.read_csv(out / "predictions.csv")
    assert sheet.iloc[:, -1].isna().all()
    assert task == "mass" or set(sheet.query("property == 'density'").unit) == {"kg/m^3"}
    sheet.assign(**{sheet.columns[-1]: answers}).to_csv(tmp_path / "predictions.csv", index=False)
    run = bench("run", write_protocol(task=task, splits=splits, methods=advised(out)))
    np.testing.assert_allclose(run.csv("summary").query("metric == 'ape'").value, 0.5)
    assert "not an empty folder" in bench("export", tmp_path / "protocol.yaml", "--out", out).err
    assert "only semantic results" in bench("export", run.folder, "--out", tmp_path / "zips").err


def read_submission(file):
    with ZipFile(file) as archive:
        return {name: np.loadtxt(archive.open(name), np.int32, delimiter=",") for name in archive.namelist()}


def test_a_submission_holds_the_benchmarks_id_of_each_vertex(bench, write_protocol, scans, tmp_path):
    official = (scans.root / "metadata/semantic_benchmark/top100.txt").read_text().splitlines()
    classes = [
        {"name": "seat", "dataset_names": ["dining chair"]},
        "table",
        {"name": "shell", "dataset_names": ["wall", "floor"]},
    ]
    dataset, expected = ScanNetPP(root=scans.root, classes=classes), {}
    for name in scans.ids:
        labels = dataset.truth(name).vertex_labels(dataset.scene(name)).clip(-1)
        np.save(tmp_path / f"{name}.npy", labels)
        ids = [official.index("dining chair"), official.index("table"), len(official) - 1, len(official) - 1]
        expected[f"{name}.txt"] = np.array(ids)[labels]
    np.save(tmp_path / f"holed-{scans.ids[0]}.npy", np.load(tmp_path / f"{scans.ids[0]}.npy"))
    methods = {
        "a/b": {"use": "predictions", "path": "{scene}.npy", "ids": "index"},
        "holed": {"use": "predictions", "path": "holed-{scene}.npy", "ids": "index"},
        "told": {"use": "lifter", "masks": "annotation"},
        "mock": LIFTER,
    }
    run = bench(
        "run", write_protocol(task="semantic", splits={"test": scans.split | {"classes": classes}}, methods=methods)
    )
    done = bench("export", run.folder, "--out", tmp_path / "zips")
    assert sorted(file.name for file in (tmp_path / "zips/test").iterdir()) == ["a%2Fb.zip", "simulated-mock.zip"]
    np.testing.assert_equal(read_submission(tmp_path / "zips/test/a%2Fb.zip"), expected)
    for said in (
        f"they read '{official[-1]}'",
        "no such class: shell",
        "holed on the test split, as it failed",
        "annotation oracle",
    ):
        assert said in done.out


def test_a_top100_submission_scores_the_same_when_read_back(bench, write_protocol, scans, tmp_path):
    split, rng = scans.split | {"classes": "top100"}, np.random.default_rng(0)
    dataset = ScanNetPP(root=scans.root, classes="top100")
    for name in scans.ids:
        true = dataset.truth(name).vertex_labels(dataset.scene(name))
        np.save(tmp_path / f"{name}.npy", np.where(rng.random(len(true)) < 0.3, 0, true.clip(0)))

    def scored(path):
        methods = {"mine": {"use": "predictions", "path": path, "ids": "index"}}
        return bench(
            "run",
            write_protocol(task="semantic", splits={"test": split}, methods=methods, scoring={"rule": "official"}),
        )

    run = scored("{scene}.npy")
    assert "no label" not in bench("export", run.folder, "--out", tmp_path / "zips").out
    ZipFile(tmp_path / "zips/test/mine.zip").extractall(tmp_path / "unzipped")
    assert 0.3 < scored("unzipped/{scene}.txt").values("mine")["miou"] == run.values("mine")["miou"] < 1


def test_a_class_takes_its_namesakes_id_before_that_of_its_raw_names():
    official = [SemanticClass(name, 1, name, (name,)) for name in ("office chair", "chair", "tv")]
    classes = {"Chair": ("office chair",), "screen": ("tv", "beamer"), "mixed": ("tv", "chair"), "rare": ("harp",)}
    ours = [SemanticClass(name, 1, name, raw) for name, raw in classes.items()]
    assert official_ids(ours, official).tolist() == [1, 2, -1, -1]
