"""What a protocol may say, and how it is refused."""

import pytest
import yaml

from splatbench.bench.protocol import candidates
from splatbench.bench.protocol_file import load_protocol

ROOMS = {"dataset": "synthetic-rooms", "views": 2, "width": 32, "height": 32, "count": 1}


@pytest.fixture
def protocol(write_protocol):
    return write_protocol(
        task="semantic",
        splits={"validation": ROOMS | {"seed": 1}, "test": ROOMS | {"seed": 2}},
        methods={"ours v1.2": {"use": "lifter", "masks": {"use": "simulated"}, "select": {"beta": [0.5, 0.7]}}},
    )


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("methds.a=b", "did you mean 'methods'"),
        ("task=semantics", "did you mean 'semantic'"),
        ("scoring.rule=offical", "did you mean 'official'"),
        ("splits.test.dataset=replca", "did you mean 'replica'"),
        ("splits.test.sede=3", "did you mean 'seed'"),
        ("splits.validaton={dataset: synthetic-rooms}", "did you mean 'validation'"),
        ("methods.ours v1.2.use=lifer", "did you mean 'lifter'"),
        ("methods.ours v1.2.gama=0", "did you mean 'gamma'"),
        ("methods.ours v1.2.selct={gamma: [0]}", "did you mean 'select'"),
        ("methods.ours v1.2.masks.use=simulate", "did you mean 'simulated'"),
        ("methods.ours v1.2.masks.mis=0.5", "methods.ours v1.2.masks: unknown key 'mis'; did you mean 'miss'"),
        ("methods.ours v1.2.select.transfer=[neerest]", "did you mean 'nearest'"),
        ("methods.ours v1.2.select.bta=[1]", "did you mean 'beta'"),
        ("methods.ours v1.2.select.beta=[0.5, 7]", "less than or equal to 1"),
        ("methods.ours v1.2.select.beta=0.5", "must be a list"),
        ("methods.ours v1.2.gamma=.nan", "gamma"),
        ("methods.ours v1.2.masks=null", "masks: is required"),
        ("methods.x={use: lifter, masks: annotation, beta: 1, select: {beta: [1]}}", "both set and selected"),
        ("methods.OURS V1={use: median}", "unknown name 'median'"),
        ("methods.x={use: predictions, path: a.txt}", "`ids: index` counts the class list"),
        ("splits.validation=null", "add a split named 'validation'"),
        ("splits.test={dataset: abo500, root: ., split: test}", "not a dataset with truth for the semantic task"),
        ("splits.test.seed=1", "simulated-room-1-0 is in the validation split already"),
        ("exclude=[simulated-room-2-0]", "holds simulated-room-2-0, which the protocol excludes"),
        ("splits.test.scenes=[../etc]", "can't be a scene id"),
        ("splits.test.scenes=[simulated-room-2-9]", "did you mean 'simulated-room-2-0'"),
        ("splits.test={dataset: replica, root: '${NOT_SET}'}", "NOT_SET is not set"),
        ("splits.test={dataset: replica, root: ${ROOT}}", "needs quotes around it"),
        ("splits.test={dataset: replica, root: ., scenes: }", "`scenes` lists nothing"),
        ("folds=2", "give one or the other"),
        ("seeds=[1, 1]", "listed twice"),
        ("name", "write it as key=value"),
    ],
)
def test_a_mistake_is_named_before_any_work(bench, protocol, workspace, override, message):
    run = bench("run", protocol, "--set", override)
    assert run.status == 2
    assert message in run.err
    assert not (workspace / "generated").exists()


def test_all_mistakes_are_listed_at_once(bench, protocol):
    run = bench("check", protocol, "--set", "scoring.rul=paper", "--set", "splits.test.count=0")
    assert "2 problems" in run.err


def test_an_unknown_protocol_gets_the_near_match(bench):
    assert "did you mean 'demo-semantic'" in bench("run", "demo-semantics").err


def test_scene_ids_that_look_like_numbers_stay_as_typed(tmp_path):
    ids = ["5942004064", "0123456701", "1234e56789", "1_000", "0x1f", "1.50", "no"]
    path = tmp_path / "ids.yaml"
    path.write_text(
        f"name: 2026\ntask: semantic\nsplits:\n  test: {{dataset: scannetpp, root: data, scenes: [{', '.join(ids)}]}}\n"
        "methods:\n  lifter: {masks: annotation}\n"
    )
    protocol = load_protocol(path)
    assert list(protocol.splits["test"][0].scenes) == ids
    assert protocol.splits["test"][0].root == tmp_path / "data"
    path.write_text(yaml.safe_dump(protocol.describe()))
    assert load_protocol(path).describe() == protocol.describe()


def test_a_value_set_by_hand_is_no_longer_selected(protocol):
    (entry,) = load_protocol(protocol, ["methods.ours v1.2.beta=0.9"]).entries
    assert (entry.method.beta, entry.tuning.select) == (0.9, {})


def test_the_papers_protocol_has_its_scenes_and_130_candidates(monkeypatch):
    monkeypatch.setenv("REPLICA_ROOT", "replica")
    monkeypatch.setenv("SCANNETPP_ROOT", "scannetpp")
    protocol = load_protocol("lifter-paper")
    scenes = {name: [scene for part in parts for scene in part.scenes] for name, parts in protocol.splits.items()}
    assert scenes["development"] == ["office_0", "7831862f02"]
    assert (len(scenes["validation"]), len(scenes["test"])) == (7, 10)
    sizes = {entry.name: len(candidates(entry.tuning.select)) for entry in protocol.entries}
    assert (sizes["lifter"], sizes["per-view"]) == (130, 65)


def test_an_override_leaves_the_other_uses_of_an_alias(monkeypatch):
    monkeypatch.setenv("REPLICA_ROOT", "replica")
    monkeypatch.setenv("SCANNETPP_ROOT", "scannetpp")
    lifter, *_, per_view = load_protocol("lifter-paper", ["methods.lifter.masks.weights=other.pt"]).entries
    assert lifter.method.masks != per_view.method.masks
