"""The settings of training, as a protocol or a command gives them."""

from dataclasses import replace
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from ...datasets.errors import unknown_name
from ...datasets.extras import require
from ...datasets.options import Options
from .recipes import RECIPES, Recipe


class TrainSettings(Options):
    """A preset, and what to change in it. A bare name stands for `{preset: ...}`."""

    preset: Literal["quick", "lifter", "physgs"] = "quick"
    iterations: int | None = Field(default=None, ge=1)
    resolution: int | None = Field(default=None, ge=16)
    """The most pixels on a photo's longer side. Larger photos are shrunk."""
    sh_degree: int | None = Field(default=None, ge=0, le=3)
    max_gaussians: int | None = Field(default=None, ge=16)
    holdout: int | None = Field(default=None, ge=0)
    """Every n-th photo, from the first, is only scored; 0 is none. By default 8, but 0 within a benchmark run."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    device: Literal["auto", "cpu", "cuda"] = "auto"

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_preset(cls, given: Any) -> Any:
        return {"preset": given} if isinstance(given, str) else given

    @field_validator("preset", mode="before")
    @classmethod
    def _suggest_a_preset(cls, preset: Any) -> Any:
        if str(preset) not in RECIPES:
            raise ValueError(unknown_name("preset", str(preset), RECIPES))
        return preset

    @field_validator("holdout")
    @classmethod
    def _leave_photos_to_train_on(cls, holdout: int | None) -> int | None:
        if holdout == 1:
            raise ValueError("holding out every photo leaves none to train on; use 0 to hold out none")
        return holdout

    def check(self) -> None:
        """Stop unless training can run here."""
        require("train", "training a splat", "torch", "gsplat")
        if self.device == "cuda":
            from ..splat import device_for

            device_for(device="cuda")

    def recipe(self) -> Recipe:
        changes = self.model_dump(include={"iterations", "resolution", "sh_degree", "max_gaussians"}, exclude_none=True)
        return replace(RECIPES[self.preset], **changes)
