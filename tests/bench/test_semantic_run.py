"""The semantic track, through `bench run`, on small simulated rooms."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from splatbench.datasets.formats.splats.splat_ply import write_splat
from splatbench.datasets.replica import Replica
from splatbench.datasets.synthetic.rooms import SyntheticRooms

SIMULATED = {"use": "lifter", "masks": "simulated"}


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    """Two rooms on disk in the Replica layout, and the first of them opened."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLATBENCH_HOME", str(tmp_path_factory.mktemp("rooms")))
        generator = SyntheticRooms(seed=11, count=2, views=6, width=128, height=96)
        ids = [generator.scene(name).id for name in generator.available()]
        dataset = Replica(root=generator.root(), stride=1)
    scene, truth = dataset.scene(ids[0]), dataset.truth(ids[0])
    split = {"dataset": "replica", "root": str(dataset.root), "stride": 1}
    views, labels = list(truth.annotate(scene)), truth.vertex_labels(scene)
    return SimpleNamespace(split=split, ids=ids, dataset=dataset, scene=scene, views=views, labels=labels)


@pytest.fixture
def run(bench, write_protocol, rooms):
    def run(methods, scenes=1, split=None, **fields):
        test = rooms.split | {"scenes": rooms.ids[:scenes]} | (split or {})
        return bench("run", write_protocol(task="semantic", splits={"test": test}, methods=methods, **fields))

    return run


def per_class(outcome, method, metric):
    rows = outcome.csv("scenes").query("method == @method and metric == @metric and `class` != ''")
    return dict(zip(rows["class"], rows.value, strict=True))


class PlainLifter:
    """The paper's stages 4 to 6 and its scoring, one class at a time, on the yardstick's rasteriser."""

    def __init__(self, rooms, yardstick):
        self.gaussians, self.vertices, self.rooms = rooms.scene.splat.read(), rooms.scene.vertices(), rooms
        self.yardstick, self.tree = yardstick, KDTree(self.gaussians.means)
        pairs = KDTree(self.vertices).sparse_distance_matrix(self.tree, 0.1, output_type="coo_matrix")
        pairs.data = 1 / (pairs.data**2 + 1e-10)
        self.closeness = pairs.tocsr()

    def evidence(self, background, rules="paper"):
        (workload, tiled), one, cameras = self.yardstick, self.gaussians, self.rooms.scene.capture.cameras
        labels = np.stack([view.labels for view in self.rooms.views])
        ids = np.unique(np.r_[0, labels.ravel()])
        poses = np.array([camera.world_to_camera for camera in cameras], np.float32)
        splat = one.means, one.quats, one.scales, one.opacities
        confidence = np.where(labels > 0, 1, background).astype(np.float32)
        intrinsics, compact = cameras[0].intrinsics.astype(np.float32), np.searchsorted(ids, labels)
        arrays = tiled.evidence(workload.Workload(*splat, poses, intrinsics, compact, confidence, len(ids)), rules)
        target, other = (array.double().numpy() for array in arrays)
        holding = [(labels == label).any((1, 2)).sum() for label in ids]
        return {label: (target[:, at], other[:, at], holding[at]) for at, label in enumerate(ids)}

    def hysteresis(self, score, beta, gamma):
        candidates = np.flatnonzero(score >= (gamma * beta or beta))
        tree = KDTree(self.gaussians.means[candidates])
        links = tree.sparse_distance_matrix(tree, 0.05, output_type="coo_matrix")
        _, component = connected_components(links)
        return np.isin(np.arange(len(score)), candidates[np.isin(component, component[score[candidates] >= beta])])

    def reference(self, position):
        weights = np.stack(
            [self.closeness.T @ (self.rooms.labels == at) for at in range(len(self.rooms.scene.classes))]
        )
        total = self.closeness.T @ np.ones(len(self.vertices))
        return (weights.argmax(0) == position) & (total > 0) & (weights.max(0) >= 0.3 * total)

    def iou(self, selected, position, transfer="nearest", opacity_weight=True, unselected_compete=True):
        distance, closest = self.tree.query(self.vertices)
        weights = np.maximum(self.gaussians.opacities, 0.1) if opacity_weight else np.ones(len(selected))
        own = self.closeness @ (weights * selected)
        voted = (own > 0) & (own >= 0.3 * (self.closeness @ (weights * (selected | unselected_compete))))
        claimed = selected[closest] & (distance <= 0.1) if transfer == "nearest" else voted
        seen = np.isin(np.arange(len(claimed)), np.concatenate([view.visible for view in self.rooms.views]))
        claimed, true = (flags[seen & (self.rooms.labels != -2)] for flags in (claimed, self.rooms.labels == position))
        return (claimed & true).sum() / max(1, (claimed | true).sum())


def test_the_lifter_equals_a_plain_twin_of_the_paper(run, rooms, yardstick):
    transfers = [{}, {"transfer": "radius_vote"}]
    transfers += [transfers[1] | {"opacity_weight": False}, transfers[1] | {"unselected_compete": False}]
    variants = [("lifter", 0.7, 0.8, transfer) for transfer in transfers]
    variants += [("lifter", 0.9, 0, {}), ("lifter", 0.99, 0.5, {}), ("per-view", 0.1, 0.5, {})]
    outcome = run(
        {
            f"m{index}": {"use": use, "masks": "annotation", "beta": beta, "gamma": gamma, **transfer}
            for index, (use, beta, gamma, transfer) in enumerate(variants)
        }
    )
    plain = PlainLifter(rooms, yardstick)
    evidence = plain.evidence(background=0.25)
    classes = [(at, one) for at, one in enumerate(rooms.scene.classes) if one.label in evidence]
    classes = [(at, one) for at, one in classes if plain.iou(plain.reference(at), at) > 0]
    assert len(classes) >= 3
    for index, (use, beta, gamma, transfer) in enumerate(variants):
        ious, references = {}, {}
        for at, one in classes:
            target, other, views = evidence[one.label]
            score = target / (np.maximum(target + other, 1e-300) if use == "lifter" else views)
            ious[one.name] = plain.iou(plain.hysteresis(score, beta, gamma), at, **transfer)
            references[one.name] = plain.iou(plain.reference(at), at, **transfer)
        assert per_class(outcome, f"m{index}", "iou") == pytest.approx(ious, abs=2e-3)
        assert per_class(outcome, f"m{index}", "iou_reference") == pytest.approx(references, abs=1e-9)
        relative = np.mean([ious[name] / references[name] for name in ious])
        assert outcome.values(f"m{index}")["miou_relative"] == pytest.approx(relative, abs=2e-3)


def test_flashsplat_is_the_majority_of_unweighted_votes_from_all_views(run, rooms, yardstick):
    outcome = run({"flashsplat": {"masks": "annotation", "rules": "renderer", "background_bias": -0.2}})
    plain = PlainLifter(rooms, yardstick)
    votes = {label: target for label, (target, _, _) in plain.evidence(background=1, rules="renderer").items()}
    total, found = sum(votes.values()), per_class(outcome, "flashsplat", "iou")
    classes = [(at, one) for at, one in enumerate(rooms.scene.classes) if one.name in found]
    expected = {one.name: plain.iou(votes[one.label] > 0.4 * total, at) for at, one in classes}
    assert found == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("rule", ["paper", "official"])
def test_the_gaps_sum_to_the_error(run, rule):
    outcome = run({"a": SIMULATED, "oracle": {"use": "lifter", "masks": "annotation"}}, 2, scoring={"rule": rule})
    values = outcome.values("a")
    gaps = [values[f"gap_{stage}"] for stage in ("detector", "lifting", "representation")]
    assert min(gaps) > 0
    assert sum(gaps) == pytest.approx(1 - values["miou"])
    assert values["miou_annotation"] == outcome.values("oracle")["miou"]
    assert 0 < values["miou_2d"] < outcome.values("oracle")["miou_2d"] == 1
    assert (values["simulated"], "simulated" in outcome.values("oracle")) == (1, False)
    table = (outcome.folder / "table.tex").read_text()
    assert "simulated detector" in table
    assert r"\textbf" not in table  # Each is alone on its rung.
    counts = (
        outcome.csv("scenes")
        .query("method == 'a' and `class` != ''")
        .pivot_table("value", ["scene", "class"], "metric")[["tp", "fp", "fn"]]
        .dropna()
    )
    if rule == "official":
        counts = counts.groupby("class").sum()
    ious = counts.tp / counts.sum(axis=1)
    assert values["miou"] == pytest.approx((ious if rule == "official" else ious.groupby("scene").mean()).mean())


def test_a_rerun_and_a_new_threshold_repeat_nothing_slow(run):
    first = run({"a": SIMULATED, "b": SIMULATED | {"use": "per-view"}})
    assert first.record["steps"]["computed"]["evidence"] == 2  # Once for each source of masks.
    assert run({"a": SIMULATED, "b": SIMULATED | {"use": "per-view"}}).record["steps"]["computed"] == {}
    changed = run({"a": SIMULATED | {"beta": 0.95}})
    assert changed.record["steps"]["computed"] == {"evaluation": 1}
    assert changed.values("a")["miou"] != first.values("a")["miou"]


def test_a_blind_method_keeps_every_class_and_scores_0(run):
    outcome = run({"blind": SIMULATED | {"masks": {"use": "simulated", "miss": 1}}, "a": SIMULATED})
    assert per_class(outcome, "blind", "iou") == dict.fromkeys(per_class(outcome, "a", "iou"), 0)


def test_selection_runs_on_annotation_masks(bench, write_protocol, rooms):
    splits = {
        name: rooms.split | {"scenes": [one]} for name, one in zip(["validation", "test"], rooms.ids, strict=True)
    }
    method = SIMULATED | {"select": {"beta": [0.999, 0.7], "gamma": [0]}}
    outcome = bench("run", write_protocol(task="semantic", splits=splits, methods={"a": method}))
    (sweep,) = outcome.record["methods"]["a"]["choices"][0]["sweeps"]
    chosen = sweep["candidates"][sweep["chosen"]]
    assert chosen["values"]["beta"] == 0.7
    assert chosen["mean"] == pytest.approx(outcome.values("a", "validation")["miou_annotation"])


def save_masks(folder, rooms, convert=lambda labels: labels):
    (folder / rooms.ids[0]).mkdir(parents=True, exist_ok=True)
    for frame, view in zip(rooms.scene.capture.frames, rooms.views, strict=True):
        twice_the_size = convert(view.labels).repeat(2, 0).repeat(2, 1).astype(np.uint8)
        Image.fromarray(twice_the_size).save(folder / rooms.ids[0] / f"{frame.name}.png")
    return {"use": "lifter", "masks": {"use": "folder", "path": str(folder / "{scene}")}}


def test_label_images_are_lifted_and_an_edit_is_seen(run, rooms, tmp_path):
    values = run({"a": save_masks(tmp_path, rooms)}).values("a")
    assert (values["gap_detector"], values["miou_2d"]) == (0, 1)
    without_chairs = run({"a": save_masks(tmp_path, rooms, lambda labels: labels * (labels != 57))})
    assert per_class(without_chairs, "a", "iou")["chair"] == 0


def test_label_images_with_other_values_are_not_scored_as_0(run, rooms, tmp_path):
    method = save_masks(tmp_path, rooms, lambda labels: 255 * (labels == 57))
    assert "`values: {255: chair}`" in run({"a": method}).err
    method["masks"]["values"] = {255: "chair"}
    assert per_class(run({"a": method}), "a", "iou_2d")["chair"] == 1
    next((tmp_path / rooms.ids[0]).iterdir()).unlink()
    missing = run({"a": method})
    assert missing.status == 2
    assert "1 posed frame(s) have no image here" in missing.err


@pytest.mark.parametrize("rule", ["paper", "official"])
def test_the_truth_as_a_prediction_scores_1(run, rooms, tmp_path, rule):
    np.savetxt(tmp_path / f"{rooms.ids[0]}.txt", rooms.labels, "%d")
    labels = np.array([one.label for one in rooms.scene.classes])
    np.save(tmp_path / f"{rooms.ids[0]}.npy", np.where(rooms.labels >= 0, labels[rooms.labels], 0))
    files = {"index": "{scene}.txt", "label": "{scene}.npy"}
    methods = {ids: {"use": "predictions", "path": path, "ids": ids} for ids, path in files.items()}
    outcome = run(methods, scoring={"rule": rule})
    assert outcome.values("index") == outcome.values("label") == {"miou": 1, "precision": 1, "recall": 1}


def test_labels_of_gaussians_belong_to_their_own_splat(run, rooms, tmp_path):
    gaussians = rooms.scene.splat.read()[::-1]
    write_splat(tmp_path / f"{rooms.ids[0]}.ply", gaussians)
    np.save(tmp_path / f"{rooms.ids[0]}.npy", rooms.labels[KDTree(rooms.scene.vertices()).query(gaussians.means)[1]])
    method = {"use": "predictions", "path": "{scene}.npy", "ids": "index", "per": "gaussian", "splat": "{scene}.ply"}
    values = run({"a": method}).values("a")
    assert values["miou"] == pytest.approx(values["miou_reference"], abs=0.1)
    assert values["miou"] > 0.7
    mistaken = run({"a": method | {"per": "vertex", "splat": None}})
    assert f"{len(gaussians):,} labels" in mistaken.err
    assert f"{len(rooms.labels):,} vertices" in mistaken.err


def test_a_misaligned_splat_is_stopped_and_its_transform_mends_it(run, rooms, tmp_path, workspace):
    gaussians = rooms.scene.splat.read()
    write_splat(tmp_path / "moved.ply", replace(gaussians, means=gaussians.means + np.array([0.3, 0, 0])))
    stopped = run({"a": SIMULATED}, split={"splat": "moved.ply"})
    assert stopped.status == 2
    assert "is shifted by (0.3" in stopped.err or "is shifted by (0.29" in stopped.err
    assert not (workspace / "cache" / "steps" / "evidence").exists()
    back = [[1, 0, 0, -0.3], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    mended = run({"a": SIMULATED}, split={"splat": {"path": "moved.ply", "transform": back}})
    assert mended.values("a")["miou"] == pytest.approx(run({"a": SIMULATED}).values("a")["miou"], abs=1e-3)


def test_a_plugins_own_files_are_never_stale(run, rooms, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from splatbench.datasets.options import InputPath, for_scene\n"
        "from splatbench.methods.lifting.lifter import Lifter\n"
        "class Mine(Lifter):\n"
        "    gain: InputPath\n"
        "    def scores(self, evidence, position):\n"
        f"        gain = float(for_scene(self.gain, '{rooms.ids[0]}').read_text())\n"
        "        return super().scores(evidence, position) * gain\n"
    )
    method, scores = {"use": "mine.py:Mine", "masks": "annotation", "gain": "{scene}.txt"}, []
    for gain in "10":
        (tmp_path / f"{rooms.ids[0]}.txt").write_text(gain)
        scores.append(run({"a": method}).values("a")["miou"])
    assert scores[0] > scores[1] == 0


def test_confidence_images_must_have_8_bits(run, rooms, tmp_path):
    method = save_masks(tmp_path / "masks", rooms)
    (tmp_path / "q").mkdir()
    for frame in rooms.scene.capture.frames:
        Image.fromarray(np.full((96, 128), 50_000, np.uint16)).save(tmp_path / "q" / f"{frame.name}.png")
    method["masks"]["confidence"] = "q"
    assert "a confidence image has 8 bits" in run({"a": method}).err


def test_wrong_poses_are_found_before_a_splat_is_trained(run, rooms, tmp_path, workspace):
    folder = shutil.copytree(rooms.dataset.root / rooms.ids[0], tmp_path / "data" / rooms.ids[0])
    (folder / "splat.ply").unlink()
    (poses,) = folder.rglob("traj_w_c.txt")
    np.savetxt(poses, np.loadtxt(poses) * np.tile([1, -1, -1, 1], 4))
    assert run({"a": SIMULATED}, split={"root": "data"}).status == 2
    assert not (workspace / "cache" / "steps" / "train_splat").exists()


@pytest.mark.parametrize("layout", ["replica", "scannetpp"])
def test_a_scene_with_more_views_than_are_checked(bench, write_protocol, layout):
    split = {"dataset": "synthetic-rooms", "layout": layout, "count": 1, "views": 25, "width": 48, "height": 36}
    assert bench("check", write_protocol(task="semantic", splits={"test": split}, methods={"a": SIMULATED})).status == 0


def test_a_grid_over_masks_is_chosen_on_those_masks(bench, write_protocol, rooms):
    grid = {"masks": [{"use": "simulated", "miss": 1}, {"use": "simulated", "miss": 0}]}
    splits = {"validation": rooms.split | {"scenes": rooms.ids[:1]}}
    outcome = bench("run", write_protocol(task="semantic", splits=splits, methods={"lifter": {"select": grid}}))
    assert outcome.record["methods"]["lifter"]["choices"][0]["values"]["masks"]["miss"] == 0


def test_tabletops_of_real_scans_are_lifted_and_scored(bench, write_protocol, shared):
    meshes = str(shared / "data" / "ycb" / "meshes")
    split = {"dataset": "synthetic-tabletops", "meshes": meshes, "count": 1, "views": 8, "width": 160, "height": 120}
    method = SIMULATED | {"link_radius": 0.01, "transfer_radius": 0.02}
    scoring = {"reference_radius": 0.02}
    outcome = bench(
        "run", write_protocol(task="semantic", splits={"test": split}, methods={"a": method}, scoring=scoring)
    )
    assert outcome.values("a")["miou_annotation"] > 0.6
    assert "simulated scene" in (outcome.folder / "table.tex").read_text()
