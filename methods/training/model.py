"""The Gaussians being trained, with their optimisers and gsplat's densification."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gsplat.strategy import DefaultStrategy
from gsplat.strategy.ops import reset_opa
from scipy.spatial import KDTree

from ...datasets.camera import Camera
from ...datasets.gaussians import Gaussians, sh_of_colours
from ..splat.differentiable import rasterise
from .recipes import Recipe
from .start import Start

_START_OPACITY = 0.1
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


def starting_state(start: Start, recipe: Recipe) -> dict[str, np.ndarray]:
    """Faint spheres, each as wide as the gaps to its three nearest neighbours."""
    count = len(start.positions)
    gaps = KDTree(start.positions).query(start.positions, 4)[0]
    sizes = np.sqrt(np.square(gaps).sum(1) / 3).clip(min=1e-4 * start.scene_size)
    return {
        "means": start.positions,
        "quats": np.tile([1, 0, 0, 0], (count, 1)),
        "scales": np.log(sizes)[:, None].repeat(3, 1),
        "opacities": np.full(count, np.log(_START_OPACITY / (1 - _START_OPACITY))),
        "sh0": sh_of_colours(start.colours / 255),
        "shN": np.zeros((count, (recipe.sh_degree + 1) ** 2 - 1, 3)),
    }


class _Densifier(DefaultStrategy):
    """gsplat's strategy, with a budget and with the opacity reset that its version 1.5.3 skips by mistake."""

    budget: int | None = None

    def step_post_backward(
        self, params: Any, optimizers: Any, state: Any, step: int, info: Any, packed: bool = True
    ) -> None:
        super().step_post_backward(params, optimizers, state, step, info, packed)
        if 0 < step < self.refine_stop_iter and step % self.reset_every == 0:
            reset_opa(params, optimizers, state, 2 * self.prune_opa)

    def _grow_gs(self, params: Any, optimizers: Any, state: Any, step: int) -> tuple[int, int]:
        room = len(params["means"]) if self.budget is None else max(0, self.budget - len(params["means"]))
        if room < len(params["means"]):  # Only those that are pulled hardest may grow.
            pull = state["grad2d"] / state["count"].clamp_min(1)
            passed_over = pull.argsort(descending=True, stable=True)[room:]
            state["grad2d"][passed_over] = 0
            if "radii" in state:
                state["radii"][passed_over] = 0
        return super()._grow_gs(params, optimizers, state, step)


class Model:
    def __init__(
        self, state: Mapping[str, np.ndarray], recipe: Recipe, scene_size: float, views: int, device: str
    ) -> None:
        """`state` comes from `starting_state` or from `state()`."""
        self.recipe, self.scene_size = recipe, scene_size
        tensors = {name: torch.tensor(array, dtype=torch.float32, device=device) for name, array in state.items()}
        rates = {
            "means": 0.0,
            "quats": recipe.quats_rate,
            "scales": recipe.scales_rate,
            "opacities": recipe.opacities_rate,
            "sh0": recipe.colour_rate,
            "shN": recipe.colour_rate / 20,
        }
        self.params = {name: torch.nn.Parameter(tensors[name]) for name in rates}
        self.optimisers: dict[str, torch.optim.Optimizer] = {}
        for name, param in self.params.items():
            self.optimisers[name] = torch.optim.Adam([param], rates[name], eps=1e-15, fused=True)
            if f"{name}.step" in tensors:
                self.optimisers[name].state[param] = {moment: tensors[f"{name}.{moment}"] for moment in _MOMENTS}
        self.densifier = _Densifier(
            grow_grad2d=recipe.grow_gradient,
            prune_scale3d=recipe.max_scale,
            refine_scale2d_stop_iter=round(recipe.screen_size_until * recipe.iterations),
            refine_start_iter=round(recipe.densify_during[0] * recipe.iterations),
            refine_stop_iter=round(recipe.densify_during[1] * recipe.iterations),
            reset_every=recipe.reset_every,
            refine_every=recipe.densify_every,
            pause_refine_after_reset=min(views + 100, recipe.reset_every // 2) if recipe.settle_after_reset else 0,
            absgrad=recipe.absgrad,
        )
        self.densifier.budget = recipe.max_gaussians
        self.statistics = self.densifier.initialize_state(scene_size)
        self.statistics |= {name: tensors[name] for name in self.statistics if name in tensors}

    def draw(self, camera: Camera, step: int) -> tuple[torch.Tensor, dict[str, Any]]:
        """RGB over black and alpha, with the harmonics that this step has reached."""
        degree = min(self.recipe.sh_degree, int(step / (self.recipe.share_per_degree * self.recipe.iterations)))
        image, info = rasterise(*self._activated(degree), camera)
        info["means2d"].retain_grad()
        return image, info

    def learn(self, step: int, info: dict[str, Any]) -> None:
        """Follow the gradients of the last drawing; then grow and prune, if it is time to."""
        first, last = self.recipe.means_rate
        rate = self.scene_size * first * (last / first) ** (step / self.recipe.iterations)
        self.optimisers["means"].param_groups[0]["lr"] = rate
        for optimiser in self.optimisers.values():
            optimiser.step()
            optimiser.zero_grad()
        self.densifier.step_post_backward(self.params, self.optimisers, self.statistics, step, info)

    def state(self) -> dict[str, np.ndarray]:
        tensors = {name: value for name, value in self.statistics.items() if torch.is_tensor(value)} | self.params
        for name, param in self.params.items():
            tensors |= {f"{name}.{key}": value for key, value in self.optimisers[name].state.get(param, {}).items()}
        return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}

    def gaussians(self) -> Gaussians:
        return Gaussians(*(field.detach().cpu().numpy() for field in self._activated(self.recipe.sh_degree)))

    def _activated(self, degree: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
        params, rest = self.params, (degree + 1) ** 2 - 1
        sh = torch.cat([params["sh0"], params["shN"][:, :rest]], 1) if degree else params["sh0"]
        return params["means"], params["quats"], params["scales"].exp(), params["opacities"].sigmoid(), sh
