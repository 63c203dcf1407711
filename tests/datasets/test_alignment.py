import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from splatbench.datasets.errors import InputError
from splatbench.datasets.gaussians import Gaussians
from splatbench.datasets.geometry.alignment import check_alignment
from splatbench.datasets.splat_file import SplatPattern
from splatbench.datasets.synthetic.rooms import SyntheticRooms


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """Its walls are symmetric about the origin."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLATBENCH_HOME", str(tmp_path_factory.mktemp("rooms")))
        split = SyntheticRooms(seed=11, count=2, views=12, width=128, height=96)
        scene, other = map(split.scene, split.scene_ids())
        truth = split.truth(scene.id)
    vertices, splat = scene.vertices(), scene.splat.read()
    seen = np.array([np.isin(np.arange(len(vertices)), view.visible) for view in truth.annotate(scene)])
    return SimpleNamespace(
        vertices=vertices,
        seen=seen,
        objects=truth.vertex_labels(scene) >= 0,
        cameras=scene.capture.cameras,
        means=splat.means[splat.opacities > 0.2].astype(float),
        other=other.splat.read().means,
    )


def check(room, means, size=1.0, views=slice(None)):
    """With `size`, the whole scene is a model of the room, as small as a tabletop."""
    count = len(means)
    splat = Gaussians(means * size, np.ones((count, 4)), np.full((count, 3), 0.01), np.ones(count))
    shrink = np.ones((4, 4))
    shrink[:3, 3] = size
    cameras = [replace(camera, world_to_camera=camera.world_to_camera * shrink) for camera in room.cameras]
    check_alignment(splat, room.vertices * size, room.seen[views].any(axis=0), room.objects, cameras, Path("a.ply"))


def roughened(means, seed=0):
    """With 3 cm of noise, a quarter of floaters, and a quarter of far background."""
    rng, extra = np.random.default_rng(seed), (len(means) // 2, 3)
    floaters = rng.uniform(*np.percentile(means, (0.1, 99.9), axis=0), extra)
    return np.vstack([means + rng.normal(0, 0.03, means.shape), floaters, rng.normal(0, 30, extra)])


def with_bare_walls(room):
    on_shell = (np.abs(room.means[:, :2]) > room.vertices[:, :2].max(axis=0) - 0.03).any(axis=1)
    return room.means[~on_shell | (np.arange(len(on_shell)) % 50 == 0)]


@pytest.mark.parametrize("size", [1, 0.2])
def test_aligned_splats_pass_however_rough(room, size):
    broken = np.vstack([room.means, np.full((5, 3), np.nan)])
    for means in (
        broken,
        roughened(room.means),
        roughened(with_bare_walls(room)),
        room.means[::15],
        room.means + 0.015,
    ):
        check(room, means, size)
    check(room, roughened(room.means), size, views=slice(2))


@pytest.mark.parametrize("size", [1, 0.2])
@pytest.mark.parametrize("shift", [(0.1, 0, 0), (0, -0.2, 0), (0, 0, 0.1), (0.17, 0.17, -0.17)])
def test_a_shift_is_measured(room, size, shift):
    with pytest.raises(InputError, match="shifted by") as error:
        check(room, roughened(room.means) + shift, size)
    measured = re.search(r"shifted by \((.*?)\)", str(error.value))[1].split(",")
    np.testing.assert_allclose(np.array(measured, float) / size, shift, atol=0.02)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: p * (-1, -1, 1), "a half turn about z"),
        (lambda p: p[:, [0, 2, 1]] * (1, 1, -1), "when y is up"),
        (lambda p: p[:, [1, 0, 2]] * (1, 1, -1), "ScanNet\\+\\+'s nerfstudio poses"),
        (lambda p: p * (-1, 1, 1), "without the mirroring"),
        (lambda p: p * 1000, "as in millimetres"),
        (lambda p: (p - 1) * 0.245, r"0\.24\d* times .* normalised world.*dataparser"),
        (lambda p: Rotation.from_euler("z", 8, degrees=True).apply(p), "turned by 8 degrees"),
    ],
)
def test_the_cause_is_named(room, change, cause):
    with pytest.raises(InputError, match=rf"a\.ply is not aligned .* m off.*{cause}"):
        check(room, change(roughened(room.means)))


@pytest.mark.parametrize("seed", range(6))
def test_a_random_similarity_is_stopped_and_the_suggested_transform_undoes_it(room, seed):
    rng = np.random.default_rng(seed)
    moved = Rotation.random(rng=rng).apply(room.means) * rng.lognormal(0, 1) + rng.normal(0, 2, 3)
    with pytest.raises(InputError, match="estimated here") as error:
        check(room, moved)
    suggestion = yaml.safe_load(re.search(r"`splat: (.*?)`", str(error.value))[1])
    matrix = np.array(SplatPattern.model_validate(suggestion).transform)
    assert np.linalg.norm(moved @ matrix[:3, :3].T + matrix[:3, 3] - room.means, axis=1).mean() < 0.02


def test_another_scenes_splat_is_stopped(room):
    fog = np.random.default_rng(0).uniform(room.vertices.min(axis=0), room.vertices.max(axis=0), (50_000, 3))
    for means in (room.other, roughened(room.other), fog, np.zeros((1, 3)), np.ones((100, 3))):
        with pytest.raises(InputError, match="another scene's splat"):
            check(room, means)


def test_a_scene_in_which_everything_or_nothing_is_scored_is_checked_too(room):
    for scored in (True, False):
        whole = SimpleNamespace(**vars(room) | {"objects": np.full(len(room.vertices), scored)})
        check(whole, roughened(room.means))
        with pytest.raises(InputError, match="shifted by"):
            check(whole, room.means + np.array([0.15, 0, 0]))
