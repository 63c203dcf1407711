"""`--set` for the commands that have no protocol."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from ...datasets import InputError
from ...datasets.errors import unknown_name
from ...datasets.options import Options
from ..problems import Problems
from ..protocol_file import with_overrides

OptionsT = TypeVar("OptionsT", bound=Options)


def parse_overrides(overrides: Sequence[str]) -> dict[str, Any]:
    return with_overrides({}, overrides)


def take_settings(kind: type[OptionsT], given: dict[str, Any]) -> OptionsT:
    """Validate the keys that belong to `kind`, and remove them from `given`."""
    for key in given.keys() - kind.model_fields.keys():
        if get_close_matches(key, kind.model_fields, cutoff=0.85):
            raise InputError(f"--set: {unknown_name('key', key, kind.model_fields)}")
    return validate_settings(kind, {key: given.pop(key) for key in kind.model_fields if key in given})


def validate_settings(kind: type[OptionsT], given: dict[str, Any]) -> OptionsT:
    with Problems("--set").at(fatal=True):
        return kind.model_validate(given, context={"base": Path.cwd()})
