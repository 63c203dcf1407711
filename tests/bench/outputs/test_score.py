"""`bench score`: stored predictions under another rule."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from splatbench.bench.tasks import semantic
from splatbench.datasets.formats.splats.splat_ply import write_splat
from splatbench.datasets.scannetpp import ScanNetPP
from splatbench.datasets.splat_file import SplatFile

pytestmark = pytest.mark.usefixtures("no_report")

MASSES = {"A": 1.0, "B": 2.0, "C": 4.0, "007": 8.0, "E": 3.0, "F": 5.0}
GUESSES = {"A": [1, 3], "B": [1, 9], "C": 1, "007": 20, "E": 2, "F": 7}
LIFTER = {"use": "lifter", "masks": "simulated"}
MINE = """
from splatbench.methods.lifting.lifter import Lifter
from splatbench.datasets.own_objects import WeighedObjects

class Mine(Lifter): ...
class Scale(WeighedObjects): ...
"""


def same(one, other, *names):
    return all((one.folder / name).read_bytes() == (other.folder / name).read_bytes() for name in names)


def test_it_equals_a_run_without_the_methods_or_the_cache(bench, write_protocol, scans, tmp_path, workspace):
    (tmp_path / "mine.py").write_text(MINE)
    methods = {"mine": LIFTER | {"use": "mine.py:Mine", "select": {"beta": [0.5, 0.9]}}, "fixed": LIFTER}
    protocol = write_protocol(task="semantic", splits={"test": scans.split}, methods=methods, folds=2, seeds=[0, 3])
    run = bench("run", protocol)
    official = bench("run", protocol, "--set", "scoring.rule=official", "--set", "methods.mine=null")
    (tmp_path / "mine.py").unlink()
    shutil.rmtree(workspace / "cache")

    again = bench("score", run.folder)
    assert again.status == 0
    assert same(run, again, "summary.csv", "scenes.csv", "protocol.yaml")
    assert again.record["methods"] == run.record["methods"]
    assert not {"evaluation", "evidence", "simulated_masks"} & set(again.record["steps"]["computed"])
    files = [sorted(file.relative_to(one.folder) for file in one.folder.rglob("*.*")) for one in (run, again)]
    assert files[0] == files[1]

    moved = shutil.copytree(scans.root, tmp_path / "moved")
    other = bench("score", run.folder, "--set", "scoring.rule=official", "--set", f"splits.test.root={moved}")
    assert other.values("fixed") == official.values("fixed") != run.values("fixed")
    assert "Official ScanNet++" in other.record["rule"]
    assert same(run, bench("score", other.folder, "--set", "scoring.rule=paper"), "summary.csv")


def test_the_pairs_of_a_trained_splat_stay(bench, write_protocol, scans, tmp_path, monkeypatch):
    root = shutil.copytree(scans.root, tmp_path / "bare", ignore=shutil.ignore_patterns("splat.ply"))
    dataset, name = ScanNetPP(root=scans.root), scans.ids[0]
    scene = dataset.scene(name)
    # In place of training: a splat that has nothing near the table, which therefore is not scored.
    gaussians, table = scene.splat.read(), scene.vertices()[dataset.truth(name).vertex_labels(scene) == 1]
    near = ((gaussians.means > table.min(0) - 0.2) & (gaussians.means < table.max(0) + 0.2)).all(1)
    write_splat(tmp_path / "trained.ply", replace(gaussians, means=gaussians.means + 50 * near[:, None]))
    split = scans.split | {"root": str(root), "scenes": [name]}
    protocol = write_protocol(task="semantic", splits={"test": split}, methods={"mine": LIFTER})
    monkeypatch.setattr(semantic, "trained_splat", lambda *_: SplatFile(tmp_path / "trained.ply"))
    run = bench("run", protocol)
    monkeypatch.setattr(semantic, "trained_splat", lambda *_: pytest.fail("it trained again"))
    (tmp_path / "trained.ply").unlink()
    assert len(table)
    assert "table" not in set(run.csv("scenes")["class"])

    assert same(run, bench("score", run.folder), "summary.csv", "scenes.csv")
    official = bench("score", run.folder, "--set", "scoring.rule=official")
    assert "table" in set(official.csv("scenes")["class"])
    for results, change in ((official, "scoring.rule=paper"), (run, "scoring.reference_radius=0.5")):
        refused = bench("score", results.folder, "--set", change)
        assert refused.status == 2
        assert "trained for the run" in refused.err


def test_a_clamp_and_the_failures_by_an_mlflow_id(bench, weighed, tmp_path):
    protocol = weighed(MASSES, {"=whole": GUESSES, "holed": GUESSES | {"C": "heavy"}})
    changes = "--set", "scoring.clamp_kg=[0.01, 5]", "--set", "interval=percentile"
    run, clamped = bench("run", protocol), bench("run", protocol, *changes)
    for file in tmp_path.glob("guess*.json"):
        file.unlink()
    again = bench("score", run.out.partition("MLflow:  run ")[2][:32], *changes)
    assert again.status == 1
    assert same(clamped, again, "summary.csv", "scenes.csv", "protocol.yaml")
    assert not same(run, again, "summary.csv")
    assert again.record["failures"] == run.record["failures"]
    assert again.record["rescored"]["rule"] == run.record["rule"]
    assert "MLflow:  run" in again.out


@pytest.mark.parametrize("task", ["mass", "points"])
def test_physics_keeps_its_rungs_uncertainties_and_marks(bench, write_protocol, task):
    split = {"dataset": "synthetic-objects", "count": 2, "views": 4, "size": 96}
    method = {"use": "physgs", "observer": "simulated", "segmenter": "simulated"}
    run = bench("run", write_protocol(task=task, splits={"test": split}, methods={"physgs": method}))
    assert {"gap_fusion", "coverage_90", "simulated"} <= set(run.values("physgs"))
    assert same(run, bench("score", run.folder), "summary.csv", "scenes.csv")


def test_what_would_give_a_wrong_number_is_refused(bench, weighed, tmp_path, workspace):
    run = bench("run", weighed(MASSES, {"mine": GUESSES}))

    def refusal(*changes):
        outcome = bench("score", run.folder, *(part for change in changes for part in ("--set", change)))
        assert outcome.status == 2
        return outcome.err

    for change in ("methods.mine.path=x", "seeds=[1]", "splits.test.scenes=[A]", "splits.test.metric=true"):
        assert "may be set" in refusal(change)
    assert "did you mean 'clamp_kg'" in refusal("scoring.clamp=[1, 2]")
    (tmp_path / "other.json").write_text(json.dumps(MASSES | {"B": 2.5}))
    assert "truth was 2 and is now 2.5" in refusal(f"splits.test.masses={tmp_path / 'other.json'}")
    (tmp_path / "other.json").write_text(json.dumps({"A": 1}))
    assert "no longer holds" in refusal(f"splits.test.masses={tmp_path / 'other.json'}")
    stored = run.folder / "predictions/mine/test/seed-0/B/prediction.json"
    stored.write_text("{}")
    assert "is damaged" in refusal()
    stored.unlink()
    assert "prediction of mine for B is not in" in refusal()
    assert len(list((workspace / "results").iterdir())) == 1


def test_reordered_classes_are_refused(bench, write_protocol, scans, tmp_path):
    (tmp_path / "classes.yaml").write_text("[{name: chair, dataset_names: [dining chair]}, table]")
    dataset = ScanNetPP(root=scans.root, classes=tmp_path / "classes.yaml")
    np.save(tmp_path / "true.npy", dataset.truth(scans.ids[0]).vertex_labels(dataset.scene(scans.ids[0])))
    split = scans.split | {"classes": "classes.yaml", "scenes": scans.ids[:1]}
    methods = {"true": {"use": "predictions", "path": "true.npy", "ids": "index"}}
    run = bench("run", write_protocol(task="semantic", splits={"test": split}, methods=methods))
    (tmp_path / "classes.yaml").write_text("[table, {name: chair, dataset_names: [dining chair]}]")
    assert "has changed since the run" in bench("score", run.folder, "--set", "scoring.rule=official").err


def test_results_from_elsewhere_run_no_code_unasked(bench, weighed, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    named = "--set", f"splits.test.dataset={tmp_path / 'mine.py'}:Scale"
    run = bench("run", weighed(MASSES, {"mine": GUESSES}), *named)
    assert bench("score", run.folder).status == 0
    received = shutil.copytree(run.folder, tmp_path / "received")
    (tmp_path / "mine.py").write_text(f"{MINE}\nopen({str(tmp_path / 'ran')!r}, 'w').close()")
    assert "if you trust" in bench("score", received).err
    assert not (tmp_path / "ran").exists()
    assert same(run, bench("score", received, *named), "summary.csv")
