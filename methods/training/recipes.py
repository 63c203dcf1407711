"""What each preset does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """The defaults are those of the original 3D Gaussian Splatting. A share is a fraction of the iterations."""

    iterations: int = 30_000
    resolution: int = 1600
    sh_degree: int = 3
    max_gaussians: int | None = None
    max_start_points: int | None = None
    share_per_degree: float = 1 / 30
    """How long each degree of the harmonics waits for the one before."""
    halved_until: tuple[float, ...] = ()
    """The photos' sides are halved once for each of these shares that has not passed."""
    random_background: bool = False
    """Else it is black. Behind a silhouette it is always random."""

    means_rate: tuple[float, float] = (1.6e-4, 1.6e-6)
    """At the first and last step, in scene sizes."""
    scales_rate: float = 5e-3
    quats_rate: float = 1e-3
    opacities_rate: float = 0.05
    colour_rate: float = 2.5e-3

    densify_during: tuple[float, float] = (1 / 60, 0.5)
    densify_every: int = 100
    grow_gradient: float = 2e-4
    absgrad: bool = False
    screen_size_until: float = 0.0
    """Until this share, Gaussians that are large in an image are split or pruned."""
    max_scale: float = 0.1
    """In scene sizes. Larger Gaussians are pruned after the first reset."""
    reset_every: int = 3000
    """Steps between resets of the opacities, while densifying."""
    settle_after_reset: bool = False
    """Whether densifying then waits until each view has been seen."""


RECIPES = {
    "lifter": Recipe(),
    # nerfstudio's splatfacto-big, stopped at 20,000 of its 30,000 steps.
    "physgs": Recipe(
        iterations=20_000,
        share_per_degree=0.05,
        halved_until=(0.15, 0.3),
        random_background=True,
        means_rate=(1.6e-4, 7.4e-6),
        densify_during=(0.025, 0.75),
        grow_gradient=5e-4,
        absgrad=True,
        screen_size_until=0.2,
        max_scale=0.5,
        settle_after_reset=True,
    ),
    "quick": Recipe(
        iterations=1500,
        resolution=400,
        sh_degree=1,
        max_gaussians=100_000,
        max_start_points=50_000,
        share_per_degree=0.3,
        halved_until=(0.5,),
        means_rate=(8e-4, 2e-5),
        scales_rate=0.015,
        quats_rate=4e-3,
        colour_rate=0.01,
        densify_during=(0.1, 0.7),
        grow_gradient=1e-3,
        absgrad=True,
    ),
}
