"""The guide's examples, and `bench check` on plug-ins that are each broken in one way."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent

import pytest

from splatbench.datasets import plugins
from splatbench.datasets.formats.captures.capture_writer import write_capture
from splatbench.datasets.synthetic.objects import SyntheticObjects

pytestmark = pytest.mark.usefixtures("no_report")

DOCS = Path(__file__).parents[3] / "docs"
EXAMPLES = DOCS / "examples" / "plugin"
PRELUDE = """
import dataclasses, json, pathlib
import numpy as np
from splatbench.datasets import *
from splatbench.datasets.synthetic.rooms import SyntheticRooms
from splatbench.methods import *

class Mass(Method):
    tasks = ("mass",)
    factor: float = 2
    def prepare(self, scene, context): return [1.0]
    def predict(self, prepared): return MassPrediction(prepared[0], prepared[0] * self.factor)

class Weights(Dataset):
    tasks = ("mass",)
    def available(self): return ["a", "b"]
    def scene(self, scene_id): return ObjectScene(id=scene_id)
    def truth(self, scene_id): return MassTruth(1.0)
"""
BROKEN = {
    "no tasks": ("Mass", 'tasks = "mass"', "it names its tasks: `tasks` must be a tuple"),
    "unknown task": ("Mass", 'tasks = ("Mass",)', "did you mean 'mass'"),
    "unknown tunable": ("Mass", 'tunable = ("fctor",)', "names fields: unknown field 'fctor'"),
    "unkeyable files": ("Mass", "def files(self, scene): return object()", "can key the cache"),
    "wrong type": ("Mass", "def predict(self, prepared): return 1.5", "shape: `predict` returned a float"),
    "crash": ("Mass", "def predict(self, prepared): return 1 / 0", "division by zero (broken.py, line"),
    "wrong shape": (
        "Mass",
        'tasks = ("semantic",)\ndef predict(self, prepared): return SemanticPrediction.from_labels(np.zeros(5, int))',
        "shape: the prediction is for 5 vertices",
    ),
    "too few points": (
        "Mass",
        'tasks = ("points",)\ndef predict(self, prepared): return PointPrediction((Estimate(1, 1),))',
        "shape: the prediction has 1 estimates",
    ),
    "random": ("Mass", "def prepare(self, scene, context): return [np.random.rand()]", "repeatable: two runs"),
    "side effect": (
        "Mass",
        """
        def prepare(self, scene, context):
            ran.clear()
            context.cache.arrays(step)
            return [1.0 + len(ran)]
        """,
        "repeatable: a run from the cache differs",
    ),
    "tunable in prepare": (
        "Mass",
        'tunable = ("factor",)\ndef prepare(self, scene, context): return [self.factor]',
        "`prepare` depends on `factor`",
    ),
    "spoils prepared": (
        "Mass",
        "def predict(self, prepared):\n    prepared[0] *= 2\n    return super().predict(prepared)",
        "as it was: a later `predict`",
    ),
    "undeclared oracle": (
        "Mass",
        "def prepare(self, scene, context): return [context.oracle.kilograms]",
        "not declared: it only runs with `context.oracle`",
    ),
    "truth from disk": (
        "Mass",
        'def prepare(self, scene, context): return [(scene.cloud.path.parents[1] / "truth").stat().st_size]',
        "not declared: it fails when only the files that its scene names",
    ),
    "truth from disk if there": (
        "Mass",
        'def prepare(self, scene, context): return [1 + (scene.cloud.path.parents[1] / "truth").exists()]',
        "not declared: it predicts otherwise",
    ),
    "unknown rung": ("Mass", 'def rungs(self): return ("annotation",)', "unknown rung 'annotation'"),
    "ignored rung": ("Mass", 'def rungs(self): return ("materials",)', "the materials rung predicts the same"),
    "id with a slash": ("Weights", 'def available(self): return ["a/b"]', "can't be a scene id"),
    "id as a number": ("Weights", "def available(self): return [1]", "`available` gives 1"),
    "id twice": ("Weights", 'def available(self): return ["a", "A"]', "lists an id twice"),
    "shifting ids": ("Weights", "def available(self): return [str(np.random.rand())]", "another list each time"),
    "other id": ("Weights", 'def scene(self, scene_id): return ObjectScene(id="x")', "has the id 'x'"),
    "scene type": ("Weights", "def scene(self, scene_id): return {}", "types: `scene` returned a dict"),
    "truth type": ("Weights", "def truth(self, scene_id): return 1.0", "types: `truth` returned a float"),
    "unkeyable field": (
        "Weights",
        "def scene(self, scene_id): return ObjectScene(id=scene_id, cloud=object())",
        "key the cache: TypeError",
    ),
    "path as text": (
        "Weights",
        "def scene(self, scene_id): return ObjectScene(id=scene_id, answers=__file__)",
        "make it a Path",
    ),
    "shifting truth": ("Weights", "def truth(self, scene_id): return MassTruth(np.random.rand())", "differs each time"),
    "no mass": ("Weights", "def truth(self, scene_id): return MassTruth(0.0)", "perfect score"),
}
SKEWED = """
import dataclasses
import numpy as np
from splatbench.datasets import SemanticTruth
from splatbench.datasets.scannetpp import ScanNetPP

@dataclasses.dataclass(frozen=True)
class Changed(SemanticTruth):
    inner: SemanticTruth
    def vertex_labels(self, scene): return self.inner.vertex_labels(scene){change}
    def annotate(self, scene, every=1): return self.inner.annotate(scene, every)

class Rooms(ScanNetPP):
    def truth(self, scene_id): return Changed(super().truth(scene_id))
"""


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    return tmp_path_factory.mktemp("generated")


@pytest.fixture
def check(bench, workspace, generated):
    """The tiny scenes are made once for all tests."""
    workspace.mkdir()
    (workspace / "generated").symlink_to(generated)
    return lambda *arguments: bench("check", *arguments)


@pytest.fixture
def kitchen(tmp_path):
    objects = SyntheticObjects(count=2, views=3, size=64)
    for name, grams in zip(objects.available(), (250, 4000), strict=True):
        write_capture(tmp_path / "kitchen" / name, objects.scene(name).capture)
        (tmp_path / "kitchen" / name / "grams.txt").write_text(f"{grams}\n")
    return tmp_path / "kitchen"


@pytest.mark.parametrize("fault", BROKEN)
def test_each_fault_is_found(check, tmp_path, fault):
    base, body, finding = BROKEN[fault]
    step = "ran = []\ndef step():\n    ran.append(1)\n    return {}\n"
    (tmp_path / "broken.py").write_text(f"{PRELUDE}\n{step}\nclass Broken({base}):\n{indent(dedent(body), '    ')}\n")
    outcome = check(f"{tmp_path / 'broken.py'}:Broken")
    (failure,) = [line for line in outcome.out.splitlines() if "FAILED" in line]
    assert outcome.status == 1
    assert finding in failure


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        ("", "No check failed"),
        ("[:-1]", "has the shape"),
        (" * 0 - 1", "anything to score"),
        (" * np.random.randint(2, size=len(scene.vertices()))", "has an mIoU of 0."),
    ],
)
def test_a_semantic_dataset(check, scans, tmp_path, change, finding):
    (tmp_path / "rooms.py").write_text(SKEWED.format(change=change))
    outcome = check(tmp_path / "rooms.py", "--set", f"root={scans.root}", "--set", f"scenes=[{scans.ids[0]}]")
    assert finding in outcome.out
    assert outcome.status == bool(change)


def test_sound_plug_ins_pass(check, kitchen, tmp_path):
    (tmp_path / "sound.py").write_text(PRELUDE)
    targets = {
        (tmp_path / "sound.py",): 9,
        (EXAMPLES / "box_mass.py",): 6,
        (EXAMPLES / "margin_lifter.py",): 6,
        (EXAMPLES / "kitchen_scale.py", "--set", f"root={kitchen}"): 4,
        ("volume-prior",): 5,
    }
    for arguments, passed in targets.items():
        outcome = check(*arguments)
        assert (outcome.status, outcome.out.count("  ok  ")) == (0, passed), outcome.out


def test_what_cannot_be_checked_is_bad_input(check, tmp_path):
    files = {"empty": "", "syntax": "def", "half": "from splatbench.methods import Method\nclass Half(Method): ..."}
    for name, text in files.items():
        (tmp_path / f"{name}.py").write_text(text)
    for target, cause in {
        tmp_path / "empty.py": "defines no subclass",
        tmp_path / "syntax.py": "can't be imported: SyntaxError",
        tmp_path / "half.py": "does not define predict, prepare",
        tmp_path / "absent.py": "does not exist",
        f"{EXAMPLES / 'box_mass.py'}:BoxMas": "did you mean 'BoxMass'",
        EXAMPLES / "kitchen_scale.py": "root: is required\nGive its settings with --set",
    }.items():
        outcome = check(target)
        assert outcome.status == 2
        assert cause in outcome.err


def test_the_examples_run_by_file(bench, write_protocol, scans):
    small = [f"--set=splits.{split}.{key}" for split in ("validation", "test") for key in ("views=3", "size=64")]
    run = bench("run", EXAMPLES / "mass.yaml", *small)
    assert run.status == 0
    assert run.record["methods"]["box"]["choices"][0]["values"]["density"] in (50, 100, 200, 400)
    methods = {"margin": {"use": f"{EXAMPLES / 'margin_lifter.py'}:MarginLifter", "masks": "annotation", "margin": 0}}
    run = bench("run", write_protocol(task="semantic", splits={"test": scans.split}, methods=methods))
    assert run.values("margin")["miou"] > 0.3


def test_the_examples_install_as_entry_points(bench, check, write_protocol, kitchen, tmp_path, monkeypatch, request):
    source, target = shutil.copytree(EXAMPLES, tmp_path / "source"), tmp_path / "site"
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, "--target", target, source], check=True)
    shutil.rmtree(source)
    by_file = {"dataset": f"{EXAMPLES / 'kitchen_scale.py'}:KitchenScale", "root": "kitchen"}
    methods = {"box": f"{EXAMPLES / 'box_mass.py'}:BoxMass"}
    expected = bench("run", write_protocol(task="mass", splits={"test": by_file}, methods=methods))
    assert expected.csv("scenes").query("metric == 'truth'").value.tolist() == [0.25, 4]

    monkeypatch.syspath_prepend(target)
    plugins.registered.cache_clear()
    request.addfinalizer(plugins.registered.cache_clear)
    by_name = by_file | {"dataset": "kitchen-scale"}
    named = bench("run", write_protocol(task="mass", splits={"test": by_name}, methods={"box": "box"}))
    assert named.csv("scenes").equals(expected.csv("scenes"))
    assert named.record["methods"]["box"]["settings"]["use"] == "box"
    assert "No check failed" in check("margin").out


def test_the_guide_shows_the_examples_as_they_are():
    guide = (DOCS / "extending.md").read_text()
    shown = dict(re.findall(r"\[`([\w.]+)`\]\(examples/plugin/\1\):\n\n```\w+\n(.*?)```", guide, re.DOTALL))
    assert shown == {file.name: file.read_text() for file in EXAMPLES.iterdir() if file.is_file()}
    assert guide.count("```python") == len(list(EXAMPLES.glob("*.py")))
