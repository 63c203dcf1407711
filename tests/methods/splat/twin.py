"""gsplat's rules in plain PyTorch, on gsplat's own PyTorch projection and harmonics. An oracle and a speed baseline."""

import math

import torch
from gsplat.cuda._torch_impl import _fully_fused_projection, _quat_scale_to_covar_preci, _spherical_harmonics


def rasterise(means, quats, scales, opacities, colours, camera, tile=None):
    """(channels + 2, H, W) sums of colour, depth and 1, and the image centres. Without `tile`, nothing is culled."""
    pose, intrinsics = (means.new_tensor(matrix[None]) for matrix in (camera.world_to_camera, camera.intrinsics))
    covariances = _quat_scale_to_covar_preci(quats, scales, compute_preci=False)[0]
    projected = _fully_fused_projection(means, covariances, pose, intrinsics, camera.width, camera.height)
    radii, centres, depths, conics = (field[0] for field in projected[:4])
    if colours.ndim == 3:
        degree, directions = math.isqrt(colours.shape[1]) - 1, means - means.new_tensor(camera.centre)
        colours = (_spherical_harmonics(degree, directions, colours) + 0.5).clamp(min=0)
    order = depths.argsort(stable=True)
    order = order[((radii > 0).all(1) if tile else depths > 0.01)[order]]
    table = torch.cat([centres, conics, opacities[:, None], colours, depths[:, None], depths[:, None] ** 0], 1)[order]
    if not tile:
        return _composite(table, range(camera.width), range(camera.height)), centres
    low, high = (centres - radii)[order].detach(), (centres + radii)[order].detach()
    strips = []
    for top in range(0, camera.height, tile):
        in_strip = (high[:, 1] > top) & (low[:, 1] < top + tile)
        strip, strip_low, strip_high = table[in_strip], low[in_strip, 0], high[in_strip, 0]
        tiles = [
            _composite(
                strip[(strip_high > left) & (strip_low < left + tile)], range(left, left + tile), range(top, top + tile)
            )
            for left in range(0, camera.width, tile)
        ]
        strips.append(torch.cat(tiles, 2))
    return torch.cat(strips, 1)[:, : camera.height, : camera.width], centres


def _composite(table, xs, ys):
    x, y, a, b, c, opacity = table[:, :6, None, None].unbind(1)
    dx, dy = table.new_tensor(xs) + 0.5 - x, table.new_tensor(ys)[:, None] + 0.5 - y
    power = -0.5 * (a * dx * dx + c * dy * dy) - b * dx * dy
    alpha = (opacity * power.clamp(min=-20).exp()).clamp(max=0.999).flatten(1)
    alpha = alpha * (alpha >= 1 / 255)
    light = torch.cat([alpha.new_ones(1, alpha.shape[1]), 1 - alpha]).cumprod(0)
    return (table[:, 6:].T @ (alpha * light[:-1] * (light[1:] > 1e-4))).unflatten(1, (len(ys), len(xs)))
