import gzip
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from plyfile import PlyData, PlyElement
from scipy.spatial.transform import Rotation

from splatbench.datasets.abo500 import Abo500
from splatbench.datasets.errors import InputError
from splatbench.datasets.formats.tables.masses import read_masses
from splatbench.datasets.objects import Query
from splatbench.datasets.synthetic.abo_layout import normalisation

LADDER = "B07WTFJGRG"
POINT = np.array([0.1, 0.2, 0.3])
SEEN_AT = {
    0: (503.700, 571.536, 3.991, 3.987),
    1: (585.744, 582.179, 3.933, 3.923),
    29: (423.514, 677.858, 3.568, 3.536),
}
"""By frame: u and v, with pixel centres on whole numbers; the distance along the ray; and z."""


@pytest.fixture
def folder(shared, tmp_path):
    """The ladder's real cameras and answers, with blank photos."""
    shutil.copytree(shared / "data/abo500", tmp_path / "abo", copy_function=shutil.copyfile)
    folder = tmp_path / "abo/scenes" / LADDER
    folder.chmod(0o755)
    (folder / "images").mkdir()
    write_photos(folder, 1024)
    return folder


def write_photos(folder, side):
    Image.new("RGBA", (side, side)).save(folder / "blank.png")
    for index in range(30):
        shutil.copy(folder / "blank.png", folder / f"images/{LADDER}_{index:02}.png")


def write_depths(folder):
    (folder / "ns/renders/depth").mkdir(parents=True)
    for index in range(30):
        side, distance = (1024, SEEN_AT[index][2]) if index in SEEN_AT else (2, 0)
        with gzip.open(folder / f"ns/renders/depth/{LADDER}_{index:02}.npy.gz", "wb", 1) as file:
            np.save(file, np.full((side, side, 1), distance, np.float32))


def ladder(folder):
    return Abo500(root=folder.parents[1], split="test").scene(LADDER)


def test_the_real_cameras_and_ray_distances(folder):
    write_depths(folder)
    frames = ladder(folder).capture.frames
    for frame in frames:
        assert frame.camera.project(np.array([[0, 0, 0.717]]))[0][0] == pytest.approx([512, 512], abs=0.1)
    for index, (u, v, _, z) in SEEN_AT.items():
        frame = frames[index]
        (position,), (depth,) = frame.camera.project(POINT[None])
        assert [*position - 0.5, depth] == pytest.approx([u, v, z], abs=1e-3)
        assert frame.depth()[round(v), round(u)] == pytest.approx(z, abs=1e-3)
        query = Query("a", "density", frame=frame.name, pixel=(round(u), round(v)))
        assert query.lifted(frame, frame.depth()) == pytest.approx(POINT, abs=2.5e-3)


def test_shrunk_photos_keep_their_middle(folder):
    write_photos(folder, 256)
    assert ladder(folder).capture.cameras[0].intrinsics[:2, 2] == pytest.approx([128, 128])


def test_the_cloud_is_given_as_stored_and_in_metres(folder):
    transform = np.c_[Rotation.from_rotvec([0.1, 0.2, 0]).as_matrix(), [0.3, -0.1, -2]]
    stored = 0.23 * (transform @ [*POINT, 1])
    (folder / "ns").mkdir()
    (folder / "ns/dataparser_transforms.json").write_text(json.dumps({"transform": transform.tolist(), "scale": 0.23}))
    rows = np.rec.fromarrays(stored[:, None], names="x,y,z")
    PlyData([PlyElement.describe(rows, "vertex")]).write(folder / "ns/point_cloud.ply")
    scene = ladder(folder)
    assert scene.cloud.scale == 0.23
    assert (scene.cloud.normalised() == stored).all()
    assert scene.cloud.points()[0] == pytest.approx(POINT)
    assert scene.capture.points()[0][0] == pytest.approx(POINT)


def test_normalisation_levels_and_centres_the_cameras(folder):
    cameras = ladder(folder).capture.cameras
    transform, scale = normalisation(cameras)
    centres = scale * np.array([transform @ [*camera.centre, 1] for camera in cameras])
    up = transform[:, :3] @ -np.mean([camera.world_to_camera[1, :3] for camera in cameras], axis=0)
    assert [*centres.mean(0), abs(centres).max(), *up[:2]] == pytest.approx([0, 0, 0, 1, 0, 0], abs=1e-9)
    assert up[2] > 0
    assert scale == pytest.approx(0.23, abs=0.01)


def test_features_are_read_and_a_pickle_is_not(folder):
    torch = pytest.importorskip("torch")
    (features := folder / "features").mkdir()
    torch.save(torch.arange(24).reshape(2, 3, 4).half(), features / "patch_features_ps56.pt")
    torch.save(torch.eye(2, 3).bool(), features / "is_visible_ps56.pt")
    (features / "voxel_size_ps56.json").write_text('{"voxel_size": 0.01}')
    shipped = ladder(folder).features
    values, visible = shipped.read()
    assert (shipped.voxel_size, values[1, 2, 3], visible.sum()) == (0.01, 23, 2)
    torch.save(torch.eye(2).bool(), features / "is_visible_ps56.pt")
    with pytest.raises(InputError, match="does not fit"):
        shipped.read()
    torch.save(Query("a", "density"), features / "is_visible_ps56.pt")
    with pytest.raises(InputError, match="pickle is never run"):
        shipped.read()


@pytest.mark.parametrize("name", [f"images/{LADDER}_07.png", f"ns/renders/depth/{LADDER}_07.npy.gz"])
def test_a_scene_with_a_hole_is_refused(folder, name):
    write_depths(folder)
    (folder / name).unlink()
    with pytest.raises(InputError, match=f"{LADDER}_07"):
        ladder(folder)


def test_metadata_alone_is_a_scene_without_a_capture(shared):
    scene = Abo500(root=shared / "data/abo500", split="test").scene(LADDER)
    assert (scene.capture, scene.cloud, scene.features, scene.answers.name) == (None, None, None, "info.json")


@pytest.mark.parametrize(
    "text",
    ["id,mass_kg\nmug,0.4536\n", "Masses\r\nName;Weight (g)\r\n\r\nmug;453,6\r\n", "scene\tmass_lb\nmug\t1\nbowl\t\n"],
)
def test_mass_tables_name_their_unit(tmp_path, text):
    (path := tmp_path / "masses.csv").write_text(text, encoding="utf-8-sig")
    (tmp_path / "splits.json").write_text('{"test": ["mug_A1"]}')
    assert Abo500(root=tmp_path, split="test", masses=path).truth("mug_A1").kilograms == pytest.approx(0.4536, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,mass\nmug,450\n", "names its unit"),
        ("id,mass_kg\nmug,1\nmug,2\n", "line 3: a second mass"),
        ("id,mass_kg\nmug,heavy\n", "line 2.*heavy"),
        ("id,mass_kg\nmug,0\n", "not a positive number"),
        ("id,mass_kg\nbowl,1\n", "no mass for mug"),
    ],
)
def test_bad_mass_tables(tmp_path, text, cause):
    (path := tmp_path / "masses.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_masses(path).kilograms("mug")
