"""The photometric loss, and the scores of held-out photos. Images are (3, H, W), from 0 to 1."""

import cv2
import numpy as np
import torch

SSIM_SHARE = 0.2
_RADIUS = 5
_WINDOW = cv2.getGaussianKernel(2 * _RADIUS + 1, 1.5, cv2.CV_32F)
_C1, _C2 = 0.01**2, 0.03**2


def loss_gradient(image: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """The gradient of 0.8 L1 + 0.2 (1 - SSIM), written out: autograd would take longer than the rasteriser."""
    mean, target_mean, light, contrast, light_norm, contrast_norm = _ssim_terms(image, target)
    scale = (light_norm * contrast_norm).reciprocal_()
    similarity = (light * contrast).mul_(scale)
    # The similarity's derivatives by the local means of image x target (halved), image^2 (negated), image (halved).
    by_product, by_square = light * scale, similarity / contrast_norm
    by_mean = contrast.sub_(light).mul_(scale).mul_(target_mean)
    by_mean.addcmul_(mean, torch.addcdiv(by_square, similarity, light_norm, value=-1))
    gradient = _blur(by_mean).addcmul_(_blur(by_product), target).addcmul_(_blur(by_square), image, value=-1)
    gradient.mul_(-2 * SSIM_SHARE / image.numel())
    return gradient.add_((image - target).sign_(), alpha=(1 - SSIM_SHARE) / image.numel())


def psnr(image: torch.Tensor, target: torch.Tensor, valid: torch.Tensor) -> float:
    return float(-10 * (image - target)[:, valid].square().mean().clamp(min=1e-10).log10())


def ssim(image: torch.Tensor, target: torch.Tensor, valid: torch.Tensor) -> float:
    """With an 11 x 11 Gaussian window and zeros beyond the edges, as 3D Gaussian Splatting reports it."""
    _, _, light, contrast, light_norm, contrast_norm = _ssim_terms(image, target)
    return float((light * contrast / (light_norm * contrast_norm))[:, valid].mean())


def _ssim_terms(image: torch.Tensor, target: torch.Tensor) -> tuple[torch.Tensor, ...]:
    mean, target_mean = _blur(image), _blur(target)
    light = (mean * target_mean).mul_(2).add_(_C1)
    light_norm = (mean * mean).addcmul_(target_mean, target_mean).add_(_C1)
    contrast = _blur(image * target).mul_(2).sub_(light).add_(_C1 + _C2)
    contrast_norm = _blur((image * image).addcmul_(target, target)).sub_(light_norm).add_(_C1 + _C2)
    return mean, target_mean, light, contrast, light_norm, contrast_norm


def _blur(planes: torch.Tensor) -> torch.Tensor:
    if planes.is_cuda:
        return _blur_by_convolution(planes)
    blurred = np.empty(planes.shape, np.float32)
    for plane, result in zip(planes.numpy(), blurred, strict=True):
        cv2.sepFilter2D(plane, -1, _WINDOW, _WINDOW, result, borderType=cv2.BORDER_CONSTANT)
    return torch.from_numpy(blurred)


def _blur_by_convolution(planes: torch.Tensor) -> torch.Tensor:
    window = planes.new_tensor(_WINDOW).expand(len(planes), 1, -1, 1).contiguous()
    down = torch.conv2d(planes[None], window, padding=(_RADIUS, 0), groups=len(planes))
    return torch.conv2d(down, window.transpose(2, 3), padding=(0, _RADIUS), groups=len(planes))[0]
