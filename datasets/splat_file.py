"""A splat on disk, and how a protocol names one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import model_validator

from .gaussians import Gaussians
from .options import InputPath, Options


@dataclass(frozen=True, eq=False)
class SplatFile:
    path: Path
    to_world: np.ndarray | None = None
    """(4, 4) similarity from the file's frame to the scene's."""

    def read(self) -> Gaussians:
        """The file's rows in their order, in the scene's frame."""
        raise NotImplementedError


class SplatPattern(Options):
    """Where each scene's splat lies. A bare path stands for `{path: ...}`."""

    path: InputPath
    """`{scene}` stands for the scene's id."""

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str | Path) else given

    def locate(self, scene: str) -> SplatFile:
        """One scene's splat, with its header checked."""
        raise NotImplementedError
