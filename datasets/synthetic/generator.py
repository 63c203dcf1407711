"""What the simulated datasets share: a scene is written once in a real layout, and read by the real loader."""

import hashlib
import json
from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ..class_map import ClassMap
from ..formats.splats.splat_ply import write_splat
from ..replica import Replica
from ..scannetpp import ScanNetPP
from ..semantic import SemanticClass, SemanticDataset, SemanticScene, SemanticTruth
from ..splat_file import SPLAT_NAME
from ..workspace import atomic, home
from .replica_layout import write_replica
from .scannetpp_layout import write_metadata, write_scannetpp
from .splat import imperfect_splat
from .stage import Stage

VERSION = 2
"""Raise it with any change to what a seed generates."""


class Generator(SemanticDataset):
    kind: ClassVar[str]

    seed: int = Field(0, ge=0)
    """Splits with different seeds share no scene."""
    count: int = Field(3, ge=1, le=10_000)
    """How many scenes there are."""
    layout: Literal["replica", "scannetpp"] = "replica"
    """The dataset whose files, loader and labelling rules are used."""
    views: int = Field(24, ge=2, le=2000)
    width: int = Field(320, ge=32, le=4096)
    height: int = Field(240, ge=32, le=4096)
    splats: bool = True
    """Whether each scene comes with a simulated splat. If not, one is trained from its photos."""
    classes: ClassMap | None = None

    @abstractmethod
    def stage(self, rng: np.random.Generator) -> Stage: ...

    @abstractmethod
    def dataset_names(self) -> list[str]:
        """Every name that an item may have."""

    @abstractmethod
    def scored_classes(self) -> tuple[SemanticClass, ...]: ...

    def ingredients(self) -> object:
        """What a scene depends on besides the settings, as JSON values."""
        return None

    def available(self) -> list[str]:
        return [f"simulated-{self.kind}-{self.seed}-{index}" for index in range(self.count)]

    def scene(self, scene_id: str) -> SemanticScene:
        scene = self._loader(scene_id).scene(scene_id)
        return replace(scene, simulated=True, classes=self.scored_classes())

    def truth(self, scene_id: str) -> SemanticTruth:
        return self._loader(scene_id).truth(scene_id)

    def root(self) -> Path:
        """The folder of the generated dataset."""
        settings = self.model_dump(mode="json", exclude={"count", "scenes", "splat", "classes", "meshes"})
        recipe = json.dumps([VERSION, self.kind, settings, self.ingredients()], sort_keys=True)
        return home() / "generated" / hashlib.sha256(recipe.encode()).hexdigest()[:16]

    def _loader(self, scene_id: str) -> SemanticDataset:
        root = self.root()
        if self.layout == "replica":
            self._generate(scene_id, root / scene_id)
            return Replica(root=root, scenes=(scene_id,), stride=1, splat=self.splat)
        if not (root / "metadata").is_dir():
            with atomic(root / "metadata") as draft:
                write_metadata(draft, self.dataset_names())
        self._generate(scene_id, root / "data" / scene_id)
        return ScanNetPP(
            root=root, scenes=(scene_id,), max_side=max(self.width, self.height), downscale=1, splat=self.splat
        )

    def _generate(self, scene_id: str, folder: Path) -> None:
        if folder.is_dir():
            return
        for_stage, for_files, for_splat = np.random.default_rng([self.seed, self.available().index(scene_id)]).spawn(3)
        stage = self.stage(for_stage)
        with atomic(folder) as draft:
            if self.layout == "replica":
                write_replica(draft, stage, self.dataset_names())
            else:
                write_scannetpp(draft, stage, self.dataset_names(), for_files)
            if self.splats:
                write_splat(draft / SPLAT_NAME, imperfect_splat(stage, for_splat))
