import shutil

import numpy as np
import pytest
from scipy.spatial import KDTree

from splatbench.bench.fingerprint import fingerprint
from splatbench.datasets.errors import InputError
from splatbench.datasets.replica import Replica
from splatbench.datasets.scannetpp import ScanNetPP
from splatbench.datasets.semantic import OTHER, UNANNOTATED
from splatbench.datasets.synthetic.rooms import SyntheticRooms
from splatbench.datasets.synthetic.tabletops import SyntheticTabletops
from splatbench.methods.splat import render

SMALL = {"count": 1, "views": 6, "width": 160, "height": 120}


def first(split):
    scene_id = split.scene_ids()[0]
    return split.scene(scene_id), split.truth(scene_id)


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    """By layout: the dataset's root, a scene and its truth."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLATBENCH_HOME", str(tmp_path_factory.mktemp("rooms")))
        splits = {layout: SyntheticRooms(layout=layout, **SMALL) for layout in ("replica", "scannetpp")}
        return {layout: (split.root(), *first(split)) for layout, split in splits.items()}


def mask_agreement(scene, truth):
    """The share of the visible vertices of scored classes that fall on a mask of their class."""
    vertices, labels, agree = scene.vertices(), truth.vertex_labels(scene), []
    for camera, view in zip(scene.capture.cameras, truth.annotate(scene), strict=True):
        scored = view.visible[labels[view.visible] >= 0]
        u, v = np.clip(camera.project(vertices[scored])[0], 0, (camera.width - 1, camera.height - 1)).astype(int).T
        agree.extend(view.labels[v, u] == [scene.classes[index].label for index in labels[scored]])
    assert len(agree) > 500
    return np.mean(agree)


@pytest.mark.parametrize("layout", ["replica", "scannetpp"])
def test_a_room_has_masks_that_match_its_vertices(rooms, layout):
    _, scene, truth = rooms[layout]
    assert scene.simulated
    assert {OTHER, UNANNOTATED, 0} < set(truth.vertex_labels(scene))
    assert mask_agreement(scene, truth) > 0.7  # The rest lie on outlines.


@pytest.mark.parametrize("layout", ["replica", "scannetpp"])
def test_the_splat_looks_like_the_photos_and_has_a_trained_ones_faults(rooms, layout):
    _, scene, _ = rooms[layout]
    splat, frames = scene.splat.read(), scene.capture.frames
    drawn = render(splat, frames[0].camera).colour * 255
    assert np.abs(drawn - frames[0].image()).mean() < 0.5 * np.abs(drawn - frames[3].image()).mean()
    distance = KDTree(scene.vertices()).query(splat.means)[0]
    assert np.median(distance) < 0.04
    assert 0.005 < (distance > 0.2).mean() < 0.05
    assert splat.scales.max() > 5 * np.median(splat.scales.max(axis=1))


def test_all_four_ways_to_read_a_generated_scannetpp_scene_agree(rooms):
    root, scene, _ = rooms["scannetpp"]
    reference = ScanNetPP(root=root, images="undistorted").scene(scene.id).capture.frames[-1]
    for options in ({}, {"poses": "nerfstudio"}, {"poses": "nerfstudio", "images": "undistorted"}):
        frame = ScanNetPP(root=root, **options).scene(scene.id).capture.frames[-1]
        seen = reference.camera.project(frame.camera.centre + frame.camera.rays().reshape(-1, 3))[0]
        u, v = np.clip(seen, 0, (159, 119)).astype(int).T
        assert np.abs(frame.image().reshape(-1, 3) - reference.image()[v, u].astype(int)).mean() < 5


def test_colmap_itself_reads_the_model_and_finds_it_consistent(rooms):
    import pycolmap

    model = pycolmap.Reconstruction(rooms["scannetpp"][1].capture.points_file.parent)
    model.update_point_3d_errors()
    assert (model.num_images(), model.num_points3D()) == (6, 4000)
    assert model.compute_mean_reprojection_error() < 0.02


def test_a_shifted_trajectory_is_stopped_with_its_offset(rooms, tmp_path):
    root, scene, _ = rooms["replica"]
    path = shutil.copytree(root, tmp_path / "copy") / scene.id / "Sequence_2/traj_w_c.txt"
    np.savetxt(path, np.loadtxt(path) + 0.205 * np.eye(16)[3])
    scene, truth = first(Replica(root=tmp_path / "copy", stride=1))
    with pytest.raises(InputError, match=r"depths agree .* shifted by \(0\.20"):
        list(truth.annotate(scene))


def test_a_colmap_model_at_another_scale_is_stopped(rooms, tmp_path):
    import pycolmap

    root, scene, _ = rooms["scannetpp"]
    folder = shutil.copytree(root, tmp_path / "copy") / "data" / scene.id / "dslr/colmap"
    model = pycolmap.Reconstruction(folder)
    model.transform(pycolmap.Sim3d(0.805, pycolmap.Rotation3d(), np.zeros(3)))
    model.write_text(folder)
    scene, truth = first(ScanNetPP(root=tmp_path / "copy"))
    with pytest.raises(InputError, match=r"points3D\.txt lies .* 0\.80\d* times the mesh's size"):
        list(truth.annotate(scene))


def test_a_seed_fixes_the_files_and_they_are_written_once(rooms, workspace):
    split = SyntheticRooms(**SMALL | {"count": 5})
    scene, truth = first(split)
    assert scene.mesh.is_relative_to(workspace / "generated")
    assert fingerprint((scene, truth)) == fingerprint(rooms["replica"][1:])
    written = scene.mesh.stat().st_mtime_ns
    assert first(split)[0].mesh.stat().st_mtime_ns == written

    other = SyntheticRooms(seed=7, splats=False, **SMALL)
    assert other.scene_ids() == ["simulated-room-7-0"]
    assert first(other)[0].splat is None
    assert len(first(other)[0].vertices()) != len(scene.vertices())


def test_tabletops_of_real_scans_with_coco_classes(shared):
    scene, truth = first(SyntheticTabletops(meshes=shared / "data/ycb/meshes", classes="ycb", objects=3, **SMALL))
    assert scene.id == "simulated-tabletop-0-0"
    assert {kind.detector_name for kind in scene.classes} > {"banana", "apple", "bowl", "bottle", "scissors"}
    assert (truth.vertex_labels(scene) >= 0).sum() > 2 * 8000
    assert mask_agreement(scene, truth) > 0.7


def write_pyramid(path, side):
    corners = "".join(f"v {x} {y} {z}\n" for x, y, z in side * np.array([(0, 0, 0), *np.eye(3)]))
    path.parent.mkdir(exist_ok=True)
    path.write_text(corners + "f 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n")


def test_a_mesh_is_a_class_and_a_changed_mesh_makes_new_scenes(tmp_path):
    options = {"meshes": tmp_path / "meshes", "layout": "replica", **SMALL, "views": 2}
    write_pyramid(tmp_path / "meshes/Pyramid.obj", 0.1)
    scene, truth = first(SyntheticTabletops(**options))
    assert [(kind.name, kind.label) for kind in scene.classes] == [("pyramid", 81)]
    assert np.ptp(scene.vertices()[truth.vertex_labels(scene) == 0, 2]) == pytest.approx(0.1, abs=1e-6)
    assert all((view.labels == 81).any() for view in truth.annotate(scene))

    write_pyramid(tmp_path / "meshes/Pyramid.obj", 100)
    with pytest.raises(InputError, match="Is it in metres"):
        first(SyntheticTabletops(**options))
    with pytest.raises(InputError, match="did you mean 'pyramid'"):
        first(SyntheticTabletops(**options, classes=["piramid"]))
