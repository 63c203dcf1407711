import numpy as np
import pytest

from splatbench.datasets import Camera

torch = pytest.importorskip("torch")
from splatbench.methods.splat.differentiable import rasterise  # noqa: E402

FIELDS = ("means", "quats", "scales", "opacities", "sh")


def leaves(gaussians, dtype=torch.float32):
    return [torch.tensor(getattr(gaussians, name), dtype=dtype, requires_grad=True) for name in FIELDS]


def error(found, wanted):
    return float((found - wanted).abs().sum() / wanted.abs().sum())


@pytest.mark.parametrize("degree", range(5))
def test_gradients_equal_autograd_on_the_plain_twin(cloud, twin, degree):
    gaussians, camera = cloud(seed=degree, degree=degree)
    ours, plain = leaves(gaussians), leaves(gaussians, torch.float64)
    image, info = rasterise(*ours, camera)
    wanted, centres = twin(*plain, camera)
    centres.retain_grad()
    weights = torch.randn(image.shape, generator=torch.Generator().manual_seed(0)) + 0.3
    (image * weights).sum().backward()
    (wanted[[0, 1, 2, 4]] * weights).sum().backward()
    assert error(image.detach(), wanted[[0, 1, 2, 4]].detach()) < 1e-4
    for name, found, expected in zip(FIELDS, ours, plain, strict=True):
        assert error(found.grad, expected.grad) < 1e-3, name
    assert error(info["means2d"].grad, centres.grad[info["gaussian_ids"]]) < 1e-3


def test_absgrad_sums_the_magnitude_of_each_pixels_pull(cloud, twin):
    gaussians, camera = cloud(count=40, width=9, height=7)
    image, info = rasterise(*leaves(gaussians), camera)
    image[0].sum().backward()
    wanted, centres = twin(*leaves(gaussians, torch.float64), camera)
    pulls = sum(torch.autograd.grad(pixel, centres, retain_graph=True)[0].abs() for pixel in wanted[0].flatten())
    assert error(info["means2d"].absgrad, pulls[info["gaussian_ids"]]) < 1e-3


def test_radii_bound_the_visible_ellipse():
    camera = Camera(np.eye(4), np.array([[100, 0, 32], [0, 100, 32], [0, 0, 1]]), 64, 64)
    fields = [[0, 0, 1]], [[1, 0, 0, 0]], [[0.02, 0.05, 0]], [0.5], [[[0, 0, 0]]]
    _, info = rasterise(*(torch.tensor(field, dtype=torch.float32) for field in fields), camera)
    assert info["radii"].max() == np.ceil(np.sqrt(2 * np.log(0.5 * 255) * (5**2 + 0.3)))


def test_gradients_do_not_depend_on_the_threads(cloud, monkeypatch):
    gaussians, camera = cloud(height=200)
    results = []
    for threads in "13":
        monkeypatch.setenv("SPLATBENCH_THREADS", threads)
        fields = leaves(gaussians)
        rasterise(*fields, camera)[0].square().sum().backward()
        results.append(torch.cat([field.grad.flatten() for field in fields]))
    assert torch.equal(*results)


def test_a_view_of_nothing_has_zero_gradients(cloud):
    gaussians, camera = cloud()
    fields = leaves(gaussians[:3])
    rasterise(*fields, camera)[0].sum().backward()
    assert not any(field.grad.any() for field in fields)


def test_fields_of_different_lengths_are_refused(cloud):
    gaussians, camera = cloud()
    *geometry, sh = leaves(gaussians)
    with pytest.raises(ValueError, match="shapes"):
        rasterise(*geometry, sh[:5], camera)
