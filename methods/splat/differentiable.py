"""A rasteriser for torch: gsplat's for tensors on a GPU, ours for tensors on the CPU."""

from typing import Any

import numpy as np
import torch

from ...datasets.camera import Camera
from .cuda import run_gsplat
from .painting import paint
from .painting_gradient import PULL_X, RED, paint_backward
from .projection import REACH, U_DX, U_DY, V_DX, WHITENING, Projection, project
from .projection_gradient import project_backward
from .rules import GSPLAT
from .shading import shade, shade_backward


def rasterise(
    means: torch.Tensor,
    quats: torch.Tensor,
    scales: torch.Tensor,
    opacities: torch.Tensor,
    sh: torch.Tensor,
    camera: Camera,
) -> tuple[torch.Tensor, dict[str, Any]]:
    """Draw the fields of `Gaussians` as RGB over black and alpha, (4, H, W), with gradients for all five.

    The second result is what gsplat's densification strategies read, in their packed form.
    """
    if means.is_cuda:
        colour, alpha, info = run_gsplat(means, quats, scales, opacities, sh, camera, absgrad=True)
        return torch.cat([colour, alpha]), info
    fields = [field.float().contiguous() for field in (means, quats, scales, opacities, sh)]
    shapes = [tuple(field.shape) for field in fields]
    if [*shapes[:4], shapes[4][:1]] != [(len(means), *row) for row in ((3,), (4,), (3,), (), ())]:
        raise ValueError(f"the shapes must be (N, 3), (N, 4), (N, 3), (N,) and (N, K, 3), not {shapes}")
    arrays = [field.detach().numpy() for field in fields]
    projection = project(arrays[0], arrays[1], arrays[2], arrays[3], camera, GSPLAT)
    centres = torch.from_numpy(projection.ellipses[:, :2]).requires_grad_()
    info = {
        "means2d": centres,
        "gaussian_ids": torch.from_numpy(projection.ids).long(),
        "radii": torch.from_numpy(_radii(projection)),
        "width": camera.width,
        "height": camera.height,
        "n_cameras": 1,
    }
    image: Any = _Rasterise.apply(projection, centres, *fields)
    return image[:, : camera.height, : camera.width], info


def _radii(projection: Projection) -> np.ndarray:
    """(M, 1) the larger of each ellipse's half width and half height, in whole pixels."""
    v_dx, u_dx, u_dy, reach = (projection.ellipses[:, field] for field in (V_DX, U_DX, U_DY, REACH))
    with np.errstate(all="ignore"):
        return np.ceil(np.sqrt(reach * np.maximum(1, (v_dx**2 + u_dx**2) / u_dy**2)) / v_dx)[:, None]


class _Rasterise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, projection: Projection, centres: torch.Tensor, *fields: torch.Tensor) -> torch.Tensor:
        colours = shade(projection, fields[0].detach().numpy(), fields[4].detach().numpy())
        values = np.ones((len(colours), 4), np.float32)
        values[:, :3] = colours
        planes, bands = paint(projection, values)
        image = torch.from_numpy(planes)
        ctx.save_for_backward(*fields, image)
        ctx.drawn = projection, bands, colours, centres
        return image

    @staticmethod
    def backward(ctx: Any, *d_outputs: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        projection, bands, colours, centres = ctx.drawn
        means, quats, scales, _, sh, image = (tensor.detach().numpy() for tensor in ctx.saved_tensors)
        sums = paint_backward(projection, bands, colours, image, d_outputs[0].contiguous().numpy())
        d_means, d_quats, d_scales, d_opacities, d_centres = project_backward(projection, means, quats, scales, sums)
        d_sh = shade_backward(projection, means, sh, sums[:, RED:] * (colours > 0), d_means)
        centres.absgrad = torch.from_numpy(WHITENING * sums[:, PULL_X:RED])
        return None, *map(torch.from_numpy, (d_centres, d_means, d_quats, d_scales, d_opacities, d_sh))
