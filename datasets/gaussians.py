"""A splat in memory."""

from dataclasses import dataclass

import numpy as np

SH_CONSTANT = 0.28209479177387814
"""The degree-0 spherical harmonic: colour = 0.5 + SH_CONSTANT x sh[:, 0]."""


def sh_of_colours(colours: np.ndarray) -> np.ndarray:
    """(N, 1, 3) coefficients of RGB in [0, 1]."""
    return (colours[:, None] - 0.5) / SH_CONSTANT


@dataclass(frozen=True, eq=False)
class Gaussians:
    means: np.ndarray
    """(N, 3)."""
    quats: np.ndarray
    """(N, 4) as w, x, y, z, of any length but zero."""
    scales: np.ndarray
    """(N, 3) standard deviations, not their logarithms."""
    opacities: np.ndarray
    """(N,) in [0, 1], not logits."""
    sh: np.ndarray | None = None
    """(N, (degree + 1) ** 2, 3) colour coefficients."""

    def __post_init__(self) -> None:
        count = len(self.means)
        for name, row in (("means", (3,)), ("quats", (4,)), ("scales", (3,)), ("opacities", ())):
            array = np.ascontiguousarray(getattr(self, name), np.float32)
            if array.shape != (count, *row):
                raise ValueError(f"{name} must have the shape {(count, *row)}, not {array.shape}")
            object.__setattr__(self, name, array)
        if (self.scales < 0).any():
            raise ValueError("some scales are negative: pass standard deviations, not their logarithms")
        if ((self.opacities < 0) | (self.opacities > 1)).any():
            raise ValueError("some opacities are outside [0, 1]: pass them after the sigmoid")
        if self.sh is not None:
            object.__setattr__(self, "sh", np.ascontiguousarray(self.sh, np.float32))

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, rows: np.ndarray | slice) -> "Gaussians":
        sh = None if self.sh is None else self.sh[rows]
        return Gaussians(self.means[rows], self.quats[rows], self.scales[rows], self.opacities[rows], sh)
