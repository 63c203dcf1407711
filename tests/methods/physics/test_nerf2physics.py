"""NeRF2Physics on shipped answers and features, as released and mended."""

import json
from dataclasses import replace

import numpy as np
import pytest

from splatbench.datasets.errors import SceneFailure
from splatbench.datasets.objects import PatchFeatures
from splatbench.methods.contract import Context
from splatbench.methods.observers.encoders import TrueEncoder
from splatbench.methods.physics.nerf2physics import NeRF2PhysicsMass, NeRF2PhysicsPoints
from splatbench.methods.physics.shape import Shape
from splatbench.methods.physics.shipped_answers import parse_candidates

EQUAL_WEIGHTS = {
    "B013TGFGWS_A1F83G8C2ARO7P": ((500, 780), (0.410, 1.580)),
    "B073WGP8XN": ((2060, 2940), (3.076, 9.460)),
    "B076YKYHCB_A1F83G8C2ARO7P": ((4700, 6000), (5.200, 13.600)),
    "B07B4G5RBN_ATVPDKIKX0DER": ((1486, 1822), (2.844, 10.350)),
    "B07WTFJGRG": ((2500, 3040), (6.000, 18.780)),
}
DENSITIES = "(wood: 500-700 kg/m^3);(fabric: 100 kg/m^3)"


class ShippedEncoder(TrueEncoder):
    def made_shipped_features(self):
        return True

    def encode_patches(self, *arguments):
        raise LookupError("patches were encoded")


@pytest.fixture
def answered(stool, tmp_path):
    def scene(density=DENSITIES, thickness="(wood: 1 cm);(fabric: 0.1 cm)", **others):
        info = {"caption": "a stool", "candidate_materials_density": density, "thickness": thickness}
        (tmp_path / "info.json").write_text(json.dumps(info | others))
        return replace(stool.scene, answers=tmp_path / "info.json")

    return scene


@pytest.mark.parametrize("mended", [False, True])
@pytest.mark.parametrize("name", EQUAL_WEIGHTS)
def test_the_real_answers_give_the_known_values_with_no_model(shared, stool, cache, name, mended):
    scene = replace(stool.scene, answers=shared / "data/abo500/scenes" / name / "info.json")
    method = NeRF2PhysicsMass(weights="uniform", mended=mended)
    method.files(scene)
    findings = method.find(scene, Shape.of(scene, "cloud", cache), Context(cache))
    materials = method.weigh(findings, "density")
    density, thickness = (materials.quantities[key].ends for key in ("density", "thickness"))
    assert materials.weights[0] @ density == pytest.approx(EQUAL_WEIGHTS[name][0])
    assert materials.weights[0] @ (density * thickness) == pytest.approx(EQUAL_WEIGHTS[name][1], abs=5e-4)
    assert findings.usage.calls == 0


@pytest.mark.parametrize(
    ("text", "name", "released", "mended"),
    [
        ("(Stainless Steel: 7,750-8,050 kg/m^3)", "density", (7750, 8050), (7750, 8050)),
        (" (stainless steel: 7.8\u20138 g/cm³); ", "density", (7.8, 8), (7800, 8000)),
        ("(stainless steel: 2 mm)", "thickness", (0.02, 0.02), (0.002, 0.002)),
        ("(stainless steel: 0.3-0.4)", "friction", (0.3, 0.4), (0.3, 0.4)),
        ("(stainless steel: 60-80, Shore A)", "hardness", (60, 80), (60, 80)),
        ("(stainless steel: 90, Shore D)", "hardness", (190, 190), (190, 190)),
    ],
)
def test_an_answer_is_parsed(text, name, released, mended):
    for read_units, expected in ((False, released), (True, mended)):
        assert parse_candidates(text, name, read_units) == (("stainless steel", pytest.approx(expected)),)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "wood: 5",
        "(wood 5)",
        "(wood: a: 5)",
        "(1. wood: 5)",
        "(material 1: 5)",
        "(wood: low)",
        "(a: 1);" * 6,
        "(a: 1-2-3)",
    ],
)
def test_a_malformed_answer_fails_its_scene_by_name(answered, text):
    with pytest.raises(SceneFailure, match=r"info\.json: its density can't be read"):
        NeRF2PhysicsMass().files(answered(density=text))


def test_only_the_mended_method_pairs_a_reordered_answer_by_name(answered, run):
    def mass(mended, **answers):
        return run(NeRF2PhysicsMass(weights="uniform", mended=mended), answered(**answers)).low

    swapped = {"thickness": "(fabric: 0.1 cm);(wood: 1 cm)"}
    assert mass(True, **swapped) == mass(True) == mass(False)
    assert mass(False, **swapped) / mass(False) == pytest.approx((0.5 + 1) / (5 + 0.1))
    with pytest.raises(SceneFailure, match="but the thicknesses of wood, iron"):
        mass(True, thickness="(wood: 1 cm);(iron: 1 cm)")


def test_only_the_mended_tolerance_follows_the_size_of_the_object(stool, cache, monkeypatch):
    from splatbench.methods.physics.views import ShapeView

    used, sees = set(), ShapeView.sees
    monkeypatch.setattr(
        ShapeView, "sees", lambda view, *given, **more: used.add(given[1]) or sees(view, *given, **more)
    )
    for mended, power in ((False, 1), (True, -1)):
        used.clear()
        method = NeRF2PhysicsMass(observer="truth", encoder="truth", mended=mended)
        method.prepare(stool.scene, Context(cache, oracle=stool.truth.parts))
        assert list(used) == pytest.approx([0.01 * stool.scene.cloud.scale**power])


def test_shipped_features_are_matched_in_open3d_order(stool, answered, cache, run, tmp_path):
    open3d, torch = pytest.importorskip("open3d"), pytest.importorskip("torch")
    cloud, parts = stool.scene.cloud, stool.truth.parts
    points = cloud.to_metres(np.asarray(open3d.io.read_point_cloud(cloud.path).voxel_down_sample(0.01).points))
    true = np.array([part.material for part in parts.parts])[parts.part_at(points)]
    features = np.stack([TrueEncoder().encode_names(list(true), None)] * 2)
    visible = np.random.default_rng(0).random(features.shape[:2]) < 0.7
    features[~visible] = 9
    stored = PatchFeatures(tmp_path / "features.pt", tmp_path / "visible.pt", 0.01)
    torch.save(torch.tensor(features), stored.features_file)
    torch.save(torch.tensor(visible), stored.visibility_file)
    scene, method = replace(answered(), features=stored), NeRF2PhysicsMass(encoder=ShippedEncoder())

    findings, _ = method.prepare(scene, Context(cache))
    np.testing.assert_allclose(findings.points, points[visible.any(0)])
    names = TrueEncoder().encode_names(["wood", "fabric"], None)
    kernel = np.exp(names[(true[visible.any(0)] == "fabric").astype(int)] @ names.T / 0.1)
    np.testing.assert_allclose(method.weigh(findings, "density").weights, kernel / kernel.sum(1)[:, None], atol=1e-6)
    with pytest.raises(LookupError):
        run(method.revised(mended=True), scene)
    with pytest.raises(SceneFailure, match=f"is of {len(points)} points"):
        run(method.revised(feature_voxel=0.02), replace(scene, features=replace(stored, voxel_size=0.02)))


def test_a_property_that_is_not_shipped_is_asked_for(answered, stool, run):
    scene = answered(candidate_materials_hardness="(wood: 60-70, Shore D)")
    method = NeRF2PhysicsPoints(observer="truth", shipped_answers=True, encoder="truth", weights="top", patch_size=6)
    prediction = run(method, scene)
    for query, estimate, value in zip(scene.queries, prediction.estimates, stool.truth.values, strict=True):
        if query.property == "hardness":
            assert (estimate.low, estimate.high) == (160, 170)
        elif query.property == "friction":
            assert estimate.low == pytest.approx(value, rel=0.3)
