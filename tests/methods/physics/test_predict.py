"""`bench predict physgs`, on a simulated object saved as a user's capture."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from plyfile import PlyData

from splatbench.datasets import Gaussians, read_splat
from splatbench.datasets.formats.splats.splat_ply import write_splat
from splatbench.methods.physics.shape import Shape
from splatbench.methods.physics.subject import longest_side

MODELS = """
import numpy as np
from splatbench.methods.observers.contract import Answer, Candidate, Observation, Range, Segmenter
from splatbench.methods.observers.local import LocalObserver

VALUES = {"density": 600, "friction": 0.4, "hardness": 150, "stiffness": 10, "thickness": 0.002}

class Whole(Segmenter):
    def segment(self, scene, frame, context):
        silhouette = frame.silhouette()
        return np.ones(frame.image().shape[:2], np.int16) * (True if silhouette is None else silhouette)

class Wood(LocalObserver):
    def files(self, *arguments):
        return None

    def observe(self, scene, views, properties, context):
        values = {name: Range(0.8 * VALUES[name], 1.2 * VALUES[name]) for name in properties}
        return Answer(tuple(Observation(view, 1, "wood", 0.9, values) for view in range(len(views))))

    def caption(self, scene, frame, context):
        return Answer("a stool")

    def candidates(self, scene, caption, name, count, context):
        return Answer((Candidate("wood", Range(VALUES[name] / 2, VALUES[name])),))

    def thicknesses(self, scene, caption, materials, context):
        return self.candidates(scene, caption, "thickness", 1, context)
"""


@pytest.fixture
def capture(stool, cache, tmp_path):
    def save(name, scale=1, alpha=True, room=None):
        folder, frames = tmp_path / name, []
        (folder / "images").mkdir(parents=True)
        for frame in stool.scene.capture.frames:
            Image.open(frame.photo).convert("RGBA" if alpha else "RGB").save(folder / "images" / frame.photo.name)
            pose = np.linalg.inv(frame.camera.world_to_camera) * [1, -1, -1, 1]
            pose[:3, 3] *= scale
            frames.append({"file_path": f"images/{frame.photo.name}", "transform_matrix": pose.tolist()})
        (fx, _, cx), (_, fy, cy), _ = frame.camera.intrinsics
        lens = {"fl_x": fx, "fl_y": fy, "cx": cx, "cy": cy, "w": 128, "h": 128}
        (folder / "transforms.json").write_text(json.dumps(lens | {"frames": frames}))
        splat = room or Shape.of(stool.scene, "cloud", cache).gaussians
        write_splat(folder / "splat.ply", replace(splat, means=splat.means * scale, scales=splat.scales * scale))
        return folder

    return save


@pytest.fixture
def predict(bench, tmp_path):
    (tmp_path / "models.py").write_text(MODELS)

    def run(folder, *settings, method="physgs"):
        models = f"observer.use={tmp_path}/models.py:Wood", f"segmenter.use={tmp_path}/models.py:Whole"
        out = tmp_path / f"out-{len(list(tmp_path.glob('out-*')))}"
        words = [
            word
            for setting in (*models[: 1 if method == "nerf2physics" else 2], *settings)
            for word in ("--set", setting)
        ]
        outcome = bench("predict", method, folder, "--out", out, *words)
        outcome.written = out
        outcome.result = json.loads((out / "result.json").read_text()) if out.exists() else None
        return outcome

    return run


def test_an_object_gets_a_mass_with_its_interval_and_every_map(capture, predict, stool):
    folder, query = capture("stool"), stool.scene.queries[0]
    places = [list(query.xyz), {"image": f"{query.frame}.png", "pixel": list(query.pixel)}]
    outcome = predict(folder, "metric=true", f"points={json.dumps(places)}")
    assert outcome.status == 0, outcome.err
    result, out = outcome.result, outcome.written
    area = sum(part.area for part in stool.truth.parts.parts)
    assert 0.6 < result["mass_kg"] / (0.6 * 600 * 0.002 * area) < 2
    assert result["interval_kg"][0] < result["mass_kg"] < result["interval_kg"][1]
    assert f"Mass: {result['mass_kg']:.3g} kg (90% interval" in outcome.out
    assert f"longest side of {result['longest_side_m']:.3g} m" in " ".join(outcome.out.split())
    (wood,) = pd.read_csv(out / "materials.csv").itertuples()
    assert (wood.mass_kg, wood.volume_m3) == pytest.approx((result["mass_kg"], result["mass_kg"] / 600), rel=1e-5)
    points = pd.read_csv(out / "points.csv")
    assert points.hardness.tolist() == pytest.approx([150, 150])
    np.testing.assert_allclose(points[["x", "y", "z"]], [query.xyz] * 2, atol=0.02)
    vertices = PlyData.read(out / "properties.ply")["vertex"]
    np.testing.assert_allclose(vertices["friction"], 0.4, rtol=1e-6)
    for name in ("density", "friction", "hardness", "stiffness"):
        for field in (name, f"{name}_aleatoric", f"{name}_epistemic"):
            assert vertices[field].min() > 0
            assert len(read_splat(out / "maps" / f"{field}.ply")) == vertices.count
            assert np.asarray(Image.open(out / "maps" / f"{field}.png")).std() > 10


def test_one_known_length_stands_in_for_metric_scale(capture, predict, stool):
    def mass(folder, *settings):
        return predict(folder, *settings, method="gaussian-property").result["mass_kg"]

    # These photos have no alpha, so the splat alone sets the object apart.
    metric, scaled = mass(capture("metres", alpha=False), "metric=true"), capture("scaled", 7, alpha=False)
    asked = predict(scaled, method="gaussian-property")
    assert asked.result["mass_kg"] is None
    assert "--set length=" in asked.out
    assert (asked.written / "maps" / "density.png").is_file()
    assert mass(scaled, f"length={longest_side(stool.scene.cloud.points())}") == pytest.approx(metric, rel=0.2)
    assert mass(scaled, "length=0.1", "between=[[0, 0, 1], [0.7, 0, 1]]") == pytest.approx(metric, rel=0.01)


def test_depth_maps_need_no_splat_and_a_range_stays_a_range(capture, predict, stool):
    folder = capture("stool")
    (folder / "splat.ply").unlink()
    poses = json.loads((folder / "transforms.json").read_text())
    for entry, frame in zip(poses["frames"], stool.scene.capture.frames, strict=True):
        entry["depth_file_path"] = f"{frame.name}.png"
        Image.fromarray((1000 * frame.depth()).round().astype(np.uint16)).save(folder / entry["depth_file_path"])
    (folder / "transforms.json").write_text(json.dumps(poses))
    outcome = predict(folder, "metric=true", "geometry=cloud", "weights=uniform", method="nerf2physics")
    assert outcome.status == 0, outcome.err
    assert outcome.result["interval"] == "range"
    assert outcome.result["interval_kg"][1] == pytest.approx(4 * outcome.result["interval_kg"][0])
    np.testing.assert_allclose(PlyData.read(outcome.written / "properties.ply")["vertex"]["density"], 450)


def test_a_room_gets_maps_and_points_and_no_mass(capture, predict, sphere):
    walls = Gaussians(4 * sphere(3000), np.tile([1, 0, 0, 0], (3000, 1)), np.full((3000, 3), 0.16), np.ones(3000))
    place = "points=[{image: view_00, pixel: [5, 9]}]"
    outcome = predict(capture("room", alpha=False, room=walls), "metric=true", place, method="gaussian-property")
    assert outcome.status == 0, outcome.err
    assert outcome.result["mass_kg"] is None
    assert "whole scene" in outcome.out
    (point,) = pd.read_csv(outcome.written / "points.csv").itertuples()
    assert (np.linalg.norm([point.x, point.y, point.z]), point.density) == pytest.approx((4, 600), rel=0.05)


def test_bad_input_is_named_and_writes_nothing(capture, predict, stool, cache):
    folder = capture("stool")
    splat = Shape.of(stool.scene, "cloud", cache).gaussians
    empty = capture("empty", room=replace(splat, opacities=splat.opacities * 1e-4))
    for outcome, message in (
        (predict(empty, "metric=true"), "reconstruction is empty"),
        (predict(folder, "length=1", "metric=true"), "not both"),
        (predict(folder, "observer.use=simulated"), "which a capture lacks"),
        (predict(folder, "points=[{image: view_00, pixel: [900, 0]}]"), "outside its 128 x 128"),
        (predict(folder, method="median"), "maps no materials"),
    ):
        assert (outcome.status, outcome.result) == (2, None)
        assert message in outcome.err


def test_the_longest_side_of_a_turned_box():
    from scipy.spatial.transform import Rotation

    points = np.random.default_rng(0).uniform(0, [0.3, 0.28, 0.1], (20_000, 3))
    turned = np.r_[Rotation.from_euler("zx", [40, 25], degrees=True).apply(points), [[9, 9, 9]]]
    assert longest_side(turned) == pytest.approx(0.3, rel=0.02)


def test_physgs_plus_weighs_a_capture_of_any_scale_without_a_fit(capture, predict, stool):
    outcome = predict(capture("metres"), "metric=true", method="physgs-plus")
    assert outcome.status == 0, outcome.err
    mass, area = outcome.result["mass_kg"], sum(part.area for part in stool.truth.parts.parts)
    assert 0.8 < mass / (600 * 0.002 * area) < 2.5
    assert pd.read_csv(outcome.written / "materials.csv").mass_kg.sum() == pytest.approx(mass, rel=1e-5)
    assert "Neither is calibrated" in outcome.out
    scaled = predict(capture("scaled", 7), "length=0.1", "between=[[0, 0, 1], [0.7, 0, 1]]", method="physgs-plus")
    assert scaled.result["mass_kg"] == pytest.approx(mass, rel=0.02)
