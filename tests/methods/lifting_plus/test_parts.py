"""The votes, the field and the smoothing, against closed forms and dense algebra."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import label
from scipy.spatial.transform import Rotation
from scipy.stats import multivariate_t

from splatbench.datasets import Camera, Gaussians
from splatbench.methods.lifting_plus.field import Field
from splatbench.methods.lifting_plus.naming import connected_masks
from splatbench.methods.lifting_plus.surface import Patches, link, smooth
from splatbench.methods.lifting_plus.transfer import label_points
from splatbench.methods.lifting_plus.votes import Weighting, view_votes, weighted_evidence
from splatbench.methods.splat import accumulate_evidence

CAMERA = Camera(np.eye(4), np.array([[100, 0, 48], [0, 100, 48], [0, 0, 1]]), 96, 96)
SEEDS = st.integers(0, 10**6)


def balls(means, size, opacities):
    count = len(means)
    scales = np.broadcast_to(np.reshape(size, (-1, 1)), (count, 3))
    return Gaussians(means, np.tile([1, 0, 0, 0], (count, 1)), scales, np.broadcast_to(opacities, count))


def scattered(rng, count=60):
    means = rng.uniform(-1, 1, (count, 3)) + np.array([0, 0, 2.5])
    return Gaussians(means, rng.normal(size=(count, 4)), rng.uniform(0.01, 0.2, (count, 3)), rng.random(count))


def floor_and_wall():
    """Two sheets of 20 x 20 points that meet at a right angle, and their normals."""
    u, v = np.mgrid[:20, :20].reshape(2, -1) + 0.5
    return np.r_[np.c_[u, v, 0 * u], np.c_[0 * u, v, u]], np.repeat([[0.0, 0, 1], [1, 0, 0]], 400, axis=0)


@given(SEEDS)
def test_unweighted_votes_are_the_kernels_evidence(seed):
    rng = np.random.default_rng(seed)
    splat, labels, confidence = scattered(rng), rng.choice([0, 3, 9, 7], (96, 96)), rng.random((96, 96), np.float32)
    plain = Weighting(0, centre_vote=False, equal_views=False, rename=False)
    ids, votes, pixels, regions = view_votes(splat, CAMERA, labels, confidence, np.array([9, 5, 3]), plain)
    wanted = accumulate_evidence(splat, [(CAMERA, labels, confidence)], [9, 3], "gsplat", device="cpu")
    assert regions.held.tolist() == [0, 2]
    assert np.allclose(pixels, votes.sum(1), atol=1e-3)
    assert np.allclose(votes[:, :2], wanted.target[ids], atol=1e-3)
    assert np.allclose(votes.sum(1), (wanted.target + wanted.other)[ids, 0], atol=1e-3)


@pytest.mark.parametrize("power", [0, 1, 2])
def test_a_veiled_gaussian_votes_less_and_only_for_the_label_under_its_centre(power):
    splat = balls([[0, 0, 2], [0, 0, 1]], [0.1, 50], [0.8, 0.5])
    labels = np.zeros((96, 96), np.uint8)
    labels[:, 47:50] = 1
    weighting = Weighting(power, centre_vote=True, equal_views=True, rename=True)
    view = view_votes(splat, CAMERA, labels, np.ones((96, 96), np.float32), np.array([1]), weighting)
    unhidden = 0.8 * 2 * np.pi * (5**2 + 0.3)
    assert view.votes[0] == pytest.approx([0.5**power, 0], rel=0.02)
    assert view.pixels[0] == pytest.approx(unhidden * 0.5 ** (1 + power), rel=0.02)
    assert view.regions.votes.toarray()[0, 0] == view.votes[0, 0]


def evidence_of(splat, views, **changes):
    """From pairs of a camera's distance and its labels, for the classes 1 and 2."""
    cameras = [
        replace(CAMERA, world_to_camera=np.eye(4) + distance * np.eye(4, k=1) * [0, 0, 0, 1]) for distance, _ in views
    ]
    masks = SimpleNamespace(
        classes=[SimpleNamespace(label=value) for value in (1, 2)], read=lambda index, _: (views[index][1], None)
    )
    cache = SimpleNamespace(track=lambda items, *_: items)
    geometry = SimpleNamespace(gaussians=splat, cache=cache, scene=SimpleNamespace(id="scene"))
    return weighted_evidence(geometry, cameras, masks, replace(Weighting(1, True, True, False), **changes))


def test_two_far_views_outvote_a_near_one():
    splat, views = balls([[0, 0, 0]], 0.1, 0.8), [(1, 2), (4, 1), (4, 1)]
    views = [(distance, np.full((96, 96), value)) for distance, value in views]
    equal, by_pixels = (evidence_of(splat, views, equal_views=one)["target"][0] for one in (True, False))
    assert equal / equal.sum() == pytest.approx([2 / 3, 1 / 3], abs=0.01)
    far, near = 2.5**2 + 0.3, 10**2 + 0.3
    assert by_pixels == pytest.approx(0.8 * 2 * np.pi * np.array([2 * far, near]), rel=0.02)
    assert equal.sum() == pytest.approx(by_pixels.sum())


def test_a_misnamed_mask_is_renamed_whole_and_its_neighbour_is_not():
    """The first two Gaussians are one thing, of which the views that name it rightly find only half."""
    splat = balls([[-0.6, 0, 0], [-0.2, 0, 0], [0.6, 0, 0]], 0.03, 0.8)
    right, wrong = np.zeros((2, 96, 96), np.uint8)
    right[:, :28], right[:, 70:] = 1, 2
    wrong[:, :48], wrong[:, 70:] = 2, 2
    views = [(2, right), (2, right), (2, right), (2, wrong)]
    for renamed, wanted in ((False, [[3, 1], [0, 1], [0, 4]]), (True, [[4, 0], [1, 0], [0, 4]])):
        found = evidence_of(splat, views, rename=renamed)
        one_view = found["seen"][:, None] / 4
        assert found["target"] / one_view == pytest.approx(np.array(wanted), abs=1e-3)
        assert found["other"] / one_view == pytest.approx(
            np.array([[0, 4 - wanted[0][1]], [3, 4 - wanted[1][1]], [3, 0]]), abs=1e-3
        )


@given(SEEDS)
def test_masks_are_the_connected_regions_of_each_class(seed):
    columns = np.random.default_rng(seed).integers(0, 4, (9, 12), np.int32)
    masks, values = connected_masks(columns, 3, np.arange(columns.size))
    wanted = [label(columns == value, np.ones((3, 3))) for value in range(3)]
    assert np.bincount(values, minlength=3).tolist() == [count for _, count in wanted]
    assert np.array_equal(np.r_[values, 3][masks], columns.ravel())
    assert len(set(zip(masks, sum(numbers for numbers, _ in wanted).ravel(), strict=True))) == len(set(masks))


@given(SEEDS)
def test_the_field_is_a_mixture_of_students_t(seed):
    rng = np.random.default_rng(seed)
    splat, seen, points = scattered(rng, 9), rng.uniform(1, 9, 9), rng.normal(size=(5, 3))
    seen[0] = 0
    field = Field(splat, seen)
    axes = Rotation.from_quat(splat.quats, scalar_first=True).as_matrix()
    shapes = axes * (splat.scales**2 + (0.03 * field.spacing) ** 2)[:, None] @ axes.mT
    wanted = np.transpose([multivariate_t(*pair, df=3).pdf(points) for pair in zip(splat.means, shapes, strict=True)])
    wanted *= splat.opacities * seen
    assert np.allclose(field.at(points)[0].toarray() * seen, wanted / wanted.sum(1, keepdims=True), atol=1e-4)


@given(SEEDS)
def test_smoothing_solves_its_least_squares_problem(seed):
    rng = np.random.default_rng(seed)
    links = link(*(array[::5] for array in floor_and_wall())) * 4.0
    values, trust, dense = rng.uniform(-0.3, 0.7, 160), rng.uniform(0.1, 3, 160), links.toarray()
    wanted = np.linalg.solve(np.diag(trust + dense.sum(1)) - dense, trust * values)
    assert np.allclose(smooth(values, trust, links), wanted, atol=0.01)


def test_smoothing_repairs_a_sheet_and_stops_at_its_crease():
    points, normals = floor_and_wall()
    on_wall = np.arange(800) >= 400
    wrong = np.random.default_rng(0).random(800) < 0.1
    field, margins = Field(balls(points, 0.3, 1), np.ones(800)), (on_wall ^ wrong) - 0.3
    rough, repaired = (label_points(field, lambda _: margins, 1, points, normals, 3, one)[0] for one in (0, 4))
    assert ((rough == 0) == (on_wall ^ wrong)).all()
    assert ((repaired == 0) == on_wall).all()


def test_the_class_with_the_larger_margin_wins_in_either_order():
    points, _ = floor_and_wall()
    field = Field(balls(points, 0.3, 1), np.ones(800))
    for margins in ([0.1, 0.4, -0.3], [0.4, -0.3, 0.1]):
        labels, scores = label_points(field, np.outer(margins, np.ones(800)).__getitem__, 3, points, None, 3, 0)
        assert (labels == np.argmax(margins)).all()
        assert np.allclose(scores, 0.4)


def test_the_two_sides_of_a_thin_sheet_stay_apart():
    vertices = np.array([[0, 0, 0], [0.2, 0, 0], [0, 0, -0.01], [5, 0, 0]])
    patches = Patches.of(vertices, np.array([[0, 0, 1], [0, 0, 3], [0, 0, -1], [0, 0, 1.0]]), 1)
    assert np.allclose(patches.points[patches.of_vertex], [[0.1, 0, 0], [0.1, 0, 0], *vertices[2:]])
    assert patches.normals[patches.of_vertex, 2].tolist() == [1, 1, -1, 1]
