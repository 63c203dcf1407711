import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
import yaml
from PIL import Image

from splatbench.datasets.errors import InputError
from splatbench.datasets.synthetic.rooms import SyntheticRooms
from splatbench.methods.perception.ultralytics_guard import import_ultralytics
from splatbench.methods.perception.yolo import Yolo

ROOM = {"seed": 0, "count": 1, "views": 4, "width": 96, "height": 64}
NAMES = ("dining table", "chair")
CLASSES = [{"name": "table", "detector_name": "dining table"}, "chair"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A small YOLO26 that has learnt the four views of one generated room by heart."""
    folder = tmp_path_factory.mktemp("yolo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLATBENCH_HOME", str(folder / "runs"))
        rooms = SyntheticRooms(**ROOM)
        (scene_id,) = rooms.available()
        scene = rooms.scene(scene_id)
        images = [frame.image() for frame in scene.capture.frames]
        views = list(rooms.truth(scene_id).annotate(scene))
    label_of = {kind.detector_name: kind.label for kind in scene.classes}
    truths = [sum((view.labels == label_of[name]) * n for n, name in enumerate(NAMES, 1)) for view in views]
    _write_training_set(folder, images, truths)
    probes = {
        "as trained": images[0],
        "larger": cv2.resize(images[1], (331, 203)),
        "smaller": cv2.resize(images[2], (90, 55)),
        "wider": images[3][3:],
    }
    np.savez(folder / "probes.npz", **probes)
    done = subprocess.run([sys.executable, Path(__file__).with_name("train_yolo.py"), folder], capture_output=True)
    assert done.returncode == 0, (done.stdout[-2000:] + done.stderr[-2000:]).decode()
    return SimpleNamespace(
        weights=folder / "trained/weights/last.pt",
        images=images,
        truths=truths,
        probes=probes,
        predicted=dict(np.load(folder / "predicted.npz")),
    )


def _write_training_set(folder, images, truths):
    (folder / "images").mkdir()
    (folder / "labels").mkdir()
    for view, (image, truth) in enumerate(zip(images, truths, strict=True)):
        lines = []
        for index in range(len(NAMES)):
            mask = cv2.resize((truth == index + 1).astype(np.uint8), None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
            for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
                if cv2.contourArea(outline) > 16 * 30:
                    lines.append(" ".join(map(str, [index, *(outline[:, 0] / mask.shape[::-1]).ravel()])))
        for copy in range(25):  # Long epochs, as each ends with the writing of a checkpoint.
            Image.fromarray(image).save(folder / "images" / f"{copy}-{view}.png")
            (folder / "labels" / f"{copy}-{view}.txt").write_text("\n".join(lines))
    (folder / "val.txt").write_text("./images/0-0.png")
    description = {"path": str(folder), "train": "images", "val": "val.txt", "names": list(NAMES)}
    (folder / "data.yaml").write_text(yaml.safe_dump(description))


def _iou(detector, images, truths):
    labels, truths = np.stack([detector.detect(image).labels for image in images]), np.stack(truths)
    return ((labels == truths) & (truths > 0)).sum() / ((labels > 0) | (truths > 0)).sum()


def test_finds_the_furniture_in_rgb_and_not_in_bgr(trained):
    detector = Yolo(weights=trained.weights, threshold=0.5)
    assert detector.class_names() == NAMES
    in_rgb = _iou(detector, trained.images, trained.truths)
    assert in_rgb > 0.6
    assert _iou(detector, [image[..., ::-1] for image in trained.images], trained.truths) < in_rgb - 0.1


@pytest.mark.parametrize("probe", ["as trained", "larger", "smaller", "wider"])
def test_equals_ultralytics_own_predictor(trained, probe):
    image, boxes = trained.probes[probe], trained.predicted[f"{probe} boxes"]
    assert len(boxes)
    labels, confidence = np.zeros((2, *image.shape[:2]))
    for row in np.argsort(boxes[:, 4]):
        mask = trained.predicted[f"{probe} masks"][row] > 0
        labels[mask], confidence[mask] = boxes[row, 5] + 1, np.floor(255 * boxes[row, 4])
    found = Yolo(weights=trained.weights, threshold=0.05).detect(image)
    assert (found.labels != labels).sum() <= 1
    assert (np.abs(found.confidence - confidence) > 1).sum() <= 1


def test_a_score_equal_to_the_threshold_counts(trained):
    image = trained.images[0]
    low, high = np.float32(0.25), np.float32(1)
    while np.nextafter(low, high) < high:
        middle = (low + high) / 2
        found = Yolo(weights=trained.weights, threshold=float(middle)).detect(image).labels.any()
        low, high = (middle, high) if found else (low, middle)
    best = next(Yolo(weights=trained.weights, threshold=0.25)._instances(image)).score
    assert low == best


def test_soft_confidence_is_the_score_times_the_masks_probability(trained):
    image = trained.probes["larger"]
    hard, soft = (
        Yolo(weights=trained.weights, threshold=0.25, confidence=kind).detect(image) for kind in ("score", "soft")
    )
    assert np.array_equal(hard.labels, soft.labels)
    found = hard.labels > 0
    assert not soft.confidence[~found].any()
    probability = soft.confidence[found] / hard.confidence[found]
    assert 0.48 < probability.min() < 0.55
    assert 0.95 < probability.max() <= 1
    depth = cv2.distanceTransform(found.astype(np.uint8), cv2.DIST_L2, 3)[found]
    assert probability[depth < 2].mean() + 0.05 < probability[depth > 6].mean()


def test_the_defaults_are_the_papers_and_missing_weights_say_where_to_get_them(tmp_path):
    detector = Yolo.model_validate({}, context={"base": tmp_path})
    assert (detector.weights, detector.threshold, detector.confidence) == (tmp_path / "yolo26x-seg.pt", 0.75, "score")
    with pytest.raises(InputError, match=r"no such file.*github.com/ultralytics/assets/.*yolo26x-seg.pt"):
        detector.weights_identity()


class _MakesAFolder:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_checkpoint_is_never_unpickled(tmp_path, zipped):
    torch.save({"model": _MakesAFolder(tmp_path / "ran")}, tmp_path / "a.pt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError, match="never unpickled"):
        Yolo(weights=tmp_path / "a.pt").class_names()
    assert not (tmp_path / "ran").exists()


def test_other_files_are_named_for_what_they_are(trained, tmp_path):
    (tmp_path / "cut.pt").write_bytes(trained.weights.read_bytes()[:50_000])
    with pytest.raises(InputError, match=r"cut\.pt: .*cut off"):
        Yolo(weights=tmp_path / "cut.pt").class_names()
    torch.save({"weight": torch.ones(3)}, tmp_path / "tensors.pt")
    with pytest.raises(InputError, match="holds no YOLO model"):
        Yolo(weights=tmp_path / "tensors.pt").class_names()
    import_ultralytics()
    from ultralytics.nn.tasks import DetectionModel

    torch.save({"model": DetectionModel("yolo26n.yaml", verbose=False)}, tmp_path / "boxes.pt")
    with pytest.raises(InputError, match="holds a DetectionModel; masks need a segmentation model"):
        Yolo(weights=tmp_path / "boxes.pt").class_names()


@pytest.mark.parametrize("family", ["yolov8n", "yolo11n"])
def test_earlier_families_run(tmp_path, family):
    import_ultralytics()
    from ultralytics.nn.tasks import SegmentationModel

    torch.manual_seed(0)
    model = SegmentationModel(f"{family}-seg.yaml", nc=2, verbose=False)
    torch.save({"model": model.half(), "train_args": {"imgsz": 64}}, tmp_path / "untrained.pt")
    image = np.zeros((40, 50, 3), np.uint8)
    assert not Yolo(weights=tmp_path / "untrained.pt").detect(image).labels.any()
    assert next(Yolo(weights=tmp_path / "untrained.pt", threshold=1e-6)._instances(image)).mask.shape == (40, 50)


def _side_effects(tmp_path, code):
    home = tmp_path / "home"
    home.mkdir()
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}  # Ultralytics behaves better when it detects pytest.
    watcher = Path(__file__).with_name("watch_side_effects.py")
    done = subprocess.run([sys.executable, watcher, code], cwd=home, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    *printed, report = done.stdout.splitlines()
    return set(json.loads(report)) | ({"output"} if printed or done.stderr else set())


def test_detection_leaves_the_process_and_the_home_folder_as_they_were(trained, tmp_path):
    # Ultralytics' own loader would rewrite both the apostrophe and the name, and then try a download.
    weights = shutil.copy(trained.weights, tmp_path / "o'clock yolov5n.pt")
    code = f"""
from splatbench.methods.perception.yolo import Yolo
image = np.load({str(trained.weights.parents[2] / "probes.npz")!r})["as trained"]
assert Yolo(weights={str(weights)!r}, threshold=0.25).detect(image).labels.any()
import ultralytics.utils
assert not (ultralytics.utils.ONLINE or ultralytics.utils.AUTOINSTALL)
"""
    assert _side_effects(tmp_path, code) == set()


def test_the_watcher_sees_what_an_unguarded_import_does(tmp_path):
    code = """
os.environ["YOLO_OFFLINE"] = "true"
import contextlib, socket, ultralytics
with contextlib.suppress(OSError):
    socket.getaddrinfo("127.0.0.1", 0)
"""
    assert _side_effects(tmp_path, code) >= {
        *("PIL.Image.open", "torch.save", "NumPy printing", "torch printing", "OpenCV threads", "environment"),
        *("warning filters", "logging", "files", "output", "socket.getaddrinfo"),
    }


def test_a_protocol_runs_with_it(trained, tmp_path):
    shutil.copy(trained.weights, tmp_path / "small-seg.pt")
    protocol = {
        "name": "yolo-on-a-room",
        "task": "semantic",
        "splits": {"test": {"dataset": "synthetic-rooms", **ROOM, "classes": CLASSES}},
        "methods": {"lifter": {"use": "lifter", "masks": {"use": "yolo", "weights": "small-seg.pt", "threshold": 0.5}}},
    }
    (tmp_path / "protocol.yaml").write_text(yaml.safe_dump(protocol))
    command = [Path(sys.executable).with_name("bench"), "run", tmp_path / "protocol.yaml", "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    with (tmp_path / "out" / "summary.csv").open() as file:
        scores = {row["metric"]: float(row["value"]) for row in csv.DictReader(file) if row["value"]}
    assert scores["miou_2d"] > 0.5
    assert scores["miou"] > 0.5 * scores["miou_annotation"] > 0.15
