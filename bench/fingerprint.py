"""Digests of files, code and arguments: the keys of the cache."""

import dataclasses
import hashlib
import sys
import time
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from ..datasets.workspace import atomic, home

_OUR_FOLDERS = ("bench", "datasets", "methods", "metrics")
_SETTLED_AFTER_NS = 2 * 10**9
"""A file this fresh can change again without its timestamps changing, so its digest is not remembered."""
_WORTH_STORING_BYTES = 4 * 2**20

_file_digests: dict[str, str] = {}


class Unkeyed:
    """The base of arguments, such as the cache itself, that change no result."""


def fingerprint(value: Any) -> str:
    """A digest of a value's structure. A `Path` counts by its contents, wherever it lies."""
    digest = hashlib.sha256()
    for token in _tokens(value):
        data = token.encode(errors="surrogatepass") if isinstance(token, str) else token
        digest.update(len(data).to_bytes(8, "little"))
        digest.update(data)
    return digest.hexdigest()


def is_foreign(definition: Any) -> bool:
    """Whether a class or function is a plug-in's."""
    return definition.__module__.partition(".")[0] != "splatbench"


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, remembered for as long as its inode, size and timestamps stay the same."""
    stat = path.stat()
    # ctime catches a change that restores the size and mtime.
    identity = f"{path.absolute()} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    if identity not in _file_digests:
        if time.time_ns() - max(stat.st_ctime_ns, stat.st_mtime_ns) < _SETTLED_AFTER_NS:
            return _read_digest(path)
        large = stat.st_size >= _WORTH_STORING_BYTES
        _file_digests[identity] = _stored_digest(path, identity) if large else _read_digest(path)
    return _file_digests[identity]


@cache
def code_digest(module_name: str = __name__) -> str:
    """A digest of the source around a module: all of splatbench, a plug-in's package, or a lone file's folder."""
    top = module_name.partition(".")[0]
    module = sys.modules[top]
    if top == "splatbench":
        files = [file for folder in _OUR_FOLDERS for file in (Path(__file__).parents[1] / folder).rglob("*")]
        files = [file for file in files if file.suffix in (".py", ".yaml", ".csv")]
    elif hasattr(module, "__path__"):
        files = [file for folder in module.__path__ for file in Path(folder).rglob("*.py")]
    else:
        files = list(Path(file).parent.glob("*.py")) if (file := getattr(module, "__file__", None)) else []
    return fingerprint(sorted(files))


def _read_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stored_digest(path: Path, identity: str) -> str:
    note = home() / "cache" / "digests" / fingerprint(identity)
    if note.is_file() and len(stored := note.read_bytes()) == hashlib.sha256().digest_size:
        return stored.hex()
    digest = _read_digest(path)
    with atomic(note) as draft:
        draft.write_bytes(bytes.fromhex(digest))
    return digest


def _tokens(value: Any) -> Iterator[str | bytes]:
    match value:
        case None | bool() | int() | float() | str() | bytes() | Enum() | range():
            yield repr(value)
        case Unkeyed():
            pass
        case np.ndarray() | np.generic() if value.dtype != object:
            yield from (f"array {value.dtype.str} {value.shape}", value.tobytes())
        case Path():
            yield from _path_tokens(value)
        case type():
            source = code_digest(value.__module__) if is_foreign(value) else value.__module__
            yield f"{value.__qualname__} {getattr(value, 'version', '')} {source}"
        case BaseModel():
            yield from _tokens((type(value), {name: getattr(value, name) for name in type(value).model_fields}))
        case _ if dataclasses.is_dataclass(value):
            keyed = (field.name for field in dataclasses.fields(value) if field.compare)
            yield from _tokens((type(value), {name: getattr(value, name) for name in keyed}))
        case Mapping():
            yield from _tokens(("mapping", *value.items()))
        case set() | frozenset():
            yield from _tokens(("set", *sorted(map(fingerprint, value))))
        case list() | tuple():
            yield f"sequence {len(value)}"
            for item in value:
                yield from _tokens(item)
        case _:
            raise TypeError(f"a cached step can't take a {type(value).__name__}: pass arrays, paths or a dataclass")


def _path_tokens(path: Path) -> Iterator[str | bytes]:
    if path.is_file():
        yield f"file {path.suffix} {file_digest(path)}"
    elif path.is_dir():
        yield from _tokens({child.name: child for child in sorted(path.iterdir()) if not child.name.startswith(".")})
    else:
        yield f"absent {path}"
