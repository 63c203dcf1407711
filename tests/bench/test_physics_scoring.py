"""The points task, calibration, cost and the decomposition, through `bench run`."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from splatbench.bench.protocol_file import load_protocol
from splatbench.bench.tasks.mass import MassTask
from splatbench.bench.tasks.points import PointsTask
from splatbench.datasets.abo500 import Abo500
from splatbench.datasets.errors import InputError
from splatbench.datasets.objects import ObjectScene, Query
from splatbench.methods.observers.contract import Usage
from splatbench.methods.physics.baselines import Median
from splatbench.methods.physics.contract import Estimate, MassPrediction, PointPrediction, Uncertainty
from splatbench.methods.physics.predictions import MassFile, PointFile

SAMPLES = Path(__file__).parents[2] / "docs/examples"
SIMULATED = {"test": {"dataset": "synthetic-objects", "count": 4, "views": 3, "size": 64}}
PLUGIN = """
from splatbench.methods.contract import Method
from splatbench.methods.observers.contract import TRUE_OBSERVATIONS
from splatbench.methods.physics.contract import *

class Ladder(Method):
    '''Is 6 times too heavy; 2 times with true observations; and half as heavy with true materials.'''
    tasks = ("mass",)
    simulated: bool = True

    def rungs(self):
        return TRUE_OBSERVATIONS, TRUE_MATERIALS

    def simulates(self):
        return "observer" if self.simulated else None

    def prepare(self, scene, context):
        factor = {None: 6, TRUE_OBSERVATIONS: 2, TRUE_MATERIALS: 0.5}[context.rung]
        return factor * context.oracle.kilograms if self.simulated or context.rung else 1.0

    def predict(self, mass):
        return MassPrediction(0.5 * mass, 1.5 * mass)

class Stated(Method):
    tasks = ("mass",)
    silent_on: str = ""

    def prepare(self, scene, context):
        return scene.id

    def predict(self, name):
        stated = Uncertainty("lognormal", 0.01 * len(name), 0.03 * len(name)) if name != self.silent_on else None
        return MassPrediction(1, 3, stated, Usage(len(name) - 1, 100, 0))

class Short(Method):
    tasks = ("points",)

    def prepare(self, scene, context):
        return None

    def predict(self, prepared):
        return PointPrediction((Estimate(1, 1),))
"""
MASSES = {"a": 2.1, "bb": 0.9, "ccc": 2.5, "dddd": 30.0}


@pytest.fixture(autouse=True)
def plugin(tmp_path):
    (tmp_path / "plugin.py").write_text(PLUGIN)


@pytest.fixture
def weighed(tmp_path):
    (tmp_path / "masses.json").write_text(json.dumps(MASSES))
    return {"test": {"dataset": "weighed-objects", "masses": "masses.json"}}


@pytest.fixture
def samples(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "samples")


def by_property(outcome):
    return {(row.property, row.metric): row for row in outcome.csv("summary").itertuples()}


def test_the_terms_are_the_steps_between_rungs_and_sum_to_the_bias_under_a_clamp(bench, write_protocol):
    path = write_protocol(task="mass", splits=SIMULATED, methods={"ladder": "plugin.py:Ladder"})
    values = bench("run", path).values("ladder")
    names = ("gap_perception", "gap_fusion", "gap_geometry", "log_bias", "alde_observations", "alde_materials")
    assert [values[name] for name in names] == pytest.approx(np.log([3, 4, 0.5, 6, 2, 2]))
    clamped = bench("run", path, "--set", "scoring.clamp_kg=[0.5, 5]")
    scenes = clamped.csv("scenes").pivot(index="scene", columns="metric", values="value")
    assert scenes["predicted"].max() == 5
    assert scenes[list(names[:3])].sum(axis=1).tolist() == pytest.approx(scenes["log_bias"].tolist(), abs=1e-12)
    assert clamped.values("ladder")["gap_perception"] < 1


def test_without_true_parts_no_rung_runs_and_nothing_is_simulated(bench, write_protocol, weighed):
    path = write_protocol(task="mass", splits=weighed, methods={"ladder": {"use": "plugin.py:Ladder"}})
    refused = bench("check", path)
    assert refused.status == 2
    assert "simulated observer answers from each object's true parts" in " ".join(refused.err.split())
    run = bench("run", path, "--set", "methods.ladder.simulated=false")
    assert (run.status, set(run.values("ladder"))) == (0, {"ade", "alde", "ape", "mnre", "pra", "log_bias"})


def test_calibration_needs_an_uncertainty_on_every_scene(bench, write_protocol, weighed):
    methods = {"always": "plugin.py:Stated", "mostly": {"use": "plugin.py:Stated", "silent_on": "bb"}}
    run = bench("run", write_protocol(task="mass", splits=weighed, methods=methods))
    spread, log_error = 0.2 * np.sqrt([1, 2, 3, 4]), np.log(np.array(list(MASSES.values())) / 2)
    expected = {
        "coverage_90": 0.5,
        "log_score": stats.norm.logpdf(log_error, scale=spread).mean(),
        "z_rms": np.sqrt(np.mean((log_error / spread) ** 2)),
        "spread_correlation": stats.spearmanr(spread, abs(log_error)).statistic,
    }
    always, mostly = run.values("always"), run.values("mostly")
    assert {name: always[name] for name in expected} == pytest.approx(expected)
    assert set(always) - set(mostly) == set(expected)
    assert (mostly["model_calls"], mostly["input_tokens"], "output_tokens" in mostly) == (1.5, 100, False)


def test_the_sample_pools_points_and_counts_scenes(bench):
    run = bench("run", SAMPLES / "points.yaml")
    rows = by_property(run)
    truth, predicted = np.array([192, 55, 160, 68]), np.array([185, 70, 155, 60])
    assert rows["hardness", "ade"].value == pytest.approx(8.75)
    assert rows["hardness", "alde"].value == pytest.approx(abs(np.log(predicted / truth)).mean())
    assert rows["hardness", "pra"].value == pytest.approx(5 / 6)
    assert rows["density", "ade"].value == pytest.approx((50 + 5150) / 2)
    assert rows["stiffness", "ape"].value == pytest.approx((0.375 + 1 / 11) / 2)
    assert [rows[name, "ade"].scenes for name in ("hardness", "friction", "density")] == [3, 2, 1]
    point = run.csv("scenes").query("`class` == 'sleeve' and property == 'stiffness' and metric == 'truth'")
    assert point["value"].tolist() == [0.004]


def test_the_measurements_score_as_perfect_predictions(bench):
    run = bench("run", SAMPLES / "points.yaml", "--set", f"methods.invented.path={SAMPLES / 'points-measured.csv'}")
    assert [row.value for (_, metric), row in by_property(run).items() if metric == "alde"] == [0] * 4


@pytest.mark.parametrize(
    ("row", "cause"),
    [("", "no friction for the point 'sole'"), ("invented-shoe,sole,friction,-1,2", "not positive")],
)
def test_a_missing_or_empty_point_leaves_the_method_incomplete(bench, samples, row, cause):
    path = samples / "points-predicted.csv"
    path.write_text(path.read_text().replace("invented-shoe,sole,friction,0.6,1", row))
    run = bench("run", samples / "points.yaml")
    assert run.status == 1
    assert cause in run.record["failures"][0]["cause"]
    assert run.csv("summary")["value"].isna().all()


def test_too_few_estimates_are_a_failure(bench, write_protocol):
    run = bench("run", write_protocol(task="points", splits=SIMULATED, methods={"short": "plugin.py:Short"}))
    assert {failure["cause"] for failure in run.record["failures"]} == {"the prediction has 1 estimates for 16 queries"}


def test_predictions_are_loaded_as_they_were_saved(tmp_path):
    stated, usage, details = Uncertainty("normal", np.float32(0.5), 2), Usage(1, 2, 3), {"materials": [{"name": "é"}]}
    mass = MassPrediction(1, np.float64(2), stated, usage, details)
    points = PointPrediction((Estimate(1, 2, stated), Estimate(3, 3)), usage, details)
    for task, prediction in ((MassTask(), mass), (MassTask(), replace(mass, uncertainty=None)), (PointsTask(), points)):
        task.save(prediction, tmp_path, "rung")
        assert task.load(tmp_path, "rung") == prediction


def test_stored_predictions_alone_need_no_file_of_a_scene(shared):
    dataset = Abo500(root=shared / "data/abo500", split="test")
    stored = MassFile(path=dataset.root / "preds_mass.json")
    assert MassTask().case(dataset, "B07WTFJGRG", [stored]).scene.answers is None
    assert MassTask().case(dataset, "B07WTFJGRG", [stored, Median()]).scene.answers.is_file()


@pytest.mark.parametrize("name", ["abo500-val", "abo500-test"])
def test_the_abo500_protocols_are_valid(name, monkeypatch, tmp_path):
    monkeypatch.setenv("ABO500_ROOT", str(tmp_path))
    protocol = load_protocol(name, [])
    assert protocol.task.clamp_kg == (0.01, 100)
    assert any(not getattr(entry.method, "bayes", True) for entry in protocol.entries) == (name == "abo500-val")


def read_points(path, text):
    path.write_text(text)
    queries = Query("1", "density", xyz=(0, 0, 1)), Query("2", "density", frame="images/a.png", pixel=(4, 5))
    return [one.low for one in PointFile(path=path).files(ObjectScene(id="s", queries=queries)).estimates]


@pytest.mark.parametrize(
    "text",
    [
        "scene,property,value\ns,density,650\ns,density,20000",
        "scene,property,value,unit\ns,density,0.65,g/cm^3\ns,density,20,g/cc",
        "scene,property,value,x,y,z,image,u,v\ns,density,20000,,,,a.png,4,5\ns,density,650,0,0,1.0",
    ],
)
def test_points_without_ids_pair_by_their_coordinates_or_else_their_order(tmp_path, text):
    assert read_points(tmp_path / "p.csv", text) == [650, 20000]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("p.csv", "scene,property,value,x,y,z\ns,density,650,0,0,2", r"point '1' at \(0, 0, 1\)"),
        ("p.csv", "scene,property,value\ns,density,0.65", "looks like g/cm"),
        ("p.csv", "scene,property,value\ns,density,7.85", "looks like g/cm"),
        ("p.csv", "scene,property,value\ns,density,1e6", "check its unit"),
        ("p.csv", "scene,property,value,predicted\ns,density,650,700", "'value' and 'predicted'"),
        ("p.json", '[{"scene": "s", "property": "density", "value": 650, "pred": 700}]', "'value' and 'pred'"),
    ],
)
def test_unclear_point_predictions_are_refused(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read_points(tmp_path / name, text)


@pytest.mark.parametrize(
    ("settings", "shipped"),
    [
        ({}, True),
        ({"observer": "local"}, False),
        ({"observer": "local", "shipped_answers": True}, True),
        ({"select": {"observer": ["local", "openai"]}}, False),
    ],
)
def test_a_named_observer_replaces_shipped_answers_in_the_resolved_protocol_too(write_protocol, settings, shipped):
    header = {"task": "mass", "splits": SIMULATED, "folds": 2, "methods": {"nerf2physics": settings}}
    for _ in range(2):
        protocol = load_protocol(write_protocol(**header), [])
        assert {method.shipped_answers for method in protocol.entries[0].with_each_part()} == {shipped}
        header["methods"] = protocol.describe()["methods"]
