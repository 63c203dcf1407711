"""Find a protocol's file, and apply `--set` to it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..datasets.errors import InputError, unknown_name
from ..datasets.formats.text import parse_yaml, read_yaml
from .protocol import Protocol, validate

_BARE = {"train": "preset", "refit": "preset", "splat": "path"}
"""What a bare value under these keys stands for. Under any other, it is the `use` of a part."""


def shipped_protocols() -> dict[str, Path]:
    return {path.stem: path for path in sorted((Path(__file__).parents[1] / "protocols").glob("*.yaml"))}


def load_protocol(reference: str | Path, overrides: Sequence[str] = ()) -> Protocol:
    """Load a file, or a shipped protocol by its name. A shipped one's paths are relative to the working folder."""
    path, shipped = Path(reference), shipped_protocols()
    if path.suffix == ".py":
        raise InputError(f"{path} is not a protocol: name its class in one, as in `use: {path.name}:MyClass`")
    if path.is_file():
        base = path.absolute().parent
    elif str(reference) in shipped:
        path, base = shipped[str(reference)], Path.cwd()
    elif path.is_dir():
        raise InputError(f"{path} is a folder: name the protocol's YAML file")
    elif Path(f"{path}.yaml").is_file():
        raise InputError(f"{path} does not exist; did you mean {path}.yaml?")
    elif path.suffix or len(path.parts) > 1:
        raise InputError(f"{path} does not exist")
    else:
        raise InputError(unknown_name("protocol", str(reference), shipped))
    return validate(with_overrides(read_yaml(path), overrides), str(reference), base)


def with_overrides(raw: Any, overrides: Sequence[str]) -> Any:
    """Apply each `a.b=value`. The value is YAML, and `null` removes the key."""
    for override in overrides:
        keys, equals, text = override.partition("=")
        if not (keys and equals):
            raise InputError(f"--set {override}: write it as key=value, such as splits.test.seed=7")
        try:
            raw = _replaced(raw, keys.strip(), parse_yaml(text, f"--set {keys}"))
        except LookupError as error:
            raise InputError(f"--set {override}: {error.args[0]}") from None
    return raw


def _replaced(node: Any, keys: str, value: Any) -> Any:
    """A copy of `node` with one value changed; copied so that YAML aliases of it stay as they were."""
    key, _, rest = keys.partition(".")
    if isinstance(node, list):
        if not key.isdecimal() or int(key) >= len(node):
            raise LookupError(f"'{key}' is not a position in this list: count from 0 to {len(node) - 1}")
        index = int(key)
        return [*node[:index], _replaced(node[index], rest, value) if rest else value, *node[index + 1 :]]
    if isinstance(node, str):
        raise LookupError(f"'{node}' has no keys")
    changed = dict(node or {})
    # A method's name may hold dots.
    key = max((name for name in map(str, changed) if f"{keys}.".startswith(f"{name}.")), key=len, default=key)
    if rest := keys[len(key) + 1 :]:
        inner = changed.get(key)
        changed[key] = _replaced({_BARE.get(key, "use"): inner} if isinstance(inner, str) else inner, rest, value)
    elif value is None:
        changed.pop(key, None)
    else:
        changed[key] = value
        if isinstance(changed.get("select"), dict):  # A value given by hand is no longer selected.
            changed["select"] = {name: values for name, values in changed["select"].items() if name != key}
    return changed
