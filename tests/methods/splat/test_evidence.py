import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import erf

from splatbench.datasets import Camera, Gaussians, InputError, read_splat
from splatbench.datasets.synthetic.stage import look_at
from splatbench.methods.splat import Rules, accumulate_evidence, render

RULES = ["paper", "renderer", "gsplat"]


def stripes(camera, labels=(0, 1, 2), seed=0):
    """A view whose labels change within tiles."""
    rows, columns = np.indices((camera.height, camera.width))
    confidence = np.random.default_rng(seed).uniform(0.2, 1, rows.shape)
    return camera, np.array(labels)[(rows // 23 + columns // 11) % len(labels)], confidence


def same(first, second):
    return np.array_equal(first.target, second.target) and np.array_equal(first.other, second.other)


def assert_equals_yardstick(work, tiled_torch, rules):
    height, width = work.labels.shape[1:]
    cameras = [Camera(pose, work.intrinsics, width, height) for pose in work.world_to_camera]
    gaussians = Gaussians(work.means, work.quats, work.scales, work.opacities)
    views = zip(cameras, work.labels, work.confidence, strict=True)
    found = accumulate_evidence(gaussians, views, range(work.classes), rules)
    target, other = (array.numpy() for array in tiled_torch.evidence(work, rules))
    assert found.target.dtype == found.other.dtype == np.float32
    assert np.abs(found.target - target).sum() < 1e-4 * target.sum()
    assert np.abs(found.other - other).sum() < 1e-4 * other.sum()
    assert found.views.tolist() == [(work.labels == label).any((1, 2)).sum() for label in range(work.classes)]
    # The lifter thresholds rho of all that have support, so the faintest votes matter as much as the largest.
    support, wanted = found.target + found.other > 0, target + other > 0
    assert (support != wanted).sum() <= 1e-3 * wanted.sum()
    both = support & wanted
    rho = found.target[both] / (found.target + found.other)[both]
    assert np.quantile(np.abs(rho - target[both] / (target + other)[both]), 0.995) < 1e-3
    return (target + other)[wanted]


@pytest.mark.parametrize("rules", ["paper", "renderer"])
def test_equals_the_yardstick_in_its_room(yardstick, rules):
    workload, tiled_torch = yardstick
    assert_equals_yardstick(workload.make(20_000, views=2, width=250, height=140), tiled_torch, rules)


@pytest.mark.parametrize("rules", ["paper", "renderer"])
def test_equals_the_yardstick_on_a_real_trained_splat(yardstick, shared, rules):
    workload, tiled_torch = yardstick
    dog = read_splat(shared / "data/splats/noncommercial/plush_dog.ply")
    middle = np.median(dog.means, 0)
    cameras = [look_at(middle + eye, middle, 200, 150, 220) for eye in np.array([[0.4, 0.1, 0.1], [-0.1, -0.2, 0.05]])]
    _, labels, confidence = (np.stack(part) for part in zip(*map(stripes, cameras), strict=True))
    poses = np.float32([camera.world_to_camera for camera in cameras])
    geometry = dog.means, dog.quats, dog.scales, dog.opacities
    work = workload.Workload(*geometry, poses, np.float32(cameras[0].intrinsics), labels, np.float32(confidence), 3)
    weights = assert_equals_yardstick(work, tiled_torch, rules)
    assert (weights.min() < 1e-20) == (rules == "paper")


@pytest.mark.parametrize("rules", RULES)
def test_a_lone_gaussian_gets_its_integral(rules):
    camera = Camera(np.eye(4), np.array([[100, 0, 48], [0, 100, 48], [0, 0, 1]]), 96, 96)
    gaussians = Gaussians([[0, 0, 2]], [[1, 0, 0, 0]], [[0.1, 0.06, 1]], [0.8])
    labels = np.broadcast_to(np.arange(96) < 48, (96, 96))
    found = accumulate_evidence(gaussians, [(camera, labels, np.where(labels, 1, 0.25))], [1], rules)
    within_tiles, above_floor = erf(16 / np.sqrt(2 * (5**2 + 0.3))), 1 - 1 / 255 / 0.8
    whole = 0.8 * 2 * np.pi * np.sqrt((5**2 + 0.3) * (3**2 + 0.3)) * (within_tiles if rules == "paper" else above_floor)
    assert (found.target.item(), found.other.item()) == pytest.approx((whole / 2, whole / 8), rel=1e-3)


def test_a_tiny_share_of_other_pixels_is_not_lost_to_rounding(cloud):
    gaussians, camera = cloud()
    _, labels, confidence = stripes(camera, (0, 1))
    plain = accumulate_evidence(gaussians, [(camera, labels, confidence)], [1])
    faint = accumulate_evidence(gaussians, [(camera, labels, confidence * np.where(labels, 1, 2.0**-40))], [1])
    seen = plain.other > 1e-15
    np.testing.assert_allclose(faint.other[seen] * 2.0**40, plain.other[seen], rtol=1e-5)


@given(seed=st.integers(0, 1000), width=st.integers(1, 70), height=st.integers(1, 90))
def test_evidence_is_the_transpose_of_rendering(cloud, seed, width, height):
    gaussians, camera = cloud(count=60, seed=seed, width=width, height=height)
    rng = np.random.default_rng(seed)
    labels, confidence = rng.integers(0, 300, (height, width)), rng.random((height, width))
    colours = rng.random((60, 1))
    found = accumulate_evidence(gaussians, [(camera, labels, confidence)], range(300), "gsplat", device="cpu")
    image = render(gaussians, camera, colours=colours, device="cpu").colour[..., 0]
    wanted = np.bincount(labels.ravel(), (image * confidence).ravel(), 300)
    np.testing.assert_allclose(colours[:, 0] @ found.target, wanted, rtol=1e-4, atol=1e-6)


def test_only_views_that_hold_a_class_vote_on_it_unless_all_do(cloud):
    gaussians, camera = cloud()
    holds, lacks = stripes(camera, (0, 7)), stripes(camera.resized(30, 50), (0, 3))
    alone, both = (accumulate_evidence(gaussians, views, [7, 9]) for views in ([holds], [holds, lacks]))
    assert same(alone, both)
    assert not both.other[:, 1].any()
    everyone = accumulate_evidence(gaussians, [holds, lacks], [7, 9], all_views_vote=True)
    rest = accumulate_evidence(gaussians, [lacks], [3])
    np.testing.assert_allclose(everyone.other[:, :1], alone.other[:, :1] + rest.target + rest.other, rtol=1e-5)
    assert both.views.tolist() == everyone.views.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("dtype", "labels"),
    [
        (np.uint8, (255, 4, 9)),
        (np.int8, (127, 4, -1)),
        (np.uint16, (65535, 4, 0)),
        (">u2", (300, 4, 1)),
        (np.int32, (65535, 4, -1)),
        (np.int64, (65535, 4, 2**32 + 4)),
        (np.uint64, (0, 4, 65536)),
    ],
)
def test_any_label_ids_in_any_integer_type(cloud, dtype, labels):
    gaussians, camera = cloud()
    _, image, confidence = stripes(camera, labels)
    view = camera, np.asfortranarray(image.astype(dtype)), np.asfortranarray(confidence)
    assert same(
        accumulate_evidence(gaussians, [view], labels[:2]), accumulate_evidence(gaussians, [stripes(camera)], [0, 1])
    )


@pytest.mark.parametrize("rules", RULES)
def test_results_do_not_depend_on_the_threads(cloud, monkeypatch, rules):
    gaussians, camera = cloud(count=1000, height=300)
    results = []
    for threads in "125":
        monkeypatch.setenv("SPLATBENCH_THREADS", threads)
        views = [stripes(camera, seed=seed) for seed in range(6)]
        results.append(accumulate_evidence(gaussians, views, [0, 1, 2], rules, device="cpu"))
    assert same(*results[:2]) and same(*results[1:])


def test_a_stream_may_reuse_its_arrays(cloud):
    gaussians, camera = cloud()
    views = [stripes(camera, np.roll([0, 1, 2], seed), seed) for seed in range(8)]

    def reusing():
        labels, confidence = np.empty(views[0][1].shape, np.uint32), np.empty(views[0][1].shape, np.float32)
        for view in views:
            labels[:], confidence[:] = view[1:]
            yield camera, labels, confidence
            assert np.array_equal(labels, view[1])

    assert same(accumulate_evidence(gaussians, reusing(), [2, 1]), accumulate_evidence(gaussians, views, [2, 1]))


def test_memory_does_not_grow_with_the_views(cloud, monkeypatch):
    monkeypatch.setenv("SPLATBENCH_THREADS", "2")
    gaussians, camera = cloud(width=200, height=200)
    accumulate_evidence(gaussians, [stripes(camera)], [1])
    peaks = []
    for count in (12, 100):
        tracemalloc.start()
        accumulate_evidence(gaussians, (stripes(camera) for _ in range(count)), [1])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("field", ["means", "quats", "scales", "opacities"])
def test_gaussians_that_are_not_finite_count_for_nothing(cloud, rules, field):
    gaussians, camera = cloud()
    values = getattr(gaussians, field).copy()
    values.reshape(len(values), -1)[:20, 0] = np.nan
    values.reshape(len(values), -1)[20:40, -1] = np.nan if field == "opacities" else np.inf
    found = accumulate_evidence(replace(gaussians, **{field: values}), [stripes(camera)], [1], rules)
    wanted = accumulate_evidence(gaussians[40:], [stripes(camera)], [1], rules)
    assert not found.target[:40].any() and not found.other[:40].any()
    np.testing.assert_allclose(found.target[40:], wanted.target, rtol=1e-5)


extremes = st.sampled_from([0, 1e-30, 1e-6, 0.0100001, 0.3, 1, 1e4, 1e15, 3e38])
signed = st.one_of(extremes, extremes.map(lambda value: -value))
degenerate = st.tuples(*[signed] * 2, extremes, *[signed] * 4, *[extremes] * 3, st.sampled_from([0, 1e-30, 0.5, 1]))


@given(rows=st.lists(degenerate, min_size=20, max_size=30), rules=st.sampled_from(RULES))
def test_degenerate_gaussians_never_get_more_than_the_light(rows, rules):
    table = np.array(rows)
    gaussians = Gaussians(table[:, :3], table[:, 3:7], table[:, 7:10], table[:, 10])
    view = stripes(Camera(np.eye(4), np.array([[20, 0, 20.5], [0, 20, 17.5], [0, 0, 1]]), 40, 35))
    for rows in (slice(None), *(slice(row, row + 1) for row in range(5))):
        found = accumulate_evidence(gaussians[rows], [view], [1], rules, device="cpu")
        assert (found.target >= 0).all() and (found.other >= 0).all()
        assert found.target.sum() + found.other.sum() <= 1.0001 * view[2].sum()


def test_nothing_in_gives_nothing_out(cloud):
    gaussians, camera = cloud()
    assert accumulate_evidence(gaussians[:0], [stripes(camera)], [1]).target.shape == (0, 1)
    assert accumulate_evidence(gaussians, [stripes(camera)], []).target.shape == (150, 0)
    assert not accumulate_evidence(gaussians, [], [1]).other.any()


def test_rules_can_keep_centres_outside_the_image():
    view = stripes(Camera(np.eye(4), np.array([[20, 0, 20], [0, 20, 20], [0, 0, 1]]), 40, 40))
    beside = Gaussians([[1.05, 0, 1]], [[1, 0, 0, 0]], [[0.2] * 3], [0.9])
    assert accumulate_evidence(beside, [view], [1], "paper").other == 0
    assert accumulate_evidence(beside, [view], [1], Rules(cut_offs=False, keep_off_image=True)).other > 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": np.zeros((45, 70), int)}, r"view 1: the shape of its labels is \(45, 70\)"),
        ({"labels": np.zeros((70, 45))}, "labels must be integers"),
        ({"confidence": np.ones((70, 45, 1))}, "the shape of its confidence"),
        ({"confidence": np.full((70, 45), np.nan)}, "finite"),
        ({"confidence": np.full((70, 45), -1)}, "not negative"),
        ({"classes": 21}, r"range\(21\)"),
        ({"classes": [1, 1]}, "twice"),
        ({"classes": [65536]}, "65535"),
        ({"classes": ["chair"]}, "'chair'"),
        ({"rules": "papr"}, "did you mean 'paper'"),
        ({"device": "gpu"}, "unknown device"),
    ],
)
def test_bad_input_is_named(cloud, change, message):
    gaussians, camera = cloud()
    _, labels, confidence = good = stripes(camera)
    given = {"labels": labels, "confidence": confidence, "classes": [1]} | change
    views = [good, (camera, given.pop("labels"), given.pop("confidence"))]
    with pytest.raises(InputError, match=message):
        accumulate_evidence(gaussians, views, **given)
