import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

torch = pytest.importorskip("torch")
from splatbench.methods.training import loss  # noqa: E402


def plain_ssim(x, y, blur):
    mean_x, mean_y = blur(x), blur(y)
    variances, covariance = blur(x * x) - mean_x**2 + blur(y * y) - mean_y**2, blur(x * y) - mean_x * mean_y
    return (
        (2 * mean_x * mean_y + 1e-4) * (2 * covariance + 9e-4) / (mean_x**2 + mean_y**2 + 1e-4) / (variances + 9e-4)
    ).mean()


@pytest.fixture(params=[(30, 41), (4, 3)])
def pair(request):
    image, noise = torch.rand(2, 3, *request.param, generator=torch.Generator().manual_seed(0))
    return image, 0.6 * image + 0.3 * noise


def test_scores_equal_their_definitions(pair):
    valid = torch.ones(pair[0].shape[1:], dtype=torch.bool)
    x, y = (image.double().numpy() for image in pair)
    wanted = plain_ssim(x, y, lambda image: gaussian_filter(image, 1.5, mode="constant", radius=5, axes=(1, 2)))
    assert loss.ssim(*pair, valid) == pytest.approx(wanted, rel=1e-5)
    assert loss.psnr(*pair, valid) == pytest.approx(-10 * np.log10(np.mean((x - y) ** 2)), rel=1e-5)


def test_the_gradient_equals_autograd_through_the_blur_that_a_gpu_uses(pair):
    image, target = pair[0].double().requires_grad_(), pair[1].double()
    (0.8 * (image - target).abs().mean() + 0.2 * (1 - plain_ssim(image, target, loss._blur_by_convolution))).backward()
    torch.testing.assert_close(loss.loss_gradient(*pair), image.grad.float(), rtol=1e-3, atol=1e-7)
