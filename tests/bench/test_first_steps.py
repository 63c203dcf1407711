"""The slips of someone's first hour: each is accepted, or answered with what to do."""

import json
from importlib.metadata import version
from io import StringIO

import pytest
from rich.console import Console

from splatbench.bench import progress
from splatbench.bench.protocol_file import load_protocol

SCENES = [f"B{index:02}_SHOP" for index in range(30)]


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.fixture
def masses(tmp_path, write_protocol, monkeypatch):
    monkeypatch.chdir(tmp_path)
    touch(tmp_path, "my data/abo_500/scenes/file")
    (tmp_path / "my data/abo_500/splits.json").write_text(json.dumps({"test": SCENES}))
    (tmp_path / "my data/abo_500/filtered_product_weights.json").write_text(json.dumps(dict.fromkeys(SCENES, 1)))
    (tmp_path / "mine.csv").write_text("scene,mass\n" + "".join(f"{scene},2\n" for scene in SCENES))
    split = {"dataset": "abo500", "root": "my data/abo_500", "split": "test"}
    methods = {"mine": {"use": "predictions", "path": "mine.csv"}}
    return write_protocol(task="mass", splits={"test": split}, methods=methods)


@pytest.mark.parametrize(
    ("split", "file", "depth"),
    [
        ({"dataset": "abo500", "split": "test"}, "splits.json", "scenes"),
        ({"dataset": "scannetpp"}, "metadata/semantic_classes.txt", "data"),
        ({"dataset": "replica"}, "room_0/Sequence_2/traj_w_c.txt", "room_0"),
    ],
)
def test_a_root_one_level_off_is_pointed_to_the_right_one(bench, write_protocol, tmp_path, split, file, depth):
    right = tmp_path / "downloads" / "unpacked"
    touch(right, file, f"{depth}/file")
    task, method = ("mass", "median") if split["dataset"] == "abo500" else ("semantic", "lifter")
    methods = {method: {} if task == "mass" else {"masks": "annotation"}}
    for wrong in (right.parent, right / depth):
        splits = {"validation": split | {"root": str(wrong)}}
        assert f"Did you mean {right}?" in bench("check", write_protocol(task=task, splits=splits, methods=methods)).err


@pytest.mark.parametrize("wrong", ["..", "images", "sparse", "sparse/0"])
def test_a_capture_one_level_off_is_pointed_to_the_right_one(bench, tmp_path, wrong):
    right = tmp_path / "captures" / "desk"
    touch(right, "images/a.jpg", "sparse/0/points3D.txt")
    (right / "sparse/0/cameras.txt").write_text("1 PINHOLE 4 4 2 2 2 2\n")
    (right / "sparse/0/images.txt").write_text("1 1 0 0 0 0 0 0 1 a.jpg\n\n")
    assert bench("check", right / wrong).err.endswith(f"Did you mean {right}?\n")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["run", "protocol"], "did you mean protocol.yaml?"),
        (["run", "mine.py"], "`use: mine.py:MyClass`"),
        (["check", "mine.csv"], "check a protocol that names it"),
        (["check", "my data/abo_500"], "check a protocol that names it"),
        (["check", "mine.csv", "--set", "a=1"], "--set is for a protocol"),
        (["check", "protocol.yaml", "--set", "methods.mine=box_mass:BoxMass"], "as FILE.py:Class"),
        (["check", "protocol.yaml", "--set", "methods.mine.path=lost.csv"], "protocol.yaml: methods.mine: "),
        (["check", "protocol.yaml", "--set", "splits.test.root=$NOT_SET/abo"], "NOT_SET is not set"),
    ],
)
def test_a_slip_is_answered_with_what_to_do(bench, masses, arguments, advice):
    outcome = bench(*arguments)
    assert outcome.status == 2
    assert advice in outcome.err


def test_a_leading_variable_needs_no_braces(bench, masses, monkeypatch):
    monkeypatch.setenv("DATA", "my data")
    assert bench("check", masses, "--set", "splits.test.root=$DATA/abo_500").status == 0


@pytest.mark.parametrize("spelled", [str.lower, lambda scene: scene[:3]])
def test_misspelt_scenes_are_shown_once_with_their_spelling(bench, masses, tmp_path, spelled):
    (tmp_path / "mine.csv").write_text("scene,mass\n" + "".join(f"{spelled(scene)},2\n" for scene in SCENES))
    outcome = bench("check", masses)
    assert f"it has '{spelled(SCENES[0])}', but names must match exactly" in outcome.err
    assert (outcome.err.count("will fail"), "and 20 more" in outcome.err, "30 will fail" in outcome.out) == (10, 1, 1)


def test_a_key_can_be_set_within_a_part_that_was_given_by_its_name(monkeypatch):
    for variable in ("ABO500_ROOT", "REPLICA_ROOT"):
        monkeypatch.setenv(variable, "data")
    changes = ["methods.physgs.observer=simulated", "methods.physgs.observer.confuse=0.5"]
    assert load_protocol("abo500-test", changes).entries[0].method.observer.confuse == 0.5
    splat = ["splits.validation.splat=a.ply", "splits.validation.splat.dataparser=b.json"]
    protocol = load_protocol("lifter-ablations", ["train.iterations=7000", *splat])
    assert (protocol.header.train.preset, protocol.header.train.iterations) == ("lifter", 7000)
    assert protocol.splits["validation"][0].splat.path.name == "a.ply"


def test_the_version_and_a_keys_choices_are_shown(bench):
    assert bench("--version").out == f"splatbench {version('splatbench')}\n"
    assert "One of: train, val, test, all." in bench("list", "abo500").out


@pytest.mark.parametrize(
    ("seconds", "lines"),
    [
        ([0.5] * 4, []),
        ([100, 1, 1, 1], ["Parts: 1/4, about 5 min left"]),
        ([40] * 4, ["Parts: 1/4, about 2 min left", "Parts: 2/4, about 1 min left"]),
        ([3600] * 4, ["Parts: 1/4, about 3 h left", "Parts: 2/4, about 2 h left", "Parts: 3/4, about 60 min left"]),
    ],
)
def test_a_slow_loop_tells_a_log_how_long_it_will_take(monkeypatch, seconds, lines):
    log, clock = StringIO(), [0]
    monkeypatch.setattr(progress, "err", Console(file=log, force_terminal=False, get_time=lambda: clock[0]))
    with progress.bars():
        for taken in progress.track(seconds, "Parts"):
            clock[0] += taken
    assert log.getvalue().strip().splitlines() == lines
