"""Simulated objects, and objects rendered from meshes."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from splatbench.bench.fingerprint import fingerprint
from splatbench.datasets.errors import InputError
from splatbench.datasets.mesh_objects import MeshObjects
from splatbench.datasets.objects import MATERIALS
from splatbench.datasets.synthetic import solids
from splatbench.datasets.synthetic.abo_layout import write_abo_scene
from splatbench.datasets.synthetic.household import DESIGNS, design
from splatbench.datasets.synthetic.objects import SyntheticObjects, _seen_area

ORIGIN = (0, 0, 0)


def enclosed(solid):
    return trimesh.Trimesh(solid.mesh.vertices, solid.mesh.triangles, process=False).volume


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    dataset = SyntheticObjects(count=4, views=6, size=128)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLATBENCH_HOME", str(tmp_path_factory.mktemp("objects")))
        return [(dataset.scene(name), dataset.truth(name)) for name in dataset.scene_ids()]


@given(st.floats(0.1, 0.4), st.floats(0.2, 1), st.floats(0.002, 0.03))
def test_closed_forms_equal_the_volumes_of_the_meshes(radius, height, wall):
    size = np.array([2 * radius, 0.3, height])
    shells = [
        (solids.block, (size,), (size - 2 * wall,)),
        (solids.drum, (radius, height), (radius - wall, height - 2 * wall)),
        (solids.ball, (radius,), (radius - wall,)),
    ]
    for shape, outer, inner in shells:
        whole, cavity = shape(ORIGIN, *outer), shape(ORIGIN, *inner)
        assert whole.volume == pytest.approx(enclosed(whole), rel=0.01)
        assert shape(ORIGIN, *outer, wall).volume == pytest.approx(whole.volume - cavity.volume)
    sleeve = solids.sleeve(ORIGIN, radius, 0.25, height, wall)
    assert sleeve.volume == pytest.approx(enclosed(sleeve), rel=0.01)


def test_the_designs_vary_and_use_the_whole_vocabulary():
    drawn = [design(np.random.default_rng(seed)) for seed in range(80)]
    assert {name for name, _, _ in drawn} == set(DESIGNS)
    assert {substance.material for _, _, pieces in drawn for _, substance, _ in pieces} == set(MATERIALS)
    masses = [unit**3 * sum(one.density * solid.volume for _, one, solid in pieces) for _, unit, pieces in drawn]
    assert 0.002 < min(masses) < 0.1 < 20 < max(masses) < 200


def test_the_seen_area_leaves_out_undersides_and_contact(tmp_path):
    rng = np.random.default_rng(0)
    meshes = [solids.block(ORIGIN, (1, 1, 0.5)).mesh, solids.block((0, 0, 0.5), (0.5, 0.5, 0.5)).mesh]
    shoot = write_abo_scene(tmp_path, meshes, 12, 64, rng)
    assert [_seen_area(mesh, shoot, rng) for mesh in meshes] == pytest.approx([2.75, 1.25], rel=0.04)


def test_cloud_depths_silhouettes_and_part_maps_agree(objects):
    for scene, truth in objects:
        assert scene.simulated and scene.id.startswith("simulated-object-0-")
        points = scene.cloud.points()
        assert points[:, 2].min() == pytest.approx(0, abs=0.02 * points[:, 2].max())
        hit = np.zeros(len(points), bool)
        for frame in scene.capture.frames:
            parts, depth = truth.parts.part_map(frame), frame.depth()
            assert ((parts >= 0) == frame.silhouette()).all() and ((parts >= 0) == (depth > 0)).all()
            index, rows, columns, z = frame.camera.pixels_of(points)
            assert len(index) == len(points)
            off_centre = np.abs(frame.camera.project(points)[0] % 1 - 0.5).max(1)
            own = (np.abs(depth[rows, columns] / z - 1) < 1e-5) & (off_centre < 1e-3)
            assert (truth.parts.part_at(points[own]) == parts[rows[own], columns[own]]).all()
            hit |= own
        assert hit.all()


def test_measurements_are_the_values_of_the_parts_at_their_points(objects):
    for scene, truth in objects:
        assert len(scene.queries) == 16
        for query, value in zip(scene.queries, truth.values, strict=True):
            part = truth.parts.parts[truth.parts.part_at(np.array([query.xyz]))[0]]
            assert value == pytest.approx(getattr(part, query.property))
        assert truth.kilograms == pytest.approx(sum(p.density * p.thickness * p.area for p in truth.parts.parts))


def test_a_seed_gives_the_same_files_anywhere_and_the_same_object_from_any_views(objects):
    scene, truth = objects[1]
    again = SyntheticObjects(count=2, views=6, size=128)
    assert fingerprint((again.scene(scene.id), again.truth(scene.id))) == fingerprint((scene, truth))
    assert again.revised(views=3, size=64).truth(scene.id).kilograms == truth.kilograms
    assert again.revised(seed=1, views=3, size=64).truth("simulated-object-1-1").kilograms != truth.kilograms


def test_a_mesh_is_scaled_stood_up_and_rendered_again_when_it_changes(tmp_path):
    (meshes := tmp_path / "meshes").mkdir()
    (tmp_path / "masses.csv").write_text("id,mass_g\nbox,250\n")
    settings = {"meshes": meshes, "masses": tmp_path / "masses.csv", "views": 6, "size": 96}
    for height in (300, 150):
        trimesh.creation.box((100, height, 200)).export(meshes / "box.obj")
        dataset = MeshObjects(**settings, metres_per_unit=0.001, up="y")
        points = dataset.scene("box").cloud.points()
        assert [*points.min(0), *points.max(0)] == pytest.approx([-0.05, -0.1, 0, 0.05, 0.1, height / 1000], abs=2e-3)
    assert dataset.truth("box").kilograms == 0.25
    with pytest.raises(InputError, match=r"200 m across.*metres_per_unit"):
        MeshObjects(**settings).scene("box")


def test_a_real_scan_keeps_its_size_colour_and_mass(shared):
    dataset = MeshObjects(meshes=shared / "data/ycb/meshes", masses=shared / "data/ycb/masses.csv", views=6, size=128)
    assert len([dataset.truth(name) for name in dataset.scene_ids()]) == 28
    scene = dataset.scene("003_cracker_box")
    assert np.ptp(scene.cloud.points(), axis=0) == pytest.approx([0.0718, 0.164, 0.2134], abs=0.004)
    red, green, blue = scene.capture.points()[1].mean(0)
    assert red > 1.3 * max(green, blue)
    assert dataset.truth(scene.id).kilograms == 0.411
