import numpy as np
import pytest

from splatbench.datasets.camera import Camera
from splatbench.datasets.errors import InputError
from splatbench.datasets.formats.meshes import find_meshes, read_mesh
from splatbench.datasets.geometry.mesh import Mesh, triangulate
from splatbench.datasets.geometry.raycast import RayCaster
from splatbench.datasets.synthetic.renderer import Renderer

CAMERA = Camera(np.eye(4), np.array([[8, 0, 4], [0, 8, 4], [0, 0, 1]]), 8, 8)
SQUARE = np.array([[-1, -1, 2], [1, -1, 2], [1, 1, 2], [-1, 1, 2]], float)
QUAD = np.array([[0, 1, 2, 3]])


def test_depth_is_z_and_barycentrics_give_the_point_behind_each_pixel_centre():
    slope = SQUARE * (9, 9, 1) + np.outer(SQUARE[:, 0], (0, 0, 4.5))  # The plane z = 2 + x / 2.
    triangles = triangulate(QUAD)
    hits = RayCaster(slope, triangles).cast(CAMERA)
    across = (np.arange(8) + 0.5 - 4) / 8
    depth = np.tile(2 / (1 - across / 2), (8, 1))
    np.testing.assert_allclose(hits.depth, depth, rtol=1e-5)
    points = np.einsum("hwk,hwkc->hwc", hits.barycentrics, slope[triangles[hits.triangle]])
    np.testing.assert_allclose(points, np.dstack([across * depth, across[:, None] * depth, depth]), atol=1e-4)


def test_a_miss_has_no_triangle_and_no_depth():
    caster = RayCaster(SQUARE * (0.5, 0.5, 1), triangulate(QUAD))
    hits, inside = caster.cast(CAMERA), np.pad(np.ones((4, 4), bool), 2)
    np.testing.assert_array_equal(hits.triangle >= 0, inside)
    np.testing.assert_allclose(hits.depth, 2 * inside, rtol=1e-6)
    np.testing.assert_array_equal(caster.triangles_seen(CAMERA), hits.triangle)


def test_the_nearer_mesh_is_shown_and_textures_are_upright():
    texture = np.array([[[200, 0, 0], [0, 200, 0]], [[0, 0, 200], [100, 100, 100]]], np.uint8)
    poster = Mesh(SQUARE, QUAD, uv=np.array([[0, 1], [1, 1], [1, 0], [0, 0]]), texture=texture)
    card = Mesh(SQUARE * (0.1, 0.1, 0.5), QUAD, np.full((4, 3), 50))
    picture = Renderer([poster, card], light=(1, 0, 0)).render(CAMERA)  # Lit from the side: ambient light only.
    np.testing.assert_array_equal(picture.mesh, np.pad(np.ones((2, 2)), 3))
    np.testing.assert_array_equal(picture.colour[::7, ::7], 0.8 * texture)
    np.testing.assert_array_equal(picture.colour[3:5, 3:5], 40)


def test_a_real_scan_looks_the_same_from_glb_and_obj(shared):
    pose = np.array([[0, 1, 0, 0], [0, 0, -1, 0.1], [-1, 0, 0, 0.5], [0, 0, 0, 1]])
    camera = Camera(pose, np.array([[150, 0, 40], [0, 150, 40], [0, 0, 1]]), 80, 80)
    glb, obj = (
        Renderer([read_mesh(find_meshes(shared / "data/ycb" / folder)["003_cracker_box"])]).render(camera)
        for folder in ("meshes", "obj")
    )
    np.testing.assert_allclose(glb.depth, obj.depth, atol=1e-4)
    assert np.abs(glb.colour.astype(int) - obj.colour).mean() < 3
    red, green, _ = np.median(glb.colour[glb.mesh == 0], axis=0)
    assert red > 3 * green


@pytest.mark.parametrize(
    ("files", "message"),
    [([], "holds no mesh"), (["a.obj", "a.PLY"], "keep one"), (["a.glb"], "can't be read"), (["a.obj"], "no faces")],
)
def test_bad_folders_of_meshes_are_refused(tmp_path, files, message):
    for name in files:
        (tmp_path / name).write_text("v 0 0 0\n")
    with pytest.raises(InputError, match=message):
        read_mesh(find_meshes(tmp_path)["a"])
