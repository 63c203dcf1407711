"""`bench predict` and `bench train`, on a simulated room saved as a user's capture."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from plyfile import PlyData, PlyElement
from scipy.spatial import KDTree

from splatbench.datasets import extras, read_splat
from splatbench.datasets.formats.splats.splat_ply import write_splat
from splatbench.datasets.synthetic.rooms import SyntheticRooms

DETECTOR = """
import numpy as np
from splatbench.methods.perception.contract import Detections, Detector

class LeftHalf(Detector):
    def weights_identity(self):
        return None

    def detect(self, image):
        labels = np.zeros(image.shape[:2], np.uint16)
        labels[:, : image.shape[1] // 2] = 2
        with open(__file__ + ".calls", "a") as calls:
            calls.write("x")
        return Detections(labels, (labels * 100).astype(np.uint8), ("cat", "dog"))
"""


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLATBENCH_HOME", str(tmp_path_factory.mktemp("room")))
        generator = SyntheticRooms(seed=12, count=1, views=8, width=96, height=72)
        (name,) = generator.available()
        scene, truth = generator.scene(name), generator.truth(name)
    return SimpleNamespace(scene=scene, views=list(truth.annotate(scene)), labels=truth.vertex_labels(scene))


def save_capture(folder, room, scale=1):
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    frames = []
    for frame, view in zip(room.scene.capture.frames, room.views, strict=True):
        shutil.copy(frame.photo, folder / "images")
        Image.fromarray(view.labels).save(folder / "labels" / frame.photo.name)
        pose = np.linalg.inv(frame.camera.world_to_camera) * [1, -1, -1, scale]
        pose[3, 3] = 1
        frames.append({"file_path": f"images/{frame.photo.name}", "transform_matrix": pose.tolist()})
    (fx, _, cx), (_, fy, cy), _ = frame.camera.intrinsics
    lens = {"fl_x": fx, "fl_y": fy, "cx": cx, "cy": cy, "w": 96, "h": 72}
    (folder / "transforms.json").write_text(json.dumps(lens | {"frames": frames}))
    gaussians = room.scene.splat.read()
    write_splat(
        folder / "splat.ply", replace(gaussians, means=gaussians.means * scale, scales=gaussians.scales * scale)
    )
    return folder


def label(bench, capture, out):
    settings = ["--set", f"masks.path={capture / 'labels'}", "--set", "classes=[chair, dining table]"]
    return bench("predict", "lifter", capture, "--out", out, *settings)


def test_a_capture_is_labelled_alike_at_any_scale(bench, room, tmp_path):
    found = []
    for scale in (1, 64):
        capture, out = save_capture(tmp_path / f"x{scale}", room, scale), tmp_path / f"out{scale}"
        assert label(bench, capture, out).status == 0
        found.append(PlyData.read(out / "labelled.ply")["vertex"].data)
    assert (found[0]["label"] == found[1]["label"]).mean() > 0.999
    source, labels = PlyData.read(capture / "splat.ply")["vertex"].data, found[1]["label"]
    assert all(np.array_equal(source[field], found[1][field]) for field in source.dtype.names)
    true = room.labels[KDTree(room.scene.vertices()).query(room.scene.splat.read().means)[1]]
    chair = [one.name for one in room.scene.classes].index("chair")
    assert (true[labels == 57] == chair).mean() > 0.7
    counts = pd.read_csv(out / "counts.csv").set_index("class")
    assert counts.gaussians.to_dict() == {"chair": (labels == 57).sum(), "dining table": (labels == 61).sum()}
    colours = 255 * (0.5 + 0.28209479 * read_splat(out / "classes.ply").sh[labels == 57, 0])
    assert np.allclose(colours, list(bytes.fromhex(counts.colour["chair"][1:])), atol=0.5)
    assert len(list((out / "overlays").glob("*.jpg"))) == 8


def test_each_photo_is_detected_once_and_deleted_ones_are_named(bench, room, tmp_path):
    capture = save_capture(tmp_path / "capture", room)
    (capture / "images" / "rgb_3.png").unlink()
    (tmp_path / "half.py").write_text(DETECTOR)
    for method in ("lifter", "flashsplat"):
        masks = f"masks.use={tmp_path / 'half.py'}:LeftHalf"
        outcome = bench("predict", method, capture, "--out", tmp_path / method, "--set", masks)
        assert "1 posed frames have no photo, and are left out: rgb_3" in outcome.err
        assert pd.read_csv(tmp_path / method / "counts.csv")[["class", "views"]].to_numpy().tolist() == [["dog", 7]]
    assert (tmp_path / "half.py.calls").read_text() == "x" * 7


def test_fewer_views_spare_the_detector(bench, room, tmp_path):
    (tmp_path / "half.py").write_text(DETECTOR)
    settings = "--set", f"masks.use={tmp_path / 'half.py'}:LeftHalf", "--set", "views=3"
    bench("predict", "lifter", save_capture(tmp_path / "capture", room), "--out", tmp_path / "out", *settings)
    assert pd.read_csv(tmp_path / "out/counts.csv").views.tolist() == [3]
    assert (tmp_path / "half.py.calls").read_text() == "xxx"


def test_one_views_mistake_neither_wins_an_object_nor_adds_a_class(bench, room, tmp_path):
    capture = save_capture(tmp_path / "capture", room)
    chairs = [view.labels == 57 for view in room.views]
    worst = max(range(len(chairs)), key=lambda index: chairs[index].sum())
    for index, (frame, chair) in enumerate(zip(room.scene.capture.frames, chairs, strict=True)):
        np.save(tmp_path / f"{frame.image().sum()}.npy", chair * np.uint16(1 if index == worst else 2))
    recalled = 'labels = np.load(__file__.replace("half.py", f"{image.sum()}.npy"))'
    (tmp_path / "half.py").write_text(DETECTOR.replace("labels[:, : image.shape[1] // 2] = 2", recalled))
    masks = f"masks.use={tmp_path / 'half.py'}:LeftHalf"
    assert "disagree: cat." in bench("predict", "lifter", capture, "--out", tmp_path / "found", "--set", masks).out
    bench("predict", "lifter", capture, "--out", tmp_path / "named", "--set", masks, "--set", "classes=[cat, dog]")
    found, named = (pd.read_csv(tmp_path / out / "counts.csv").gaussians.tolist() for out in ("found", "named"))
    assert found[0] == 0 < named[0]
    assert named[1] > 0.8 * found[1] > 0  # The mistaken view is the closest, and rightly outweighs the rest in places.


def test_a_splat_in_another_frame_is_stopped(bench, room, tmp_path):
    capture = save_capture(tmp_path / "capture", room)
    shutil.copy(save_capture(tmp_path / "small", room, 0.25) / "splat.ply", capture)
    outcome = label(bench, capture, tmp_path / "out")
    assert outcome.status == 2
    assert "not aligned with its cameras" in outcome.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lifer"], "did you mean 'lifter'"),
        (["lifter", "--set", "masks=annotation"], "made from the truth"),
        (["lifter", "--set", "masks.path=labels"], "name the classes"),
        (["lifter", "--set", "clases=[bed]"], "did you mean 'classes'"),
        (["lifter", "--set", "classes=chair,bed"], "is written [chair,bed]"),
    ],
)
def test_mistakes_are_named(bench, tmp_path, arguments, message):
    outcome = bench("predict", arguments[0], tmp_path, "--out", tmp_path / "out", *arguments[1:])
    assert (outcome.status, message in outcome.err) == (2, True)


def save_labelled_scene(root, room, scale=1):
    """Chairs have the values 0 and 7, and tables 2."""
    folder = save_capture(root / "room", room, scale)
    shutil.rmtree(folder / "labels")
    mesh = PlyData.read(room.scene.mesh, known_list_len={"face": {"vertex_indices": 4}})
    names = np.array([one.name for one in room.scene.classes] + ["", ""])[room.labels]
    values = np.select([names == "chair", names == "table"], [np.arange(len(names)) % 2 * 7, 2], 9).astype("i4")
    rows = np.rec.fromarrays([*(room.scene.vertices() * scale).T, values], names="x,y,z,label")
    PlyData([PlyElement.describe(rows, "vertex"), mesh["face"]]).write(folder / "mesh.ply")
    return {"dataset": "captures", "root": str(root), "classes": {0: "chair", 7: "chair", 2: "table"}}


def test_own_labelled_scenes_score_alike_at_any_scale_and_in_their_own_values(bench, room, tmp_path, write_protocol):
    scores = []
    for scale in (1, 8):
        split = save_labelled_scene(tmp_path / f"x{scale}", room, scale)
        truth = {"use": "predictions", "path": f"x{scale}/{{scene}}/mesh.ply", "ids": "label"}
        methods = {"lifter": {"masks": "annotation"}, "truth": truth}
        protocol = write_protocol(task="semantic", splits={"test": split}, methods=methods)
        outcome = bench("run", protocol)
        assert outcome.values("truth")["miou"] == 1
        scores.append(outcome.values("lifter")["miou"])
    assert scores[0] == pytest.approx(scores[1], abs=0.005)
    assert "no scene of the test split holds" in bench("run", protocol, "--set", "splits.test.classes={5: cat}").err


def test_train_writes_a_splat_and_never_overwrites(bench, room, tmp_path):
    capture, out = save_capture(tmp_path / "capture", room), tmp_path / "trained.ply"
    arguments = "train", capture, "--out", out, "--set", "iterations=20", "--set", "max_gaussians=500"
    assert "Held out 1 photos: PSNR" in bench(*arguments).out
    assert 0 < len(read_splat(out)) <= 500
    assert "never overwritten" in bench(*arguments).err


def test_classes_may_map_the_values_of_label_images_to_names(bench, room, tmp_path):
    capture = save_capture(tmp_path / "my capture", room)
    label(bench, capture, tmp_path / "by list")
    for file in (capture / "labels").iterdir():
        coco = np.array(Image.open(file))
        chair = 1 + 6 * (np.arange(coco.shape[1]) % 2)
        Image.fromarray(np.select([coco == 57, coco == 61], [chair, 2], coco).astype(np.uint8)).save(file)
    settings = "--set", f"masks.path={capture / 'labels'}", "--set", "classes={1: seat, 7: seat, 2: desk}"
    # The poses' file stands for its folder, whose splat.ply is used.
    assert bench("predict", "lifter", capture / "transforms.json", "--out", tmp_path / "by map", *settings).status == 0
    listed, mapped = (PlyData.read(tmp_path / out / "labelled.ply")["vertex"]["label"] for out in ("by list", "by map"))
    assert np.array_equal(mapped, np.select([listed == 57, listed == 61], [7, 2]))
    assert mapped.any()


def test_all_missing_extras_are_named_at_once(bench, room, tmp_path, monkeypatch):
    capture = save_capture(tmp_path / "capture", room)
    (capture / "splat.ply").unlink()
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    for method in ("lifter", "physgs"):
        message = bench("predict", method, capture, "--out", tmp_path / "out").err
        assert all(f"-m pip install 'splatbench[{extra}]'" in message for extra in ("train", "models"))
