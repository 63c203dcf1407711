import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from plyfile import PlyData, PlyElement
from scipy.spatial.transform import Rotation

from splatbench.datasets import InputError, read_capture
from splatbench.datasets.formats.captures.colmap import MODELS, read_colmap_points
from splatbench.datasets.formats.describe import describe

pycolmap = pytest.importorskip("pycolmap")

WIDTH, HEIGHT = 120, 80
VALUES = {"f": 90, "fx": 90, "fy": 96, "cx": 61, "cy": 38, "k1": 0.2, "k2": -0.05, "p1": 0.02, "p2": -0.03}
VALUES |= {"k3": 0.04, "k4": 0.08, "k5": -0.06, "k6": 0.1}
POINT = np.array([0.3, -0.2, 4])


def pose(index):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec([0.1, 0.2 * index, -0.3]).as_matrix(), (index, 0.5, 1)
    return matrix


def save_photo(path, shrink=1):
    """Red and green are twice a pixel centre's x and y at full size."""
    x, y = np.meshgrid(*(shrink * (2 * np.arange(side // shrink) + 1) for side in (WIDTH, HEIGHT)))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.dstack([x, y, 0 * x]).astype(np.uint8)).save(path)


def write_colmap(folder, model="PINHOLE", names=("a_10.png", "a_2.png"), binary=False, place="sparse/0", shrink=1):
    """Written by COLMAP itself."""
    camera = pycolmap.Camera.create_from_model_name(7, model, 90, WIDTH, HEIGHT)
    camera.params = [VALUES.get(name, 0.2) for name in camera.params_info.split(", ")]
    reconstruction, track = pycolmap.Reconstruction(), pycolmap.Track()
    reconstruction.add_camera_with_trivial_rig(camera)
    for index, name in enumerate(names):
        image = pycolmap.Image(name=name, keypoints=np.ones((3, 2)), camera_id=7, image_id=3 * index + 2)
        reconstruction.add_image_with_trivial_frame(image, pycolmap.Rigid3d(pose(index)[:3]))
        track.add_element(3 * index + 2, 1)
        save_photo(folder / "images" / name, shrink)
    reconstruction.add_point3D(POINT, track, np.array([1, 2, 3], np.uint8))
    (folder / place).mkdir(parents=True, exist_ok=True)
    (reconstruction.write_binary if binary else reconstruction.write_text)(folder / place)
    return camera


def write_transforms(folder, name="transforms.json", applied=None, frame=None, **keys):
    frames = []
    for index, stem in enumerate(("a_10", "a_2")):
        save_photo(folder / f"images/{stem}.png")
        matrix = (np.eye(4) if applied is None else applied) @ np.linalg.inv(pose(index)) @ np.diag([1, -1, -1, 1])
        frames.append({"file_path": f"images/{stem}.png", "transform_matrix": matrix.tolist()} | (frame or {}))
    keys = {"fl_x": 90, "fl_y": 96, "cx": 61, "cy": 38, "w": WIDTH, "h": HEIGHT, "frames": frames} | keys
    keys["applied_transform"] = None if applied is None else applied[:3].tolist()
    (folder / name).write_text(json.dumps({key: value for key, value in keys.items() if value is not None}))
    return keys


def assert_poses(capture):
    assert [frame.name for frame in capture.frames] == ["a_2", "a_10"]
    np.testing.assert_allclose([camera.world_to_camera for camera in capture.cameras], [pose(1), pose(0)], atol=1e-9)


def assert_undistorts_like(frame, camera, folder):
    rays = frame.camera.rays() @ frame.camera.world_to_camera[:3, :3].T
    expected = camera.img_from_cam(rays.reshape(-1, 3)).reshape(*rays.shape[:2], 2)
    margin = np.minimum(expected, np.array([WIDTH, HEIGHT]) - expected).min(2)
    assert np.abs(frame.image()[..., :2] / 2 - expected)[margin > 2].max() < 0.6
    Image.fromarray(np.arange(1, WIDTH * HEIGHT + 1, dtype=np.uint16).reshape(HEIGHT, WIDTH)).save(folder / "ids.png")
    labels = frame.read_labels(folder / "ids.png").astype(int)
    row, column = np.divmod(labels - 1, WIDTH)
    assert np.abs(np.dstack([column, row]) + 0.5 - expected)[margin > 0.01].max() < 0.501
    assert not labels[margin < -0.01].any()
    valid = np.ones(margin.shape, bool) if frame.valid() is None else frame.valid()
    np.testing.assert_array_equal(valid[abs(margin) > 0.01], margin[abs(margin) > 0.01] > 0)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_camera_models_agree_with_colmap(tmp_path, model, binary):
    camera = write_colmap(tmp_path, model, binary=binary)
    capture = read_capture(tmp_path)
    assert_poses(capture)
    assert [array.tolist() for array in capture.points()] == [[POINT.tolist()], [[1, 2, 3]]]
    assert_undistorts_like(capture.frames[0], camera, tmp_path)
    assert_undistorts_like(capture.frames[0].downscaled(2), camera, tmp_path)


@pytest.mark.parametrize("model", ["PINHOLE", "OPENCV", "OPENCV_FISHEYE"])
def test_photos_shrunk_since_the_reconstruction(tmp_path, model):
    camera = write_colmap(tmp_path, model, shrink=2)
    frame = read_capture(tmp_path).frames[0]
    np.testing.assert_allclose(frame.camera.intrinsics, [[45, 0, 30.5], [0, 48, 19], [0, 0, 1]])
    assert_undistorts_like(frame, camera, tmp_path)


@pytest.mark.parametrize("binary", [False, True])
def test_another_camera_model_is_refused(tmp_path, binary):
    write_colmap(tmp_path, "FOV", binary=binary)
    with pytest.raises(InputError, match=r"cameras\..*not supported; run `colmap image_undistorter`"):
        read_capture(tmp_path)


@pytest.mark.parametrize("place", ["sparse", "sparse/3", "colmap/sparse/0", "colmap", "."])
def test_where_models_lie(tmp_path, place):
    write_colmap(tmp_path, place=place)
    assert_poses(read_capture(str(tmp_path)))


def test_deleted_converted_and_cropped_photos(tmp_path):
    write_colmap(tmp_path, names=["a.png", "b.png", "c.png"], binary=True)
    (tmp_path / "images/b.png").unlink()
    Image.open(tmp_path / "images/c.png").save(tmp_path / "images/c.JPG")
    (tmp_path / "images/c.png").unlink()
    capture = read_capture(tmp_path)
    assert ([frame.photo.name for frame in capture.frames], capture.missing) == (["a.png", "c.JPG"], ("b",))
    assert "Missing photos: 1 (b)" in describe(tmp_path)
    Image.new("RGB", (100, 80)).save(tmp_path / "images/b.png")
    with pytest.raises(InputError, match=r"b\.png: 100 x 80 pixels is another aspect ratio"):
        read_capture(tmp_path)
    shutil.rmtree(tmp_path / "images")
    with pytest.raises(InputError, match="none of its 3 photos"):
        read_capture(tmp_path)


def test_a_rig_with_masks(tmp_path):
    write_colmap(tmp_path, names=["left/1.png", "right/1.png"])
    mask = np.tile(np.arange(WIDTH) < 30, (HEIGHT, 1))
    (tmp_path / "masks/right").mkdir(parents=True)
    Image.fromarray(mask).save(tmp_path / "masks/right/1.png.png")
    left, right = read_capture(tmp_path).frames
    assert (left.name, right.name, left.valid()) == ("left_1", "right_1", None)
    np.testing.assert_array_equal(right.valid(), mask)


def test_label_images_under_masks_hide_nothing(tmp_path):
    write_colmap(tmp_path)
    labels = np.zeros((HEIGHT, WIDTH), np.uint8)
    labels[:20], labels[20:22] = 78, 255
    (tmp_path / "masks").mkdir()
    Image.fromarray(labels).save(tmp_path / "masks/a_2.png")
    assert read_capture(tmp_path).frames[0].valid() is None
    assert any(line.startswith("Not used: masks/") for line in describe(tmp_path))


def test_a_text_model_edited_on_windows_without_its_observations(tmp_path):
    write_colmap(tmp_path, names=["a b.png", "c.png"])
    path = tmp_path / "sparse/0/images.txt"
    path.write_text("\r\n".join(line for line in path.read_text().splitlines() if ".png" in line), "utf-8-sig")
    assert [frame.name for frame in read_capture(tmp_path).frames] == ["a b", "c"]


@pytest.mark.parametrize(
    ("model", "keys"),
    [
        ("PINHOLE", {"camera_model": "OPENCV", "k1": 0}),
        ("OPENCV", {name: VALUES[name] for name in ("k1", "k2", "p1", "p2")}),
        ("OPENCV_FISHEYE", {"camera_model": "OPENCV_FISHEYE"} | {f"k{i}": VALUES[f"k{i}"] for i in range(1, 5)}),
        ("OPENCV_FISHEYE", {"is_fisheye": True} | {f"k{i}": VALUES[f"k{i}"] for i in range(1, 5)}),
    ],
)
def test_transforms_agree_with_colmap(tmp_path, model, keys):
    camera = write_colmap(tmp_path / "twin", model)
    write_transforms(tmp_path, fl_x=1, frame={"fl_x": 90}, **keys)
    assert_poses(capture := read_capture(tmp_path))
    assert_undistorts_like(capture.frames[0], camera, tmp_path)


def test_blender(tmp_path):
    frames = write_transforms(tmp_path, "transforms_test.json")["frames"]
    for frame in frames:
        frame["file_path"] = "./" + frame["file_path"].removesuffix(".png")
    (tmp_path / "transforms_train.json").write_text(json.dumps({"camera_angle_x": np.pi / 2, "frames": frames}))
    assert_poses(capture := read_capture(tmp_path))
    np.testing.assert_allclose(capture.cameras[0].intrinsics, [[60, 0, 60], [0, 60, 40], [0, 0, 1]])
    assert read_capture(tmp_path / "transforms_test.json").cameras[0].intrinsics[0, 0] == 90


def test_test_frames_masks_depths_and_paths_from_windows(tmp_path):
    keys = write_transforms(tmp_path, frame={"mask_path": "m.png", "depth_file_path": "d.png"})
    keys["frames"][0]["file_path"], keys["frames"][1]["file_path"] = "images\\a_10.png", "D:\\scan\\images\\a_2.png"
    write_transforms(tmp_path, frames=keys["frames"][:1], test_frames=keys["frames"][1:])
    Image.new("L", (WIDTH, HEIGHT)).save(tmp_path / "m.png")
    with pytest.raises(InputError, match=r"d\.png: no such file"):
        describe(tmp_path)
    Image.fromarray(np.full((HEIGHT, WIDTH), 1500, np.uint16)).save(tmp_path / "d.png")
    assert_poses(capture := read_capture(tmp_path))
    assert not capture.frames[0].valid().any()
    np.testing.assert_allclose(capture.frames[0].depth(), 1.5, rtol=1e-6)


@pytest.mark.parametrize("has", ["model", "cloud", "model and cloud", "model, and no record of the turn"])
def test_what_nerfstudio_leaves_is_in_colmaps_frame(tmp_path, has):
    applied = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
    if "model" in has:
        write_colmap(tmp_path, place="colmap/sparse/0", binary=True)
    if "cloud" in has:
        cloud = np.array([tuple(applied[:3, :3] @ POINT)], [(axis, "f8") for axis in "xyz"])
        PlyData([PlyElement.describe(cloud, "vertex")], text=True).write(tmp_path / "sparse_pc.ply")
    keys = write_transforms(tmp_path, applied=applied, ply_file_path="sparse_pc.ply")
    if "no record" in has:
        write_transforms(tmp_path, frames=keys["frames"])
    assert_poses(capture := read_capture(tmp_path))
    np.testing.assert_allclose(capture.points()[0], [POINT])


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"fl_x": None, "fl_y": None}, "no focal length"),
        ({"fl_x": "wide"}, "`fl_x` must be a number"),
        ({"fl_x": None, "camera_angle_x": 60}, "radians"),
        ({"camera_model": "EQUIRECTANGULAR"}, "not supported"),
        ({"frame": {"transform_matrix": pose(1).T.tolist()}}, r"frame 1 \(images/a_10.png\).*transposed"),
        ({"frame": {"transform_matrix": np.diag([1, 1, -1, 1]).tolist()}}, "mirror"),
        ({"frame": {"file_path": "images/a_2.png"}}, "more than one pose"),
        ({"frames": []}, "no posed photos"),
        ({"frames": None}, "no list of `frames`"),
    ],
)
def test_bad_transforms(tmp_path, keys, cause):
    write_transforms(tmp_path, **keys)
    with pytest.raises(InputError, match=rf"transforms\.json.*{cause}"):
        read_capture(tmp_path)


def test_bare_photos(tmp_path):
    save_photo(tmp_path / "a.png")
    with pytest.raises(InputError, match="no camera poses"):
        describe(tmp_path)


@pytest.fixture(scope="module")
def pose_files(tmp_path_factory):
    root = tmp_path_factory.mktemp("captures")
    write_colmap(root / "text", "OPENCV", place=".")
    write_colmap(root / "binary", "OPENCV_FISHEYE", place=".", binary=True)
    write_transforms(root / "json", applied=np.eye(4), k1=0.1)
    return sorted(path for path in root.glob("*/*.*") if path.stem not in ("rigs", "frames"))


def test_a_binary_model_cut_anywhere_is_refused(pose_files):
    for path in (path for path in pose_files if path.suffix == ".bin"):
        whole = path.read_bytes()
        for size in range(0, len(whole), 5):
            path.write_bytes(whole[:size])
            with pytest.raises(InputError, match=f"{path.name}: .*cut off"):
                read_capture(path.parent).points()
        path.write_bytes(whole)


@settings(max_examples=200)
@given(st.data())
def test_damaged_poses_are_refused_or_stay_rigid(pose_files, data):
    path = data.draw(st.sampled_from(pose_files))
    content = bytearray(whole := path.read_bytes())
    places, values = st.integers(0, len(whole) - 1), st.integers(0, 255) | st.sampled_from(b"0189e-. \n")
    for place, value in data.draw(st.lists(st.tuples(places, values), max_size=3)):
        content[place] = value
    path.write_bytes(content[: data.draw(st.none() | places)])
    try:
        describe(path.parent)
        for camera in read_capture(path.parent).cameras:
            assert np.linalg.det(camera.world_to_camera[:3, :3]) == pytest.approx(1)
    except InputError as error:
        assert str(path.parent) in str(error)
    finally:
        path.write_bytes(whole)


def test_plush(shared):
    folder = shared / "data/captures/plush"
    capture = read_capture(folder)
    positions, colours = capture.points()
    assert (len(capture.frames), len(positions), capture.missing) == (97, 25_784, ())
    np.testing.assert_allclose(
        np.percentile(positions, [1, 99], 0), [(-6.28, -0.64, -1.45), (1.57, 4.96, 5.21)], atol=0.01
    )
    centres = {
        camera["img_name"]: camera["position"] for camera in json.loads((folder / "original/cameras.json").read_text())
    }
    np.testing.assert_allclose([f.camera.centre - centres[f.name] for f in capture.frames], 0, atol=1e-5)
    native_positions, native_colours = read_colmap_points(folder / "original/points3D.bin")
    np.testing.assert_allclose(np.sort(native_positions, 0), np.sort(positions, 0), atol=1e-4)
    assert native_colours.sum() == colours.sum()
    assert capture.frames[0].image().shape == (594, 792, 3)


def test_buddha(shared):
    folder = shared / "data/captures/buddha"
    capture, middle = read_capture(folder), np.array([[-0.05, -0.26, 2.35]])
    assert (len(capture.frames), capture.points(), capture.frames[0].image().shape) == (13, None, (385, 684, 3))
    for frame in capture.frames:
        position, depth = frame.camera.project(middle)
        projected = np.loadtxt(folder / f"original/{frame.name}_P.txt") @ np.append(middle, 1)
        np.testing.assert_allclose(position[0], projected[:2] / projected[2] / 4, atol=0.2)
        assert 1.65 < depth[0] < 2.95


def test_maupertuis(shared):
    folder = shared / "data/captures/maupertuis"
    capture, model = read_capture(folder), pycolmap.Reconstruction(folder / "sparse/0")
    assert (len(capture.frames), len(capture.points()[0]), capture.frames[0].image().shape) == (
        4,
        1039,
        (1079, 1919, 3),
    )
    for frame in capture.frames:
        seen = model.find_image_with_name(frame.photo.name).get_observation_points2D()
        positions, _ = frame.camera.project(np.array([model.points3D[point.point3D_id].xyz for point in seen]))
        assert np.median(np.linalg.norm(positions - [point.xy for point in seen], axis=1)) < 1
