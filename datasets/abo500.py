"""ABO-500: NeRF2Physics' 500 Amazon Berkeley Objects, with their catalogue masses."""

from functools import cached_property
from typing import ClassVar, Literal

from pydantic import TypeAdapter, ValidationError

from .errors import InputError, wrong_level
from .formats.captures.abo_scene import read_abo_scene
from .formats.tables.masses import Masses, read_masses
from .formats.text import read_json
from .objects import MassTruth, ObjectDataset, ObjectScene
from .options import InputPath, SceneId, first_fault

SPLITS_FILE, MASSES_FILE = "splits.json", "filtered_product_weights.json"


class Abo500(ObjectDataset[MassTruth]):
    """Amazon Berkeley Objects in NeRF2Physics' layout, with their catalogue masses."""

    tasks: ClassVar[tuple[str, ...]] = ("mass",)
    citation: ClassVar[str | None] = "collins2022abo"

    root: InputPath
    """The folder that holds `splits.json`, `filtered_product_weights.json` and `scenes/`."""
    split: Literal["train", "val", "test", "all"]
    masses: InputPath | None = None
    """A JSON file or table to use in place of the dataset's own masses."""

    def available(self) -> list[str]:
        path = self.root / SPLITS_FILE
        if not path.exists():
            hint = wrong_level(self.root, lambda near: (near / SPLITS_FILE).is_file())
            raise InputError(f"{path}: no such file. `root` is the folder with it and {MASSES_FILE}{hint}")
        try:
            splits = TypeAdapter(dict[str, list[SceneId]]).validate_python(read_json(path))
        except ValidationError as error:
            raise InputError(f"{path}: must list the scenes of each split: {first_fault(error)}") from None
        names = [name for split, names in splits.items() if self.split in (split, "all") for name in names]
        if not names:
            raise InputError(f"{path} lists no scenes for the split '{self.split}'")
        return names

    def scene(self, scene_id: str) -> ObjectScene:
        return read_abo_scene(self.root / "scenes" / scene_id, scene_id)

    def outline(self, scene_id: str) -> ObjectScene:
        return ObjectScene(id=scene_id)

    def truth(self, scene_id: str) -> MassTruth:
        # The release keys masses by product, which is the name up to the first '_'; some copies use the whole name.
        return MassTruth(self._masses.kilograms(scene_id, scene_id.partition("_")[0]))

    @cached_property
    def _masses(self) -> Masses:
        return read_masses(self.masses or self.root / MASSES_FILE)
