"""A wall at x = 2 seen from the origin, written here without the generator, so that every value is known."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from plyfile import PlyData, PlyElement

from splatbench.datasets.errors import InputError
from splatbench.datasets.replica import Replica
from splatbench.datasets.semantic import OTHER, UNANNOTATED

LOOK_ALONG_X = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
INFO = {
    "classes": [{"id": 20, "name": "chair"}, {"id": 76, "name": "sofa"}, {"id": 93, "name": "wall"}],
    "id_to_label": [-2, 93, 20, 20, 76, -1],
}
WALL = [(2, -9, -9), (2, 9, -9), (2, 9, 9), (2, -9, 9)]
# The picture is 16 x 12 with f = 8, so on the wall it spans |y| < 2 and |z| < 1.5. Row 0 has no depth.
PROBES = {
    (2, 0, 0): True,
    (2.049, 0, 0): True,
    (2.051, 0, 0): False,
    (1.949, 0, 0): False,
    (-2, 0, 0): False,
    (2, 1.99, 0): True,
    (2, 2.01, 0): False,
    (2, -1.99, 0): True,
    (2, -2.01, 0): False,
    (2, 0, 1.24): True,
    (2, 0, 1.26): False,
    (2, 0, -1.49): True,
}


def write_mesh(folder, vertices=(*WALL, *PROBES), faces=(((0, 1, 2, 3), 1),), **how):
    folder.mkdir(parents=True, exist_ok=True)
    points = np.array(list(vertices), [(axis, "f4") for axis in "xyz"])
    rows = np.array([(np.array(face, "i4"), i) for face, i in faces], [("vertex_indices", "O"), ("object_id", "u2")])
    elements = [PlyElement.describe(points, "vertex"), PlyElement.describe(rows, "face")]
    PlyData(elements, **how).write(folder / "mesh_semantic.ply")
    (folder / "info_semantic.json").write_text(json.dumps(INFO))


def write_sequence(folder, pose=LOOK_ALONG_X, size=(16, 12), count=11, depth=2000):
    depths, labels = np.full(size[::-1], depth, np.uint16), np.zeros(size[::-1], np.uint8)
    depths[0], labels[0, :5] = 0, (20, 76, 93, 57, 0)
    for index in range(count):
        photo = np.full((*size[::-1], 3), index, np.uint8)
        for kind, pixels in (("rgb", photo), ("depth", depths), ("semantic_class", labels)):
            (folder / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / kind / f"{kind}_{index}.png")
    poses = np.tile(pose, (count, 1, 1))
    poses[:, 1, 3] += np.arange(count) / 10
    np.savetxt(folder / "traj_w_c.txt", poses.reshape(-1, 16))


@pytest.fixture
def root(tmp_path):
    write_mesh(tmp_path / "replica/room_0/habitat")
    write_sequence(tmp_path / "replica/room_0/Sequence_2")
    return tmp_path / "replica"


def opened(root, **options):
    split = Replica(root=root, **options)
    assert split.scene_ids() == ["room_0"]
    return split.scene("room_0"), split.truth("room_0")


def test_every_fifth_photo_is_paired_with_its_pose(root):
    scene, _ = opened(root)
    frames = scene.capture.frames
    assert [frame.name for frame in frames] == ["rgb_0", "rgb_5", "rgb_10"]
    assert [frame.image()[0, 0, 0] for frame in frames] == [0, 5, 10]
    np.testing.assert_allclose([frame.camera.centre for frame in frames], [(0, 0, 0), (0, 0.5, 0), (0, 1, 0)])
    np.testing.assert_allclose(frames[0].camera.project(np.array([[2, 1, 0.5]]))[0], [(4, 4)])
    assert frames[0].depth()[5, 5] == pytest.approx(2)
    assert (scene.splat, scene.simulated, scene.downscale) == (None, False, 1)


@pytest.mark.parametrize(
    ("meshes", "sequence", "size", "focal", "published_centre"),
    [
        ("release/room_0/habitat", "Sequence_2", (640, 480), 320, (319.5, 239.5)),
        ("replica/room_0", "room_0/Sequence_2", (640, 480), 320, (319.5, 239.5)),
        ("replica/room_0/habitat", "imap/00", (1200, 680), 600, (599.5, 339.5)),
    ],
    ids=["Semantic-NeRF", "the paper", "vMAP"],
)
def test_each_layout_has_its_published_intrinsics(tmp_path, meshes, sequence, size, focal, published_centre):
    write_mesh(tmp_path / meshes)
    write_sequence(tmp_path / "replica/room_0" / sequence, size=size, count=1)
    scene, truth = opened(tmp_path / "replica", meshes=tmp_path / meshes.split("/")[0])
    cx, cy = np.add(published_centre, 0.5)
    np.testing.assert_array_equal(scene.capture.cameras[0].intrinsics, [[focal, 0, cx], [0, focal, cy], [0, 0, 1]])
    assert next(truth.annotate(scene)).labels.shape == size[::-1]


def test_masks_hold_mapped_classes_only_and_visibility_follows_the_depth(root):
    scene, truth = opened(root)
    first, _, _ = truth.annotate(scene)
    assert first.labels.dtype == np.uint16
    assert first.labels[0, :5].tolist() == [57, 58, 0, 0, 0]
    assert first.visible.tolist() == [4 + index for index, seen in enumerate(PROBES.values()) if seen]


@pytest.mark.parametrize("how", [{}, {"text": True}])
@pytest.mark.parametrize("mixed", [False, True])
def test_a_vertex_takes_the_class_of_sixty_percent_of_its_faces(root, how, mixed):
    objects_around = [
        ([2, 2, 3, 4, 4], 0),  # Two chairs count as one class.
        ([2, 2, 4, 4], UNANNOTATED),
        ([4, 4, 4, 4, 1, 1, 1], UNANNOTATED),
        ([4, 4, 5], 1),
        ([4, 5, 0], UNANNOTATED),
        ([1, 1, 2], OTHER),
        ([999], UNANNOTATED),
        ([], UNANNOTATED),
    ]
    faces = [
        ((8, 9, vertex) if mixed and i == 4 else (8, 9, 10, vertex), i)
        for vertex, (objects, _) in enumerate(objects_around)
        for i in objects
    ]
    vertices = [(index % 3, 0, 0) for index in range(12)]  # With duplicates, which must not be merged.
    write_mesh(root / "room_0/habitat", vertices, faces, **how)
    scene, truth = opened(root)
    np.testing.assert_array_equal(scene.vertices(), vertices)
    assert truth.vertex_labels(scene)[:8].tolist() == [label for _, label in objects_around]
    assert truth.vertex_labels(scene).shape == (12,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pose": LOOK_ALONG_X * (1, -1, -1, 1)}, "OpenGL axes"),
        ({"pose": np.linalg.inv(LOOK_ALONG_X), "count": 1}, "world-to-camera"),
        ({"depth": 13107}, "hold 655[34] units a metre"),
        ({"depth": 0}, "depth maps are empty"),
    ],
)
def test_cameras_that_do_not_fit_the_mesh_are_stopped(root, change, message):
    shutil.rmtree(root / "room_0/Sequence_2")
    write_sequence(root / "room_0/Sequence_2", **change)
    scene, truth = opened(root)
    with pytest.raises(InputError, match=message):
        list(truth.annotate(scene))


def remove(*names):
    return lambda scene: [(scene / name).unlink() for name in names]


def edit(name, change):
    return lambda scene: (scene / name).write_bytes(change((scene / name).read_bytes()))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (remove("Sequence_2/rgb/rgb_5.png", "Sequence_2/rgb/rgb_10.png"), "2 posed .* rgb_5.png, rgb_10.png"),
        (remove("Sequence_2/semantic_class/semantic_class_0.png"), "1 posed .* semantic_class_0.png"),
        (remove("habitat/mesh_semantic.ply"), "`meshes:`"),
        (remove("Sequence_2/traj_w_c.txt"), "holds no photos"),
        (lambda scene: (scene / "Sequence_2").rename(scene / "Sequence_1"), "did you mean 'Sequence_1'"),
        (edit("Sequence_2/traj_w_c.txt", lambda text: text.split(b"\n", 1)[1]), "10 poses, and there are more photos"),
        (edit("Sequence_2/traj_w_c.txt", lambda text: text[:-60]), "16 numbers"),
        (edit("Sequence_2/traj_w_c.txt", lambda text: text.replace(b"1.0", b"2.0", 1)), "pose 1 is not a rotation"),
        (edit("habitat/mesh_semantic.ply", lambda data: data.replace(b"object_id", b"label")), "'object_id'"),
        (edit("habitat/info_semantic.json", lambda text: b"{}"), "id_to_label"),
    ],
)
def test_damaged_scenes_are_refused_when_opened(root, damage, message):
    damage(root / "room_0")
    with pytest.raises(InputError, match=message):
        opened(root)


def test_a_class_that_the_dataset_lacks_is_refused_and_not_left_unscored(root):
    with pytest.raises(InputError, match="class 'sofas' matches nothing: unknown name 'sofas'; did you mean 'sofa'"):
        opened(root, classes=["chair", "sofas"])


def test_a_trajectory_saved_on_windows_gives_the_same_cameras(root):
    before = opened(root)[0].capture.cameras
    edit("Sequence_2/traj_w_c.txt", lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b" \r\n\r\n"))(root / "room_0")
    for old, new in zip(before, opened(root)[0].capture.cameras, strict=True):
        np.testing.assert_array_equal(old.world_to_camera, new.world_to_camera)
