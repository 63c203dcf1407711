"""The errors that users are meant to read, and help in wording them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


class InputError(Exception):
    """Bad input. The message names the file and the cause, and is shown without a traceback."""


class SceneFailure(InputError):
    """A fault of one method on one scene, such as a missing prediction. It is recorded, and the run goes on."""


def name_some(names: Sequence[str], limit: int = 5) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def repeated(values: Iterable[T]) -> list[T]:
    return [value for value, times in Counter(values).items() if times > 1]


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Word the refusal of a name, with the near match if there is one."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if near := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"unknown {kind} '{name}'; did you mean '{by_lower_case[near[0]]}'?"
    listed = name_some(sorted(by_lower_case.values()), 20)
    return f"unknown {kind} '{name}'; " + (f"choose from {listed}" if listed else "there is none to choose from")


def refuse_missing(where: Path, kind: str, missing: Sequence[str]) -> None:
    """A scene with a hole in it would score differently from the whole one, so it is not used."""
    if missing:
        named = name_some(missing)
        raise InputError(f"{where}: {len(missing)} posed frame(s) have no {kind}: {named}. Is the download whole?")


def wrong_level(folder: Path, fits: Callable[[Path], object]) -> str:
    """The end of a message about `folder`: a question if one just below or above it `fits`, and otherwise nothing."""
    for near in (*sorted(islice(folder.glob("[!.]*/"), 100)), *folder.parents[:2]):
        with suppress(OSError, InputError):
            if fits(near):
                return f". Did you mean {near}?"
    return ""
