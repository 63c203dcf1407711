"""Text, JSON and YAML as users save them. Every fault is one InputError with the file, the line and the cause."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ..errors import InputError
from .yaml_loader import MAX_NESTING, TypedTextLoader, yaml_cause

MAX_TEXT_BYTES = 1 << 30
MAX_YAML_BYTES = 2 << 20

_LFS_POINTER = b"version https://git-lfs"
_JSON_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Word the system's refusal to read a file."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: no such file or folder") from None
    except IsADirectoryError:
        raise InputError(f"{path}: this is a folder, not a file") from None
    except OSError as error:
        raise InputError(f"{path}: can't be read: {error.strerror or error}") from None


def read_start(path: Path, size: int = 64) -> bytes:
    """The first bytes of a file that is there, and is more than a placeholder."""
    with reading(path), path.open("rb") as file:
        start = file.read(max(size, len(_LFS_POINTER)))
    if start.startswith(_LFS_POINTER):
        raise InputError(f"{path}: this is a Git LFS pointer, not the file itself; run `git lfs pull`")
    return start[:size]


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """UTF-8 with or without a byte order mark. Every line end becomes a newline."""
    read_start(path)
    with reading(path):
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes >> 20} MB for this kind of file")
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text (it holds NUL bytes); save the file as UTF-8")
    return text


def read_lines(path: Path) -> list[str]:
    """The lines that are not blank, without the spaces around them."""
    return [stripped for line in read_text(path).split("\n") if (stripped := line.strip())]


class _RepeatedKeyError(Exception):
    pass


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise _RepeatedKeyError
    return mapping


def _first_repeated_key(text: str) -> tuple[int, str]:
    """Its position and its name: `json` tells a hook neither."""
    open_objects: list[Counter[str]] = []
    for token in re.finditer(rf"({_JSON_STRING})(\s*:)?|[{{}}]", text):
        if token[0] == "{":
            open_objects.append(Counter())
        elif token[0] == "}":
            open_objects.pop()
        elif token[2]:
            key = json.loads(token[1])
            open_objects[-1][key] += 1
            if open_objects[-1][key] > 1:
                return token.start(), key
    raise AssertionError("no key is repeated")


def _json_nesting(text: str) -> int:
    characters = np.frombuffer(re.sub(_JSON_STRING, "", text).encode(), np.uint8) | 0x20  # [ and ] become { and }.
    brackets = characters[(characters == ord("{")) | (characters == ord("}"))]
    return int(np.where(brackets == ord("{"), 1, -1).cumsum().max(initial=0))


def _json_cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip()
    if not after or error.msg.startswith("Unterminated"):
        return "it ends early, as if cut off"
    if after.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if before.endswith(",") and after[0] in "]}":
        return f"no comma may stand before '{after[0]}'"
    return f"{error.msg} at {after[:20]!r}"


def read_json(path: Path) -> Any:
    """NaN and Infinity, which Python's own writer emits, are read as floats."""
    text = read_text(path)
    too_deep = InputError(f"{path}: nested more than {MAX_NESTING} levels deep")
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty")
    try:
        value = json.loads(text, object_pairs_hook=_unique_keys)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {_json_cause(error)}") from None
    except _RepeatedKeyError:
        position, key = _first_repeated_key(text)
        line = text.count("\n", 0, position) + 1
        raise InputError(f"{path}, line {line}: the key '{key}' is given twice") from None
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise InputError(f"{path}: holds a number with thousands of digits") from None
    if _json_nesting(text) > MAX_NESTING:
        raise too_deep
    return value


def parse_yaml(text: str, origin: str | Path) -> Any:
    """Dicts, lists, None and strings: `0123`, `1e5` and `no` stay as typed, for the schema to convert or keep."""
    if len(text) > MAX_YAML_BYTES:
        raise InputError(f"{origin}: larger than the limit of {MAX_YAML_BYTES >> 20} MB for YAML")
    try:
        return yaml.load(text, TypedTextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{origin}{line}: {yaml_cause(error)}") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, OverflowError) as error:  # As from `!!int x`.
        raise InputError(f"{origin}: not valid YAML: {str(error).splitlines()[0]}") from None


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path, MAX_YAML_BYTES), path)
