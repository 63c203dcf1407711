"""The state of a training run on disk, as plain arrays."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ...datasets.workspace import atomic
from .photos import Photo
from .recipes import Recipe
from .start import Start


@dataclass(frozen=True)
class Checkpoint:
    path: Path

    @classmethod
    def of(cls, folder: Path, photos: list[Photo], start: Start, recipe: Recipe, seed: int) -> "Checkpoint":
        """Named after all that the run depends on, so that no other run resumes from it."""
        digest = hashlib.sha256(repr((recipe, seed)).encode())
        arrays: list[np.ndarray | None] = [start.positions, start.colours]
        for photo in photos:
            arrays += photo.camera.world_to_camera, photo.camera.intrinsics, photo.pixels, photo.cover, photo.valid
        for array in arrays:
            digest.update(b"none" if array is None else repr(array.shape).encode() + array.tobytes())
        return cls(folder / f"checkpoint-{digest.hexdigest()[:24]}.npz")

    def save(self, steps_done: int, state: Mapping[str, np.ndarray]) -> None:
        with atomic(self.path) as draft:
            np.savez(draft, allow_pickle=False, steps_done=steps_done, **state)

    def load(self) -> tuple[int, dict[str, np.ndarray]] | None:
        """The steps done and the state. None if there is no whole checkpoint."""
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                state = dict(stored)
            return int(state.pop("steps_done")), state
        except (FileNotFoundError, EOFError, BadZipFile, KeyError, ValueError):
            return None
