"""The errors that users are meant to read."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path


class InputError(Exception):
    """Bad input. The message names the file and the cause, and is shown without a traceback."""


class SceneFailure(InputError):
    """A fault of one method on one scene, such as a missing prediction. It is recorded, and the run goes on."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Word the refusal of a name, with the near match if there is one."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if near := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"unknown {kind} '{name}'; did you mean '{by_lower_case[near[0]]}'?"
    choices = sorted(by_lower_case.values())
    listed = ", ".join(choices[:20]) + (", ..." if len(choices) > 20 else "")
    return f"unknown {kind} '{name}'; " + (f"choose from {listed}" if choices else "there is none to choose from")


def refuse_missing(where: Path, kind: str, missing: Sequence[str]) -> None:
    """A scene with a hole in it would score differently from the whole one, so it is not used."""
    if missing:
        named = ", ".join(missing[:5]) + (", ..." if missing[5:] else "")
        raise InputError(f"{where}: {len(missing)} posed frame(s) have no {kind}: {named}. Is the download whole?")
