"""Parameters come from validation and development scenes alone."""

import json

import numpy as np
import pytest

from splatbench.metrics.selection import steadiest_near_best

GUESSER = """
from statistics import fmean
from splatbench.methods.contract import Method
from splatbench.methods.physics.contract import MassPrediction

class Constant(Method):
    tasks = ("mass",)
    tunable = ("kg", "factor")
    kg: float = 1
    factor: float = 1
    breaks_on: str = ""

    def prepare(self, scene, context):
        assert context.oracle is None
        if scene.id == self.breaks_on:
            raise RuntimeError("out of luck")

    def predict(self, prepared):
        return MassPrediction(self.kg * self.factor, self.kg * self.factor)

class Average(Constant):
    def fit(self, examples, context):
        return self.revised(kg=fmean(truth.kilograms for _, truth in examples))
"""
MASSES = {"d1": 3, "d2": 3, "v1": 6, "v2": 6, "t1": 10, "t2": 20, "t3": 60}


@pytest.fixture
def run(tmp_path, bench, write_protocol):
    (tmp_path / "guesser.py").write_text(GUESSER)
    (tmp_path / "filtered_product_weights.json").write_text(json.dumps(MASSES))
    names = {"train": ["d1", "d2"], "val": ["v1", "v2"], "test": ["t1", "t2", "t3"]}
    (tmp_path / "splits.json").write_text(json.dumps(names))

    def run(method, splits=("development", "validation", "test"), **fields):
        source = {"development": "train", "validation": "val", "test": "test"}
        splits = {name: {"dataset": "abo500", "root": ".", "split": source[name]} for name in splits}
        return bench("run", write_protocol(task="mass", splits=splits, methods={"m": method}, **fields))

    return run


def predicted(outcome):
    rows = outcome.csv("scenes").query("metric == 'predicted'")
    return dict(zip(rows.scene, rows.value, strict=True))


def test_the_validation_winner_is_frozen_for_test(run):
    outcome = run({"use": "guesser.py:Constant", "select": {"kg": [3, 6, 20]}})
    assert predicted(outcome) == dict.fromkeys(["v1", "v2", "t1", "t2", "t3"], 6)
    assert outcome.record["methods"]["m"]["choices"][0]["values"] == {"kg": 6}


def test_development_comes_first_and_its_fixed_values_do_not_last(run):
    develop = {"fixed": {"kg": 1.5}, "steps": [{"factor": [1, 2, 3, 4]}]}
    outcome = run({"use": "guesser.py:Constant", "develop": develop, "select": {"kg": [1.5, 3, 6]}})
    assert outcome.record["methods"]["m"]["choices"][0]["values"] == {"factor": 2, "kg": 3}


def test_a_fit_sees_validation_only(run):
    assert predicted(run({"use": "guesser.py:Average"}))["t3"] == 6


def test_a_fold_is_never_fitted_on_itself(run):
    assert predicted(run({"use": "guesser.py:Average"}, ["test"], folds=3)) == {"t1": 40, "t2": 35, "t3": 15}


def test_nothing_is_selected_on_part_of_validation(run):
    outcome = run({"use": "guesser.py:Constant", "breaks_on": "v2", "select": {"kg": [3, 6]}})
    assert (outcome.status, len(outcome.record["failures"])) == (1, 5)
    assert "the validation scene v2 failed: RuntimeError: out of luck" in outcome.err


def test_a_crash_fails_one_scene_and_keeps_its_traceback(run):
    outcome = run({"use": "guesser.py:Constant", "breaks_on": "t2"})
    (failure,) = outcome.record["failures"]
    assert "guesser.py" in failure["trace"]
    assert outcome.values("m", "validation")["ade"] == 5


def test_an_edited_method_is_not_served_stale(run, tmp_path):
    assert predicted(run({"use": "guesser.py:Constant"}))["t1"] == 1
    (tmp_path / "guesser.py").write_text(GUESSER.replace("self.kg * self.factor", "self.kg + self.factor"))
    assert predicted(run({"use": "guesser.py:Constant"}))["t1"] == 2


def test_the_papers_rule_takes_the_steadiest_within_the_tolerance():
    scores = np.array([[0.99, 0.89], [0.94, 0.92], [0.92, 0.92], [0.92, 0.94]])
    assert steadiest_near_best(scores, 0, range(4)) == 0
    assert steadiest_near_best(scores, 0.01, range(4)) == 1
    assert steadiest_near_best(scores, 0.01, [3, 2, 1, 0]) == 3
    assert steadiest_near_best(scores, 0.02, range(4)) == 2
