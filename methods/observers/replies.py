"""The store of paid replies. It lies apart from the cache of steps, and nothing in it is asked for twice."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from ...datasets.errors import InputError
from ...datasets.workspace import atomic, flush, home

FORMAT = 1
_RESERVED_BYTES = 64 * 1024

Json = dict[str, Any]


def picture_digest(picture: np.ndarray) -> str:
    """By its pixels: two versions of a PNG encoder give other bytes."""
    return hashlib.sha256(f"{picture.shape}".encode() + picture.tobytes()).hexdigest()


def key_of(request: Json) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


def stored(request: Json) -> Json | None:
    """The reply to a request; None if there is none, or if its file is damaged."""
    path = _path(request)
    try:
        record = json.loads(path.read_bytes())
        if record["format"] > FORMAT:
            raise InputError(f"{path}: a newer splatbench stored this reply, in format {record['format']}: upgrade")
        return record["reply"] if record["request"] == request and is_completion(record["reply"]) else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def obtain(request: Json, call: Callable[[], Json]) -> Json:
    """Call and store, unless another thread or process gets the reply first."""
    path = _path(request)
    lock = home() / "cache" / "reply-locks" / path.stem
    lock.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock):
        if (reply := stored(request)) is not None:
            return reply
        with atomic(path) as draft, draft.open("wb") as file:
            # Room is claimed first, so that a full disk stops the call and does not lose its reply.
            file.write(bytes(_RESERVED_BYTES))
            file.flush()
            os.fsync(file.fileno())
            reply = call()
            file.seek(0)
            file.write(json.dumps({"format": FORMAT, "request": request, "reply": reply}, indent=1).encode())
            file.truncate()
            os.fsync(file.fileno())
        for folder in path.parents[:3]:
            flush(folder)
    return reply


def is_completion(reply: Any) -> bool:
    choices = reply.get("choices") if isinstance(reply, dict) else None
    return isinstance(choices, list) and bool(choices) and isinstance(choices[0], dict)


def answered_mark(subject: Json) -> Path:
    """A file that exists once the questions on a subject, such as a scene's parts, have had their replies."""
    return home() / "cache" / "replies" / "answered" / key_of(subject)


def _path(request: Json) -> Path:
    key = key_of(request)
    return home() / "cache" / "replies" / key[:2] / f"{key}.json"
