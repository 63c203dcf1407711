"""A splat on disk, and how a protocol names one."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import field_validator, model_validator

from .gaussians import Gaussians
from .options import InputPath, Options, for_scene

SPLAT_NAME = "splat.ply"
DATAPARSER_FILE = "dataparser_transforms.json"


@dataclass(frozen=True, eq=False)
class SplatFile:
    path: Path
    to_world: np.ndarray | None = None
    """(4, 4) similarity from the file's frame to the scene's."""

    def read(self) -> Gaussians:
        """The file's rows in their order, in the scene's frame."""
        from .formats.splats.splat_formats import read_stored
        from .geometry.similarity import transform_gaussians

        gaussians = read_stored(self.path)
        return gaussians if self.to_world is None else transform_gaussians(gaussians, self.to_world)


def locate_splat(
    path: str | Path, transform: ArrayLike | Path | None = None, dataparser: str | Path | None = None
) -> SplatFile:
    """A splat with its header checked. nerfstudio's normalisation is undone first, then `transform` is applied."""
    from .formats.similarity import read_dataparser, read_similarity, similarity
    from .formats.splats.splat_formats import splat_format

    path = Path(os.path.abspath(path))
    splat_format(path)
    if dataparser is None and (beside := path.with_name(DATAPARSER_FILE)).is_file():
        from .formats.splats.splat_ply import is_in_world_frame

        dataparser = None if is_in_world_frame(path) else beside
    to_world = None if dataparser is None else read_dataparser(Path(dataparser))
    if transform is not None:
        given = read_similarity(Path(transform)) if isinstance(transform, str | Path) else similarity(transform, path)
        to_world = given if to_world is None else given @ to_world
    return SplatFile(path, to_world)


def read_splat(
    path: str | Path, transform: ArrayLike | Path | None = None, dataparser: str | Path | None = None
) -> Gaussians:
    """Every row of a PLY, `.splat`, `.spz` or gsplat checkpoint, in the file's order.

    `transform` is a 4 x 4 similarity, or its file. `dataparser` is nerfstudio's dataparser_transforms.json,
    which is found without being named if it lies beside the splat.
    """
    return locate_splat(path, transform, dataparser).read()


class SplatPattern(Options):
    """Where each scene's splat lies. A bare path stands for `{path: ...}`."""

    path: InputPath
    """`{scene}` stands for the scene's id."""
    transform: tuple[tuple[float, ...], ...] | InputPath | None = None
    """A 4 x 4 similarity into the scene's frame, as rows or as a file whose path may hold `{scene}`."""
    dataparser: InputPath | None = None
    """nerfstudio's dataparser_transforms.json, undone before `transform`. By default, the one beside the splat."""

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str | Path) else given

    @field_validator("transform", mode="before")
    @classmethod
    def _check_transform(cls, given: Any) -> Any:
        if given is None or isinstance(given, str | Path):
            return given
        from .geometry.similarity import split_similarity

        split_similarity(given)
        return np.array(given, np.float64).reshape(-1, 4).tolist()

    def locate(self, scene: str) -> SplatFile:
        """One scene's splat, with its header checked."""
        transform = for_scene(self.transform, scene) if isinstance(self.transform, Path) else self.transform
        return locate_splat(
            for_scene(self.path, scene), transform, self.dataparser and for_scene(self.dataparser, scene)
        )


def find_splat(pattern: SplatPattern | None, scene: str, folder: Path) -> SplatFile | None:
    """The splat that a split names for a scene, or else the one in the scene's folder."""
    if pattern is not None:
        return pattern.locate(scene)
    return locate_splat(folder / SPLAT_NAME) if (folder / SPLAT_NAME).is_file() else None
