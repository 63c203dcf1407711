"""`lifter-plus` as a whole, on a simulated room."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from plyfile import PlyData, PlyElement
from scipy.spatial import KDTree

from splatbench.bench.cache import workspace_cache
from splatbench.datasets import write_splat
from splatbench.datasets.formats.mesh_ply import read_faces, write_mesh_ply
from splatbench.datasets.splat_file import locate_splat
from splatbench.datasets.synthetic.rooms import SyntheticRooms
from splatbench.methods.contract import Context
from splatbench.methods.lifting.oracle import SemanticOracle
from splatbench.methods.lifting_plus.method import LifterPlus

ROOMS = {"seed": 31, "count": 1, "views": 12, "width": 160, "height": 120}


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLATBENCH_HOME", str(tmp_path_factory.mktemp("room")))
        generator = SyntheticRooms(**ROOMS)
        (name,) = generator.available()
        scene = generator.scene(name)
        return SimpleNamespace(scene=scene, oracle=SemanticOracle.of(scene, generator.truth(name), workspace_cache()))


def labels_of(room, **changes):
    method = LifterPlus(masks={"use": "annotation"})
    prepared = method.prepare(replace(room.scene, **changes), Context(workspace_cache(), oracle=room.oracle))
    return method.predict(prepared).labels()


def accuracy(room, labels):
    """Among the visible vertices that have a class or get one."""
    counted = room.oracle.visible & (room.oracle.labels >= -1) & ((room.oracle.labels >= 0) | (labels >= 0))
    return (labels == room.oracle.labels)[counted].mean()


def test_it_halves_the_lifters_error_and_its_reference_uses_its_transfer(bench, write_protocol):
    methods = {
        "lifter": {"masks": "annotation", "transfer": "radius_vote"},
        "lifter-plus": {"masks": "annotation"},
        "copied": {"use": "lifter-plus", "masks": "annotation", "transfer": "radius_vote"},
    }
    splits = {"test": {"dataset": "synthetic-rooms"} | ROOMS}
    outcome = bench("run", write_protocol(task="semantic", splits=splits, methods=methods))
    lifter, plus, copied = map(outcome.values, methods)
    assert 1 - plus["miou"] < (1 - lifter["miou"]) / 2
    assert plus["miou_reference"] > copied["miou_reference"] == lifter["miou_reference"]


def test_how_the_mesh_is_joined_has_no_say(room, tmp_path):
    vertices, faces = room.scene.vertices(), read_faces(room.scene.mesh)
    # Faces without area join every vertex to a random other one, and change no normal.
    first, second = np.arange(len(vertices)), np.random.default_rng(0).permutation(len(vertices))
    joins = np.stack([first, *[second] * (faces.shape[1] - 1)], axis=1)
    write_mesh_ply(tmp_path / "joined.ply", vertices, np.r_[faces, joins], np.zeros_like(vertices))
    assert np.array_equal(labels_of(room, mesh=tmp_path / "joined.ply"), labels_of(room))


def test_a_point_cloud_is_labelled(room, tmp_path):
    points = np.rec.fromarrays(room.scene.vertices().T, names="x,y,z")
    PlyData([PlyElement.describe(points, "vertex")]).write(tmp_path / "cloud.ply")
    assert accuracy(room, labels_of(room, mesh=tmp_path / "cloud.ply")) > 0.85


def test_threads_change_nothing(room, tmp_path, monkeypatch):
    found = []
    for threads in "13":
        monkeypatch.setenv("SPLATBENCH_THREADS", threads)
        monkeypatch.setenv("SPLATBENCH_HOME", str(tmp_path / threads))
        found.append(labels_of(room))
    assert np.array_equal(*found)
    assert accuracy(room, found[0]) > 0.9


def test_a_splat_that_no_view_sees_labels_nothing(room, tmp_path):
    splat = room.scene.splat.read()
    write_splat(tmp_path / "clear.ply", replace(splat, opacities=np.full(len(splat), 1e-4)))
    assert (labels_of(room, splat=locate_splat(tmp_path / "clear.ply")) == -1).all()


def test_bench_predict_labels_a_capture_alike_at_any_scale(bench, room, tmp_path):
    frames, splat, found = room.scene.capture.frames, room.scene.splat.read(), []
    for scale in (1, 64):
        capture, out = tmp_path / f"x{scale}", tmp_path / f"out{scale}"
        (capture / "drawn").mkdir(parents=True)
        posed = []
        for index, frame in enumerate(frames):
            Image.fromarray(frame.image()).save(capture / f"{index}.png")
            Image.fromarray(room.oracle.masks.read(index, frame.camera)[0]).save(capture / "drawn" / f"{index}.png")
            pose = np.linalg.inv(frame.camera.world_to_camera)
            pose[:3] *= [1, -1, -1, scale]
            posed.append({"file_path": f"{index}.png", "transform_matrix": pose.tolist()})
        lens = {"fl_x": 80, "fl_y": 80, "cx": 80, "cy": 60, "w": 160, "h": 120}
        (capture / "transforms.json").write_text(json.dumps(lens | {"frames": posed}))
        write_splat(capture / "splat.ply", replace(splat, means=splat.means * scale, scales=splat.scales * scale))
        settings = ["--set", f"masks.path={capture / 'drawn'}", "--set", "classes=[chair]"]
        outcome = bench("predict", "lifter-plus", capture, "--out", out, *settings)
        assert outcome.status == 0, outcome.err
        found.append(PlyData.read(out / "labelled.ply")["vertex"]["label"] > 0)
    assert (found[0] == found[1]).mean() > 0.999
    chair = [one.name for one in room.scene.classes].index("chair")
    true = room.oracle.labels[KDTree(room.scene.vertices()).query(splat.means)[1]] == chair
    assert (true & found[1]).sum() / (true | found[1]).sum() > 0.7
