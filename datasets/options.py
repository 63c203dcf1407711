"""The base of every block of settings that a protocol can hold."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from .errors import unknown_name

_VARIABLE = re.compile(r"\$\{(\w+)\}|^\$(\w+)(?=[/\\]|$)")


class Options(BaseModel):
    """Frozen, validated settings. An unknown key is refused with its near match."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown_name("key", str(key), cls.model_fields))
        return given

    def __getstate__(self) -> dict[Any, Any]:
        """Workers get the fields, and not what a cached property has read."""
        return super().__getstate__() | {"__dict__": {name: getattr(self, name) for name in type(self).model_fields}}

    def revised(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return self.model_validate({name: getattr(self, name) for name in self.model_fields_set} | changes)


def _locate(path: Path, info: ValidationInfo) -> Path:
    def expand(variable: re.Match[str]) -> str:
        if not (value := os.environ.get(name := variable[1] or variable[2])):
            raise ValueError(f"the environment variable {name} is not set")
        return value

    base = (info.context or {}).get("base", Path.cwd())
    return Path(os.path.abspath(base / Path(_VARIABLE.sub(expand, str(path))).expanduser()))


InputPath = Annotated[Path, AfterValidator(_locate)]
"""A path in a protocol: `${VARIABLE}`, a leading `$VARIABLE` and `~` are expanded. It is relative to the file."""


def for_scene(pattern: Path, scene: str) -> Path:
    """Put a scene's id in place of `{scene}` in a path."""
    return Path(str(pattern).replace("{scene}", scene))


def _plain_name(name: str) -> str:
    if not name or name in (".", "..") or re.search(r"[/\\\x00-\x1f]", name):
        raise ValueError(f"{name!r} can't be a scene id: an id is one folder's name, with no slash, and is not '..'")
    return name


SceneId = Annotated[str, AfterValidator(_plain_name)]


def first_fault(error: ValidationError) -> str:
    """Pydantic's complaint, without its own preamble."""
    return error.errors()[0]["msg"].removeprefix("Value error, ")
