"""Find a dataset, method or other part by the name that a protocol gives it."""

import hashlib
import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from pydantic import GetPydanticSchema, ValidationInfo
from pydantic_core import core_schema

from .errors import unknown_name
from .options import Options

_PREFIX = "splatbench_plugin_"
_names: dict[type, str] = {}


@cache
def registered(group: str) -> dict[str, EntryPoint]:
    """The entry points of `splatbench.<group>`, where built-ins and installed plug-ins register alike."""
    return {entry.name: entry for entry in sorted(entry_points(group=f"splatbench.{group}"), key=lambda e: e.name)}


def load_class(group: str, name: str, base: Path) -> type[Options]:
    """Load a registered name, or `file.py:Class` with the file relative to `base`."""
    file, _, attribute = name.rpartition(":")
    if file.endswith(".py"):
        path = (base / Path(file).expanduser()).resolve()
        members = vars(import_file(path))
        if attribute not in members:
            classes = (key for key, member in members.items() if isinstance(member, type))
            raise ValueError(f"{path}: {unknown_name('class', attribute, classes)}")
        found, name = members[attribute], f"{path}:{attribute}"
    elif name in registered(group):
        found = registered(group)[name].load()
    elif name.endswith(".py"):
        raise ValueError(f"name the class too, as in {name}:MyClass")
    else:
        fault = unknown_name("name", name, registered(group))
        raise ValueError(fault if fault.endswith("?") else f"{fault}; or name your own class as FILE.py:Class")
    if not (isinstance(found, type) and issubclass(found, Options)):
        raise ValueError(f"{name} is not a subclass of splatbench's Method, Dataset or other Options")
    if missing := sorted(found.__abstractmethods__):
        raise ValueError(f"{name} does not define {', '.join(missing)}")
    _names[found] = name
    return found


def build(group: str, given: Any, base: Path, key: str = "use") -> Options:
    """Build a part from `{use: name, ...its fields}`, or from its bare name."""
    if isinstance(given, Options):
        return given
    fields = {key: given} if isinstance(given, str) else given
    if not isinstance(fields, dict) or not isinstance(fields.get(key), str):
        raise ValueError(f"needs the key '{key}', naming one of {', '.join(registered(group))}, or file.py:Class")
    kind = load_class(group, fields[key], base)
    return kind.model_validate({name: value for name, value in fields.items() if name != key}, context={"base": base})


def name_of(part: Options) -> str:
    """The name under which a protocol finds the part's class."""
    kind = type(part)
    if kind not in _names:
        origin = sys.modules[kind.__module__].__file__ if kind.__module__.startswith(_PREFIX) else kind.__module__
        target = f"{origin}:{kind.__qualname__}"
        _names[kind] = next((entry.name for entry in entry_points(value=target)), target)
    return _names[kind]


def describe(part: Options, key: str = "use") -> dict[str, Any]:
    """What `build` takes to make this part again, with every default spelled out."""
    return {key: name_of(part), **part.model_dump(mode="json")}


def pluggable(group: str, *kinds: type[Options]) -> GetPydanticSchema:
    """Annotate a field that holds a part of `group`: `masks: Annotated[Detector, pluggable("masks", Detector)]`."""

    def validate(given: Any, info: ValidationInfo) -> Options:
        part = build(group, given, (info.context or {}).get("base", Path.cwd()))
        if not isinstance(part, kinds):
            raise ValueError(f"{name_of(part)} is not a {' or '.join(kind.__name__ for kind in kinds)}")
        return part

    dump = core_schema.plain_serializer_function_ser_schema(lambda part: describe(part))
    return GetPydanticSchema(lambda *_: core_schema.with_info_plain_validator_function(validate, serialization=dump))


def files_needed_by(pickled: bytes) -> list[Path]:
    """The plug-in files that another process must import before it can load this."""
    modules = ((name, module) for name, module in sys.modules.copy().items() if name.startswith(_PREFIX))
    return [Path(module.__file__ or "") for name, module in modules if name.encode() in pickled]


def import_file(path: Path) -> Any:
    if not path.is_file():
        raise ValueError(f"{path} does not exist")
    name = _PREFIX + hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:16]
    if name not in sys.modules:
        spec = spec_from_file_location(name, path)
        assert spec is not None
        module = sys.modules[name] = module_from_spec(spec)
        sys.path.append(str(path.parent))  # So that it can import the files beside it.
        try:
            # Not through the loader: its bytecode cache misses an edit of the same size within one second.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except Exception as error:
            del sys.modules[name]
            raise ValueError(f"{path} can't be imported: {type(error).__name__}: {error}") from error
    return sys.modules[name]
