from dataclasses import replace

import numpy as np
import pytest
from scipy.special import sph_harm_y

from splatbench.datasets import Camera, Gaussians, InputError
from splatbench.methods.splat import render

AHEAD = Camera(np.eye(4), np.array([[20, 0, 10.5], [0, 20, 10.5], [0, 0, 1]]), 21, 21)


@pytest.mark.parametrize("channels", [None, 1, 37])
def test_equals_the_plain_twin(cloud, twin, channels):
    import torch

    gaussians, camera = cloud(count=80, seed=5)
    colours = channels and np.random.default_rng(0).normal(size=(80, channels))
    background = np.linspace(0.2, 1, channels or 3)
    fields = gaussians.means, gaussians.quats, gaussians.scales, gaussians.opacities
    tensors = [torch.tensor(field).double() for field in (*fields, colours if channels else gaussians.sh)]
    *sums, depth, alpha = twin(*tensors, camera)[0].numpy()
    picture = render(gaussians, camera, colours=colours, background=background)
    assert np.abs(picture.colour - np.stack(sums, 2) - (1 - alpha[..., None]) * background).mean() < 1e-5
    assert np.abs(picture.alpha - alpha).mean() < 1e-5
    assert np.abs(picture.depth - depth / np.maximum(alpha, 1e-10)).mean() < 1e-4


def test_two_layers_blend_front_to_back():
    layers = Gaussians([[0, 0, 4], [0, 0, 2]], [[1, 0, 0, 0]] * 2, np.full((2, 3), 0.1), [1, 0.25])
    picture = render(layers, AHEAD, colours=np.eye(2), background=0.5)
    far, near = 0.75 * 0.999, 0.25
    assert picture.colour[10, 10] == pytest.approx(np.array([far, near]) + 0.5 * 0.75 * 0.001, abs=1e-6)
    assert picture.depth[10, 10] == pytest.approx((4 * far + 2 * near) / (far + near))
    assert (picture.alpha[0, 0], picture.depth[0, 0], *picture.colour[0, 0]) == (0, 0, 0.5, 0.5)


def test_harmonics_of_a_high_degree_equal_scipys():
    sh = np.random.default_rng(0).normal(0, 0.05, (1, 49, 3))
    gaussian = Gaussians([[0.3, -0.2, 1]], [[0, 0, 0, 0]], [[0, 0, 0]], [0.5], sh)
    polar, azimuth = np.arctan(np.hypot(0.3, 0.2)), np.arctan2(-0.2, 0.3)
    values = [(m, sph_harm_y(n, abs(m), polar, azimuth)) for n in range(7) for m in range(-n, n + 1)]
    basis = [(value.imag if m < 0 else value.real) * (np.sqrt(2) if m else 1) for m, value in values]
    assert render(gaussian, AHEAD).colour[6, 16] == pytest.approx(0.5 * (0.5 + basis @ sh[0]), rel=1e-4)


def test_no_gaussians_leave_the_background(cloud):
    assert (render(cloud()[0][:0], AHEAD, background=(0, 1, 0)).colour == (0, 1, 0)).all()


def test_a_broken_colour_spoils_no_pixel(cloud):
    gaussians, camera = cloud()
    gaussians.sh[10:20], gaussians.sh[20:30, 0] = np.nan, np.inf
    assert np.isfinite(render(gaussians, camera, device="cpu").colour).all()


def test_bad_input_is_named(cloud):
    gaussians, camera = cloud()
    for splat, options, message in [
        (replace(gaussians, sh=None), {}, "no colours"),
        (replace(gaussians, sh=gaussians.sh[:, :5]), {}, "sh must have the shape"),
        (gaussians, {"colours": np.ones(150)}, r"\(150, channels\)"),
        (gaussians, {"colours": np.full((150, 1), np.nan)}, "finite"),
        (gaussians, {"background": (0, 1)}, "one number or 3"),
    ]:
        with pytest.raises(InputError, match=message):
            render(splat, camera, **options)
