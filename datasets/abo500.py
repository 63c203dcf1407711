"""ABO-500: NeRF2Physics' 500 Amazon Berkeley Objects, with their catalogue masses."""

from functools import cached_property
from math import inf
from typing import Any, ClassVar, Literal

from pydantic import TypeAdapter, ValidationError

from .contract import Dataset
from .errors import InputError
from .formats.text import read_json
from .objects import MassTruth, ObjectScene
from .options import InputPath, SceneId

SPLITS_FILE, MASSES_FILE = "splits.json", "filtered_product_weights.json"


class Abo500(Dataset[ObjectScene, MassTruth]):
    tasks: ClassVar[tuple[str, ...]] = ("mass",)
    citation: ClassVar[str | None] = "collins2022abo"

    root: InputPath
    split: Literal["train", "val", "test", "all"]

    def available(self) -> list[str]:
        path = self.root / SPLITS_FILE
        try:
            splits = TypeAdapter(dict[str, list[SceneId]]).validate_python(read_json(path))
        except ValidationError as error:
            raise InputError(
                f"{path}: must give a list of scene names for each split: {error.errors()[0]['msg']}"
            ) from None
        names = [name for split, names in splits.items() if self.split in (split, "all") for name in names]
        if not names:
            raise InputError(f"{path} lists no scenes for the split '{self.split}'")
        return names

    def scene(self, scene_id: str) -> ObjectScene:
        return ObjectScene(id=scene_id)

    def truth(self, scene_id: str) -> MassTruth:
        # The release keys masses by product, which is the name up to the first '_'; some copies use the whole name.
        mass = self._masses.get(scene_id, self._masses.get(scene_id.partition("_")[0]))
        if isinstance(mass, bool) or not isinstance(mass, int | float) or not 0 < mass < inf:
            cause = "has no mass" if mass is None else f"has {mass!r}, not a positive number of kilograms,"
            raise InputError(f"{self.root / MASSES_FILE} {cause} for {scene_id}")
        return MassTruth(float(mass))

    @cached_property
    def _masses(self) -> dict[str, Any]:
        masses = read_json(self.root / MASSES_FILE)
        if not isinstance(masses, dict):
            raise InputError(f"{self.root / MASSES_FILE}: must map each product to its mass in kilograms")
        return masses
