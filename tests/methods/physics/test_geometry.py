"""Sampling, visibility, carving and the two integrators, against brute force and closed forms."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from splatbench.datasets import Gaussians
from splatbench.datasets.formats.captures.abo_scene import read_abo_scene
from splatbench.datasets.formats.ply import write_vertices
from splatbench.datasets.synthetic.stage import look_at
from splatbench.methods.physics.carving import carve
from splatbench.methods.physics.integration import Extent, integrate, measure
from splatbench.methods.physics.materials import MaterialMap, Quantity
from splatbench.methods.physics.part_lifting import SplatLifter
from splatbench.methods.physics.shape import Shape
from splatbench.methods.physics.solid import nearest_counts
from splatbench.methods.physics.views import ShapeView
from splatbench.methods.physics.voxels import voxel_means, voxel_means_in_open3d_order


def in_order(points):
    return points[np.lexsort(points.round(9).T)]


def nodes_of(carved):
    bits = np.unpackbits(carved.blocks.astype("<u8").view(np.uint8), bitorder="little")
    places = np.argwhere(bits.reshape(*carved.blocks.shape, 4, 4, 4))
    return carved.origin + carved.step * (4 * places[:, :3] + places[:, 3:])


def brute_carve(box, step, views, margin):
    axes = [np.arange(low, high, step) for low, high in zip(*box, strict=True)]
    nodes = np.stack(np.meshgrid(*axes), -1).reshape(-1, 3)
    for view in views:
        camera = view.camera
        position, depth = camera.project(nodes)
        u, v = np.floor(position * (depth[:, None] > 0)).clip(0, [camera.width - 1, camera.height - 1]).astype(int).T
        behind = np.linalg.norm(nodes - camera.centre, axis=1) > view.distance[v, u] - np.float32(margin)
        nodes = nodes[view.silhouette[v, u] & behind]
    return nodes


def ball_view(eye, radius=1.0, target=(0, 0, 0), size=(90, 70), focal=100):
    camera = look_at(np.array(eye, float), np.array(target, float), *size, focal)
    rays = camera.rays()
    a, b = (rays**2).sum(2), rays @ camera.centre
    root = b**2 - a * (camera.centre @ camera.centre - radius**2)
    depth = np.where(root > 0, (-b - np.sqrt(np.abs(root))) / a, 0).astype(np.float32)
    return ShapeView.from_depth(camera, root > 0, depth)


def test_our_sampler_gives_the_points_of_open3d():
    pytest.importorskip("open3d")
    points = np.random.default_rng(0).normal(0, 0.05, (20_000, 3)).astype(np.float32)
    for size in (0.01, 0.005):
        ours, theirs = voxel_means(points, size), voxel_means_in_open3d_order(points, size)
        np.testing.assert_allclose(in_order(ours), in_order(theirs), atol=1e-12)


def test_counting_voxels_overstates_a_slanted_area_as_documented():
    rng, step = np.random.default_rng(0), 0.005
    cube = rng.uniform(-1, 1, (100_000, 3))
    cube[np.arange(len(cube)), rng.integers(3, size=len(cube))] = rng.choice([-1, 1], len(cube))
    turned = Rotation.from_euler("zx", [45, 30], degrees=True).apply(cube)
    ball = rng.normal(size=cube.shape)
    ball /= np.linalg.norm(ball, axis=1, keepdims=True)
    shapes = (0.1 * ball, 4 * np.pi * 0.1**2), (0.1 * cube, 0.24), (0.1 * turned, 0.24)
    ratios = [len(voxel_means(points, step)) * step**2 / area for points, area in shapes]
    assert ratios == pytest.approx([1.35, 1.00, 1.34], abs=0.02)


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.floats(0, 0.3))
def test_carving_keeps_exactly_the_nodes_of_brute_force(seed, margin):
    rng = np.random.default_rng(seed)
    # Some cameras stand inside the grid, and some see only a part of it.
    eyes = rng.normal(size=(4, 3))
    eyes *= rng.uniform(1.3, 5, (4, 1)) / np.linalg.norm(eyes, axis=1, keepdims=True)
    views = [ball_view(eye, target=rng.normal(0, 0.2, 3)) for eye in eyes]
    box, step = (rng.uniform(-1.4, -1, 3), rng.uniform(0.5, 1.4, 3)), rng.uniform(0.04, 0.08)
    carved, expected = carve(box, step, views, margin), brute_carve(box, step, views, margin)
    np.testing.assert_allclose(in_order(nodes_of(carved)), in_order(expected), atol=1e-9)
    assert carved.volume == pytest.approx(len(expected) * step**3)


def test_a_carved_ball_has_its_volume_and_each_node_goes_to_its_nearest_point(sphere):
    views = [ball_view(eye) for eye in 4 * sphere(20)]
    carved = carve((np.full(3, -1.2), np.full(3, 1.2)), 0.05, views, 0.02)
    assert carved.volume == pytest.approx(4 / 3 * np.pi, rel=0.06)
    for count in (1, 300):
        points = sphere(count) + np.random.default_rng(0).normal(0, 0.02, (count, 3))
        expected = np.bincount(cdist(nodes_of(carved), points).argmin(1), minlength=count)
        np.testing.assert_array_equal(nearest_counts(carved, points), expected)


@pytest.mark.parametrize("target", [(0, 1.5, 0), (0, 9, 0), (9, 0, 0)], ids=["cropped", "beside", "behind"])
def test_a_view_carves_nothing_that_it_leaves_out(sphere, target):
    box, views = (np.full(3, -1.2), np.full(3, 1.2)), [ball_view(eye) for eye in 4 * sphere(8)]
    partial = ball_view((3, 0, 0), target=target)
    partial = replace(partial, silhouette=partial.silhouette & (partial.distance > 0))
    inner = (np.linalg.norm(nodes_of(carve(box, 0.1, [*views, partial.open_ended()], 0.1)), axis=1) < 0.9).sum()
    assert inner == (np.linalg.norm(nodes_of(carve(box, 0.1, [], 0.1)), axis=1) < 0.9).sum()


@pytest.mark.parametrize(("volume", "thickness"), [("thickness", 0.002), ("thickness", 0.3), ("solid", 1)])
def test_the_integrators_match_a_brute_force_twin(stool, cache, tmp_path, volume, thickness):
    # A third of the scale makes every grid coarse enough for brute force.
    write_vertices(tmp_path / "cloud.ply", dict(zip("xyz", stool.scene.cloud.normalised().T / 3, strict=True)), [])
    cloud = replace(stool.scene.cloud, path=tmp_path / "cloud.ply", scale=(scale := stool.scene.cloud.scale / 3))
    shape, rng = Shape.of(replace(stool.scene, cloud=cloud), "cloud", cache), np.random.default_rng(0)
    source = shape.sample(0.02)
    weights = rng.dirichlet(np.ones(3), len(source))
    density, walls = np.sort(rng.uniform(100, 3000, (3, 2))), np.sort(rng.uniform(0.5, 1, (3, 2))) * thickness
    materials = MaterialMap(
        ("a", "b", "c"), weights, {"density": Quantity.of(density), "thickness": Quantity.of(walls)}
    )
    integral = integrate(materials, measure(shape, source, volume), 0.6)

    low, high = np.percentile(shape.sample(0.01), [1, 99], axis=0)
    box, step = (low - 0.1 * (high - low), high + 0.1 * (high - low)), 1 / 512 / scale
    margin = (0.01 if volume == "solid" else 0.05) / scale
    nodes = brute_carve(box, step, map(shape.view, stool.scene.capture.frames), margin)
    if volume == "solid":
        expected = step**3 * (weights[cdist(nodes, source).argmin(1)] @ density).sum(0)
    else:
        cells = weights[cdist(shape.sample(0.005), source).argmin(1)] * (0.005 / scale) ** 2
        shrink = min(1, len(nodes) * step**3 / (cells @ walls).max(1).sum())
        expected = shrink * (cells @ (density * walls)).sum(0)
        assert (shrink < 1) == (thickness > 0.1)
    assert integral.masses.sum(0) == pytest.approx(0.6 * expected, rel=1e-9)


def test_the_stated_variance_of_a_mass_is_that_of_sampling_its_model():
    rng, draws = np.random.default_rng(0), 400_000
    density = Quantity(np.array([[600.0] * 2, [900.0] * 2]), np.array([90.0, 200]) ** 2, np.array([50.0, 60]) ** 2)
    wall = Quantity(np.array([[0.01] * 2, [0.004] * 2]), np.array([3e-3, 1e-3]) ** 2, np.array([1e-3, 1e-3]) ** 2)
    sizes, quantities = np.array([2.0, 3.0]), {"density": density, "thickness": wall}

    def stated(probabilities):
        materials = MaterialMap(("a", "b"), np.eye(2), quantities, probabilities)
        return integrate(materials, Extent(sizes, np.inf), 1).uncertainty

    def drawn(quantity):
        return rng.normal(quantity.mean, np.sqrt(quantity.aleatoric + quantity.epistemic), (draws, 2))

    masses, certain = drawn(density) * drawn(wall) @ sizes, stated(np.eye(2))
    assert np.expm1(certain.aleatoric + certain.epistemic) == pytest.approx(masses.var() / masses.mean() ** 2, rel=0.01)
    doubtful = stated(np.array([[0.8, 0.2], [0, 1]]))
    added = np.expm1(doubtful.aleatoric + doubtful.epistemic) - np.expm1(certain.aleatoric + certain.epistemic)
    assert added == pytest.approx(0.2 * (2 * (6 - 3.6)) ** 2 / 22.8**2)


def test_lifting_sees_the_front_of_a_ball_and_puts_each_half_in_its_part(sphere):
    points = sphere(4000)
    gaussians = Gaussians(points, np.tile([1, 0, 0, 0], (4000, 1)), np.full((4000, 3), 0.035), np.ones(4000))
    view = ball_view((4, 0, 0), size=(200, 200), focal=300)
    parts = view.silhouette * np.where(np.arange(200)[:, None] < 100, 1, 2)
    rows, shares = SplatLifter(gaussians).shares(view.camera, parts, [1, 2])
    tested = view.sees(points, 0.05)[0]
    for seen in (rows, tested):
        assert set(np.flatnonzero(points[:, 0] > 0.5)) <= set(seen)
        assert points[seen, 0].min() > 0
    clear = (np.abs(points[rows, 2]) > 0.12) & (points[rows, 0] > 0.7)
    np.testing.assert_allclose(shares[clear], np.eye(2)[(points[rows[clear], 2] < 0).astype(int)], atol=0.01)


def test_the_real_ladder_cameras_give_the_published_pixels_and_ray_distances(shared, tmp_path):
    shutil.copy(shared / "data/abo500/scenes/B07WTFJGRG/transforms.json", tmp_path)
    (tmp_path / "images").mkdir()
    Image.new("1", (1024, 1024)).save(tmp_path / "blank.png")
    for frame in json.loads((tmp_path / "transforms.json").read_text())["frames"]:
        shutil.copy(tmp_path / "blank.png", tmp_path / frame["file_path"])
    cameras, point = read_abo_scene(tmp_path, "ladder").capture.cameras, np.array([[0.1, 0.2, 0.3]])
    expected = {0: (504, 572, 3.991, 3.987), 1: (586, 582, 3.933, 3.923), 29: (424, 678, 3.568, 3.536)}
    for index, (u, v, distance, depth) in expected.items():
        view = ShapeView.from_depth(cameras[index], np.ones((1024, 1024), bool), np.full((1024, 1024), depth))
        assert view.distance[v, u] == pytest.approx(distance, abs=0.0015)
        assert view.sees(point, 0.002, border=28)[1].tolist() == [[u, v]]
        assert not len(replace(view, distance=view.distance - 0.004).sees(point, 0.002)[0])
