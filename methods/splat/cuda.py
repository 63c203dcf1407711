"""Pictures and evidence on gsplat's CUDA kernels."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from ...datasets.camera import Camera
from ...datasets.gaussians import Gaussians
from ..gpu import gpu_turn
from .ballots import Ballot
from .evidence import Evidence
from .frustum import NEAR
from .projection import LOW_PASS
from .tally import add_votes

_DEVICE = "cuda"
_CHANNELS = 32


def run_gsplat(
    means: torch.Tensor,
    quats: torch.Tensor,
    scales: torch.Tensor,
    opacities: torch.Tensor,
    colours: torch.Tensor,
    camera: Camera,
    **options: Any,
) -> tuple[torch.Tensor, torch.Tensor, dict[str, Any]]:
    """Channels (C, H, W) over black, alpha (1, H, W) and gsplat's record, from colours (N, C) or SH (N, K, 3)."""
    import gsplat

    pose, intrinsics = (means.new_tensor(matrix[None]) for matrix in (camera.world_to_camera, camera.intrinsics))
    options |= {"near_plane": NEAR, "eps2d": LOW_PASS, "packed": True}
    options["sh_degree"] = math.isqrt(colours.shape[1]) - 1 if colours.ndim == 3 else None
    image, alpha, info = gsplat.rasterization(
        means, quats, scales, opacities, colours.contiguous(), pose, intrinsics, camera.width, camera.height, **options
    )
    return image[0].permute(2, 0, 1), alpha[0].permute(2, 0, 1), info


@gpu_turn()
def draw(gaussians: Gaussians, camera: Camera, colours: np.ndarray) -> np.ndarray:
    """(channels + 2, H, W): the weighted sums of the colours, of the depths and of 1."""
    means, quats, scales, opacities = _upload(gaussians)
    values = torch.tensor(colours, device=_DEVICE)
    image, alpha, _ = run_gsplat(means, quats, scales, opacities, values, camera, render_mode="RGB+D")
    return torch.cat([image, alpha]).cpu().numpy()


@gpu_turn()
def add_evidence(gaussians: Gaussians, ballots: Iterable[Ballot], evidence: Evidence) -> None:
    """An image is linear in the Gaussians' colours, so their gradient is the weighted sum of the pixels' votes."""
    means, quats, scales, opacities = _upload(gaussians)
    for ballot in ballots:
        columns, confidence = (torch.from_numpy(image).to(_DEVICE) for image in (ballot.columns, ballot.confidence))
        ids, parts = torch.empty(0), []
        for chunk in torch.arange(len(ballot.voting) + 1, device=_DEVICE).split(_CHANNELS):
            with torch.inference_mode(False), torch.enable_grad():
                colours = torch.zeros(len(means), len(chunk), device=_DEVICE, requires_grad=True)
                image, _, info = run_gsplat(means, quats, scales, opacities, colours, ballot.camera)
                (votes,) = torch.autograd.grad(image, colours, (columns == chunk[:, None, None]) * confidence)
            ids = info["gaussian_ids"]
            parts.append(votes[ids])
        votes = torch.cat(parts, 1).cpu().numpy()
        add_votes(ids.int().cpu().numpy(), votes, ballot.voting, evidence.target, evidence.other)


def _upload(gaussians: Gaussians) -> list[torch.Tensor]:
    """The geometry on the GPU, with degenerate Gaussians treated as on the CPU."""
    fields = gaussians.means, gaussians.quats, gaussians.scales, gaussians.opacities
    means, quats, scales, opacities = (torch.tensor(field, device=_DEVICE) for field in fields)
    finite = torch.cat([means, quats, scales, opacities[:, None]], 1).isfinite().all(1)
    means, quats, scales, opacities = (field.nan_to_num(0, 0, 0) for field in (means, quats, scales, opacities))
    quats[:, 0] += (quats == 0).all(1)
    return [means, quats, scales, opacities * finite]
