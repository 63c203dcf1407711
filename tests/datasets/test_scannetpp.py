"""A wall at x = 2 seen from (0, 0.5, 1), written here without the generator, so that every value is known."""

import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image
from plyfile import PlyData, PlyElement

from splatbench.bench.fingerprint import fingerprint
from splatbench.datasets.errors import InputError
from splatbench.datasets.scannetpp import ScanNetPP
from splatbench.datasets.semantic import OTHER, UNANNOTATED

ID = "0123456789"
NONE = UNANNOTATED
DISTORTION = [-0.03, 0.01, 0, 0]
# The camera looks along x with z up. COLMAP: world-to-camera, wxyz. nerfstudio: OpenGL, in a world (y, x, -z).
COLMAP_POSE = "0.5 0.5 -0.5 0.5 0.5 1 0"
NERFSTUDIO_POSE = [[-1, 0, 0, 0.5], [0, 0, -1, 0], [0, -1, 0, -1], [0, 0, 0, 1]]
# The wall's left half (y > 0.5), its right half, and a triangle hidden behind it.
VERTICES = [(2, 0.5, -20), (2, 0.5, 20), (2, 30, 0), (2, -30, 0), (3, 0, 0), (3, 1, 0), (3, 0, 1)]
FACES = [(2, 0, 1), (3, 0, 1), (4, 5, 6)]
GROUPS = [
    ("wall", [10, 11, 12, 13]),
    ("REMOVE", [10, 14]),
    ("Office Chair", [10, 12]),
    ("table", [10, 13, 99]),
    ("tv", [10]),
    ("desk", [13, 15]),
    ("bench", [16]),
]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_scans(scans):
    write(scans / "segments.json", json.dumps({"segIndices": list(range(10, 17))}))
    groups = [{"label": label, "segments": segments} for label, segments in GROUPS]
    write(scans / "segments_anno.json", json.dumps({"segGroups": groups}))
    write(scans / "mesh_aligned_0.05_mask.txt", "1\n")
    rows = [(*xyz, label) for xyz, label in zip(VERTICES, [0, 1, 2, 3, -100, 4, 5], strict=True)]
    points = np.array(rows, [("x", "f4"), ("y", "f4"), ("z", "f4"), ("label", "i4")])
    faces = PlyElement.describe(np.array([(face,) for face in FACES], [("vertex_indices", "i4", 3)]), "face")
    for name in ("mesh_aligned_0.05.ply", "mesh_aligned_0.05_semantic.ply"):
        PlyData([PlyElement.describe(points, "vertex"), faces]).write(scans / name)


def write_dslr(dslr, width=120, height=80):
    focal = width * 0.45
    write(
        dslr / "colmap/cameras.txt",
        f"1 OPENCV_FISHEYE {width} {height} {focal} {focal} {width / 2} {height / 2} -0.03 0.01 0 0\n",
    )
    write(dslr / "colmap/images.txt", "".join(f"{i * 3} {COLMAP_POSE} 1 DSC0000{i}.JPG\n\n" for i in (2, 1)))
    frames = [
        {"file_path": f"DSC0000{i}.JPG", "mask_path": f"DSC0000{i}.png", "transform_matrix": NERFSTUDIO_POSE}
        for i in (1, 2)
    ]
    shared = {
        "w": width,
        "h": height,
        "cx": width / 2,
        "cy": height / 2,
        "frames": frames[:1],
        "test_frames": frames[1:],
    }
    fisheye = {"camera_model": "OPENCV_FISHEYE", "fl_x": focal, "fl_y": focal, "k1": -0.03, "k2": 0.01}
    write(dslr / "nerfstudio/transforms.json", json.dumps(shared | fisheye))
    write(
        dslr / "nerfstudio/transforms_undistorted.json",
        json.dumps(shared | {"camera_model": "PINHOLE", "fl_x": 40, "fl_y": 40}),
    )

    # Each photo has a white dot where it sees (2, -1, 1.5), which is at (1.5, -0.5, 2) in the camera's axes.
    lens = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
    fisheye_dot = cv2.fisheye.distortPoints(np.array([[[0.75, -0.25]]]), lens, np.array(DISTORTION))[0, 0]
    v, u = np.mgrid[:height, :width] + 0.5
    for photos, masks, (x, y) in (
        ("resized_images", "resized_anon_masks", fisheye_dot),
        ("resized_undistorted_images", "resized_undistorted_masks", (width / 2 + 30, height / 2 - 10)),
    ):
        for folder, suffix, pixels in (
            (photos, "JPG", 255 * np.exp(-((u - x) ** 2 + (v - y) ** 2) / 8)),
            (masks, "png", 255 * (v < height / 2)),
        ):
            (dslr / folder).mkdir(exist_ok=True)
            for index in (1, 2):
                Image.fromarray(pixels.astype(np.uint8)).save(dslr / folder / f"DSC0000{index}.{suffix}", quality=100)


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "scannetpp"
    write_scans(root / "data" / ID / "scans")
    write_dslr(root / "data" / ID / "dslr")
    write(root / "splits/nvs_sem_val.txt", f"{ID}\nabsent0000\n")
    write(root / "metadata/semantic_classes.txt", "wall\noffice chair\ndesk\nTable\ntv\n")
    write(root / "metadata/semantic_benchmark/top100.txt", "wall\ntable\nchair\ntv\n")
    write(
        root / "metadata/semantic_benchmark/map_benchmark.csv",
        "class,count,semantic_map_to,instance_map_to\nwall,9,,None\noffice chair,8,chair,\ndesk,7,table,\n"
        "table,6,,\ntv,5,,\nREMOVE,4,None,None\nbench,3,,\n",
    )
    return root


def opened(root, **options):
    split = ScanNetPP(root=root, **options)
    return split.scene(split.scene_ids()[0]), split.truth(ID)


@pytest.mark.parametrize("images", ["fisheye", "undistorted"])
@pytest.mark.parametrize("poses", ["colmap", "nerfstudio"])
def test_photos_cameras_and_masks_agree_in_every_combination(root, images, poses):
    scene, truth = opened(root, images=images, poses=poses)
    assert [frame.name for frame in scene.capture.frames] == ["DSC00001", "DSC00002"]
    frame = scene.capture.frames[1]
    np.testing.assert_allclose(frame.camera.centre, (0, 0.5, 1), atol=1e-9)

    weight = np.maximum(frame.image()[..., 0] - 100.0, 0)
    dot = [np.average(axis + 0.5, weights=weight) for axis in np.indices(weight.shape)[::-1]]
    np.testing.assert_allclose(dot, frame.camera.project(np.array([[2, -1, 1.5]]))[0][0], atol=0.3)

    v, u = np.indices(weight.shape) + 0.5
    cx, cy = frame.camera.intrinsics[:2, 2]
    assert frame.valid()[2:-2, 2:-2][(v < cy - 1)[2:-2, 2:-2]].all()
    assert not frame.valid()[v > cy + 1].any()

    _, view = truth.annotate(scene)
    off_the_seam = np.abs(u - cx) > 1e-3  # On the right, the desk is the last group, and hides the table.
    np.testing.assert_array_equal(view.labels[off_the_seam], np.where(u < cx, 57, 0)[off_the_seam])
    assert view.visible.tolist() == [0, 1, 2, 3]


def test_full_size_photos_get_the_camera_of_colmaps_undistorter(root, tmp_path):
    import pycolmap

    dslr = root / "data" / ID / "dslr"
    write_dslr(dslr, 1752, 1168)
    write(dslr / "colmap/points3D.txt", "")
    options = pycolmap.UndistortCameraOptions(max_image_size=1600)
    expected = pycolmap.undistort_camera(options, pycolmap.Reconstruction(dslr / "colmap").cameras[1])
    scene, _ = opened(root)
    camera = scene.capture.cameras[0]
    assert (camera.width, camera.height, scene.downscale) == (1600, expected.height, 2)
    np.testing.assert_allclose(camera.intrinsics, expected.calibration_matrix(), rtol=1e-6)


def test_the_papers_vertex_labels_come_from_raw_names_and_ignore_anonymisation(root):
    scene, truth = opened(root)
    assert truth.vertex_labels(scene).tolist() == [OTHER, 0, OTHER, 1, NONE, 2, NONE]


def test_official_labels_are_the_first_three_mapped_groups(root):
    scene, truth = opened(root, classes="top100")
    assert [(kind.name, kind.label) for kind in scene.classes] == [("wall", 1), ("table", 2), ("chair", 3), ("tv", 4)]
    nothing = [NONE] * 3
    expected = [[0, 2, 1], nothing, [0, 2, NONE], [0, 1, 1], nothing, [1, NONE, NONE], nothing]
    assert truth.official_labels(scene).tolist() == expected


def test_with_fewer_classes_the_other_benchmark_classes_are_other(root):
    write(root / "data" / ID / "scans/mesh_aligned_0.05_mask.txt", "")
    scene, truth = opened(root)
    assert truth.official_labels(scene).tolist() == [
        [OTHER, 0, 1],
        [OTHER, NONE, NONE],
        [OTHER, 0, NONE],
        [OTHER, 1, OTHER],
        [NONE, NONE, NONE],
        [OTHER, NONE, NONE],
        [6, NONE, NONE],
    ]


def test_a_class_that_the_dataset_lacks_is_refused_and_not_left_unscored(root):
    assert opened(root, classes=["tv", "table"])[0].classes[1].dataset_names == ("table",)
    with pytest.raises(InputError, match="class 'dessk' matches nothing"):
        opened(root, classes=["tv", "dessk"])


def test_splits_and_the_papers_folder_name(root):
    (root / "data").rename(root / "validation_data")
    assert ScanNetPP(root=root).scene_ids() == [ID]
    split = ScanNetPP(root=root, split="nvs_sem_val.txt")
    assert split.scene_ids() == [ID, "absent0000"]
    assert split.scene(ID).mesh.parents[2].name == "validation_data"
    with pytest.raises(InputError, match="absent0000: no such folder"):
        split.scene("absent0000")
    with pytest.raises(InputError, match="did you mean 'nvs_sem_val'"):
        ScanNetPP(root=root, split="nvs_val").scene_ids()


def test_a_change_to_any_annotation_file_changes_the_cache_key(root):
    files = [*(root / "data" / ID / "scans").iterdir(), *root.glob("metadata/**/*.*")]
    keys = {fingerprint(opened(root))}
    for path in files:
        path.write_bytes(path.read_bytes() + b"\n")
        keys.add(fingerprint(opened(root)))
    assert len(keys) == len(files) + 1 == 9


@pytest.mark.parametrize(
    ("gone", "message"),
    [
        ("dslr/resized_images/DSC00002.JPG", r"1 posed frame\(s\) have no photo: DSC00002"),
        ("dslr/resized_anon_masks/DSC00001.png", "no anonymisation mask: DSC00001"),
        ("dslr/resized_images", "set `images: undistorted`"),
        ("dslr/colmap", "set `poses: nerfstudio`"),
        ("scans/segments.json", "segments.json: no such file"),
        ("scans/*[co].*", "test splits"),
    ],
)
def test_missing_files_are_named_when_a_scene_is_opened(root, gone, message):
    for path in list((root / "data" / ID).glob(gone)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    with pytest.raises(InputError, match=message):
        opened(root)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("segments.json", '{"segIndices": [1, 2]}', "has 2 vertices, and mesh_aligned_0.05.ply has 7"),
        ("segments_anno.json", '{"segGroups": [{}]}', "each with `label`"),
        ("mesh_aligned_0.05_mask.txt", "-1\n", "from 0 to 6"),
    ],
)
def test_annotation_that_does_not_fit_the_mesh_is_refused(root, name, text, message):
    write(root / "data" / ID / "scans" / name, text)
    scene, truth = opened(root)
    with pytest.raises(InputError, match=message):
        truth.official_labels(scene)


def test_cameras_that_face_away_from_the_mesh_are_stopped(root):
    write(root / "data" / ID / "dslr/colmap/images.txt", "1 0.5 0.5 0.5 -0.5 0 0 0 1 DSC00001.JPG\n\n")
    scene, truth = opened(root)
    with pytest.raises(InputError, match="only 0% of their pixels show it"):
        list(truth.annotate(scene))


def test_nerfstudio_poses_without_the_datasets_axes_are_stopped(root):
    path = root / "data" / ID / "dslr/nerfstudio/transforms.json"
    plain = [[0, 0, -1, 0], [-1, 0, 0, 0.5], [0, 1, 0, 1], [0, 0, 0, 1]]
    write(path, path.read_text().replace(json.dumps(NERFSTUDIO_POSE), json.dumps(plain)))
    with pytest.raises(InputError, match=r"a median of 2\.12 m"):
        opened(root, poses="nerfstudio")
