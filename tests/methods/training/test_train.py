import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from splatbench.bench.cache import workspace_cache
from splatbench.datasets import Capture, InputError, read_capture, read_splat
from splatbench.datasets.synthetic.stage import look_at
from splatbench.methods.splat import render
from splatbench.methods.training import TrainSettings, train, trained_splat
from splatbench.methods.training.recipes import RECIPES

CENTRE = np.array([5, -3, 2])


class Stopped(Exception):
    pass


def stop_at(last):
    def track(steps, description):
        yield from range(steps.start, last)
        raise Stopped

    return track


@pytest.fixture
def run(tmp_path):
    def run(capture, track=lambda steps, description: steps, images=None, **settings):
        report = train(
            capture, TrainSettings(**settings), tmp_path / "splat.ply", tmp_path / "state", track, images=images
        )
        return report, read_splat(tmp_path / "splat.ply")

    return run


@pytest.fixture
def eager(monkeypatch):
    """The papers' presets, densifying and resetting within a few steps, with a checkpoint after each."""
    pytest.importorskip("gsplat")
    monkeypatch.setattr("splatbench.methods.training.loop.CHECKPOINT_SECONDS", 0)
    for name in ("lifter", "physgs"):
        changes = {"iterations": 40, "densify_every": 4, "reset_every": 16, "grow_gradient": 1e-5, "max_scale": 1}
        monkeypatch.setitem(RECIPES, name, replace(RECIPES[name], **changes))


@pytest.mark.parametrize(("start", "unit"), [("points", 1), ("depth", 1000), ("silhouettes", 0.1), ("random", 1)])
def test_learns_the_ball_in_its_own_frame_and_units(ball, run, start, unit):
    report, splat = run(ball(start, unit), iterations=150, max_gaussians=1000)
    assert (report.start, report.held_out, report.trained_on) == (start, ("0", "8", "16"), 14)
    assert report.psnr > 21 and report.ssim > 0.8
    assert report.gaussians == len(splat) <= 1000
    bright = (splat.opacities > 0.3) & (splat.sh[:, 0].max(1) > -0.5)
    assert np.median(np.linalg.norm(splat.means[bright] / unit - CENTRE, axis=1)) == pytest.approx(1, abs=0.2)


def test_the_report_scores_the_written_file_on_unseen_photos(capture, run):
    images = [frame.image() if index % 8 else 255 - frame.image() for index, frame in enumerate(capture.frames)]
    report, splat = run(capture, images=images, iterations=20)
    errors = [render(splat, capture.cameras[index]).colour.clip(0, 1) - images[index] / 255 for index in (0, 8, 16)]
    assert report.psnr == pytest.approx(np.mean([-10 * np.log10(np.mean(error**2)) for error in errors]), abs=0.01)
    if report.device == "cpu":
        assert np.array_equal(run(capture, iterations=20)[1].sh, splat.sh)


def test_silhouettes_leave_the_background_empty(ball, run):
    capture = ball("silhouettes")
    alpha = render(run(capture, iterations=100, max_gaussians=1000)[1], capture.cameras[0]).alpha
    inside = capture.frames[0].silhouette()
    assert alpha[inside].mean() > 0.9 and alpha[~inside].mean() < 0.03


def test_masked_pixels_have_no_effect(capture, run, tmp_path):
    mask = np.full((48, 64), 255, np.uint8)
    mask[11:31, 21:39] = 0
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    masked = replace(
        capture, frames=tuple(replace(frame, valid_mask=tmp_path / "mask.png") for frame in capture.frames)
    )
    smeared = [frame.image() | ~mask[..., None] for frame in capture.frames]
    (report, splat), (smeared_report, other) = (
        run(masked, images=i, iterations=20, device="cpu") for i in (None, smeared)
    )
    assert report == smeared_report and np.array_equal(splat.sh, other.sh)


def test_substituted_images_recolour_the_splat(capture, run):
    red = [frame.image().any(2)[..., None] * np.uint8([255, 0, 0]) for frame in capture.frames]
    splat = run(capture, images=red, iterations=200)[1]
    assert render(splat, capture.cameras[0]).colour[24, 32] == pytest.approx([1, 0, 0], abs=0.15)


@pytest.mark.parametrize("preset", ["lifter", "physgs"])
def test_a_resumed_run_ends_as_an_unbroken_one_on_any_threads(capture, run, eager, tmp_path, monkeypatch, preset):
    settings = {"preset": preset, "max_gaussians": 900, "device": "cpu"}
    report, whole = run(capture, **settings)
    assert 300 < len(whole) <= 900 and whole.sh.shape[1] == 16
    monkeypatch.setenv("SPLATBENCH_THREADS", "3")
    for last in (6, 18):
        with pytest.raises(Stopped):
            run(capture, stop_at(last), **settings)
    resumed_report, resumed = run(capture, **settings)
    assert resumed_report == replace(report, resumed_at=18)
    assert np.array_equal(resumed.means, whole.means) and np.array_equal(resumed.sh, whole.sh)
    assert not list((tmp_path / "state").iterdir())


def test_only_a_whole_checkpoint_of_the_same_run_is_resumed(capture, run, eager, tmp_path):
    with pytest.raises(Stopped):
        run(capture, stop_at(3), iterations=5)
    assert not (tmp_path / "splat.ply").exists()
    darker = [frame.image() // 2 for frame in capture.frames]
    for change in ({"seed": 1}, {"iterations": 6}, {"holdout": 4}, {"resolution": 32}, {"images": darker}):
        assert run(capture, **{"iterations": 5} | change)[0].resumed_at == 0
    (checkpoint,) = (tmp_path / "state").iterdir()
    checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    assert run(capture, iterations=5)[0].resumed_at == 0


def test_opacities_are_reset(capture, run, eager, tmp_path):
    with pytest.raises(Stopped):
        run(capture, stop_at(17), preset="lifter", max_gaussians=300)
    with np.load(next((tmp_path / "state").iterdir())) as state:
        assert 1 / (1 + np.exp(-state["opacities"].max())) == pytest.approx(0.01)


def test_torch_is_left_as_it_was(capture, run):
    import torch

    threads, random_state = torch.get_num_threads(), torch.get_rng_state()
    run(capture, iterations=2)
    assert torch.get_num_threads() == threads and torch.equal(torch.get_rng_state(), random_state)


def test_one_photo_is_enough_to_run(capture, run):
    report, splat = run(Capture(capture.frames[:1]), iterations=5, max_gaussians=200)
    assert (report.psnr, report.trained_on, report.start) == (None, 1, "random")
    assert np.isfinite(splat.means).all()


def test_the_cached_step_trains_once_on_all_photos(capture):
    cache, settings = workspace_cache(), TrainSettings(iterations=3)
    splat = trained_splat(cache, capture, settings, downscale=2)
    report, written = json.loads(splat.path.with_name("report.json").read_text()), splat.path.stat().st_mtime_ns
    assert (report["trained_on"], report["size"], report["gaussians"]) == (17, [32, 24], len(splat.read()))
    assert trained_splat(workspace_cache(), capture, settings, 2.0).path.stat().st_mtime_ns == written
    assert trained_splat(cache, capture, settings).path != splat.path


def test_bad_input_is_refused_before_training(capture, run, tmp_path):
    with pytest.raises(InputError, match="no photos"):
        run(Capture(()))
    with pytest.raises(InputError, match="17 frames, but 1 images"):
        run(capture, images=[capture.frames[0].image()])
    with pytest.raises(InputError, match="the image for '0' must be uint8"):
        run(capture, images=[frame.image() / 255 for frame in capture.frames])
    (tmp_path / "file").touch()
    for out, message in ((tmp_path, "is a folder"), (tmp_path / "file/splat.ply", "can't be written to")):
        with pytest.raises(InputError, match=message):
            train(capture, TrainSettings(), out, tmp_path)


def test_real_photos(shared, run):
    pytest.importorskip("gsplat")
    report, _ = run(read_capture(shared / "data/captures/plush"), iterations=200, resolution=99, max_gaussians=5000)
    assert report.size == (99, 74) and report.psnr > 21


@pytest.mark.parametrize("sh_degree", [0, 1])
def test_blank_photos_and_cameras_that_only_turn_give_a_finite_splat(capture, run, eager, sh_degree):
    frames = tuple(
        replace(frame, camera=look_at(np.zeros(3), frame.camera.centre - CENTRE, 64, 48, 80))
        for frame in capture.frames
    )
    blank = [np.zeros((48, 64, 3), np.uint8)] * 17
    report, splat = run(Capture(frames), images=blank, preset="lifter", sh_degree=sh_degree, max_gaussians=100)
    assert report.psnr > 40 and np.isfinite(splat.means).all()
