"""What one check found."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from ...datasets.errors import InputError

_OURS = Path(__file__).parents[2]


class Breach(Exception):
    """The contract is broken, in the way that the message says."""


class Untested(Exception):
    """The check does not apply, or can't be made."""


class Finding(NamedTuple):
    verdict: Literal["ok", "FAILED", "skipped"]
    claim: str
    detail: str = ""


def examine(claim: str, check: Callable[[], object]) -> Finding:
    try:
        check()
    except Untested as reason:
        return Finding("skipped", claim, str(reason))
    except Exception as error:
        return Finding("FAILED", claim, cause(error))
    return Finding("ok", claim)


def cause(error: Exception) -> str:
    """The fault, with the last line of the plug-in's own that led to it."""
    if isinstance(error, Breach | InputError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    packages = tuple(str(_OURS / name) for name in ("bench", "datasets", "methods", "metrics"))
    own = [one for one in frames if not one.filename.startswith(packages) and "site-packages" not in one.filename]
    place = (own or frames)[-1]
    return f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
