"""Gather everything that is wrong with a protocol into one error."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ..datasets.errors import InputError, unknown_name
from ..datasets.workspace import stop_if_disk_is_full

_MOST_SHOWN = 20


class Problems:
    def __init__(self, origin: str) -> None:
        self.origin = origin
        self._places: dict[str, dict[str, None]] = {}

    @contextmanager
    def at(self, *place: str, fatal: bool = False) -> Iterator[None]:
        """Note what the block refuses, under its place in the protocol, and go on unless that is `fatal`."""
        try:
            yield
        except ValidationError as error:
            for detail in error.errors():
                # Pydantic puts the branches of a union, such as 'constrained-float', among the keys.
                keys = [str(key) for key in detail["loc"] if not re.search(r"^(constrained-.*|float)$|\[", str(key))]
                self.add(_wording(detail), *place, *keys)
        except (InputError, ValueError, OSError) as error:
            stop_if_disk_is_full(error)
            self.add(str(error), *place)
        if fatal:
            self.raise_any()

    def add(self, message: str, *place: str) -> None:
        self._places.setdefault(message, {})[".".join(place)] = None

    def raise_any(self) -> None:
        lines = []
        for message, (place, *others) in self._places.items():
            also = f" (and at {len(others)} more)" if others else ""
            lines.append(f"{place}{also}: {message}" if place else message)
        if len(lines) == 1:
            raise InputError(f"{self.origin}: {lines[0]}")
        if lines:
            shown = lines[:_MOST_SHOWN] + ["..."] * (len(lines) > _MOST_SHOWN)
            raise InputError("\n  ".join([f"{self.origin} has {len(lines)} problems:", *shown]))


def _wording(detail: ErrorDetails) -> str:
    given = detail["input"]
    match detail["type"]:
        case "value_error":
            return detail["msg"].removeprefix("Value error, ")
        case "missing":
            return "is required"
        case "literal_error" if isinstance(given, str):
            return unknown_name("value", given, re.findall(r"'([^']*)'", detail.get("ctx", {})["expected"]))
        case "model_type" | "dict_type":
            return f"must be a mapping of keys to values, not {given!r:.60}"
        case "tuple_type" | "list_type":
            return f"must be a list, such as [a, b], not {given!r:.60}"
        case _:
            return f"{detail['msg'].replace('Input should', 'must', 1)}, not {given!r:.60}"
