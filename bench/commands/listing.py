"""`bench list`."""

import inspect
import json
from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python
from rich.table import Table
from rich.text import Text

from ...datasets import plugins
from ...datasets.errors import InputError, unknown_name
from ...datasets.formats.text import read_yaml
from ..progress import out
from ..protocol_file import shipped_protocols


def list_all() -> None:
    for title, group in _groups():
        _print(title, [(name, _summary(group, name)) for name in plugins.registered(group)])
    _print("Protocols", [(name, read_yaml(path)["description"]) for name, path in shipped_protocols().items()])
    out.print("`bench list NAME` shows one's settings, or prints a protocol for you to copy.")


def show_settings(name: str) -> None:
    if path := shipped_protocols().get(name):
        print(path.read_text(encoding="utf-8"), end="")
        return
    found = [
        (title, plugins.registered(group)[name]) for title, group in _groups() if name in plugins.registered(group)
    ]
    if not found:
        known = [name for _, group in _groups() for name in plugins.registered(group)]
        raise InputError(unknown_name("name", name, [*known, *shipped_protocols()]))
    for title, entry in found:
        _print(f"{title}: {name}", [_setting(key, field) for key, field in entry.load().model_fields.items()])


def _setting(key: str, field: FieldInfo) -> tuple[str, str, str]:
    default, meaning = "(required)", (field.description or "").split()
    if not field.is_required():
        default = json.dumps(to_jsonable_python(field.get_default(call_default_factory=True), fallback=str))
    if get_origin(field.annotation) is Literal:
        meaning.append(f"One of: {', '.join(map(str, get_args(field.annotation)))}.")
    return key, default, " ".join(meaning)


def _groups() -> Iterator[tuple[str, str]]:
    yield from ((f"Methods for the {task} task", f"methods.{task}") for task in plugins.registered("tasks"))
    groups = ("masks", "observers", "segmenters", "encoders", "datasets", "tasks")
    yield from ((group.capitalize(), group) for group in groups)


def _summary(group: str, name: str) -> str:
    try:
        part = plugins.registered(group)[name].load()
    except Exception as error:  # One broken plug-in must not hide the rest.
        return f"can't be loaded: {type(error).__name__}: {error}"
    return (part.__doc__ or inspect.getdoc(inspect.getmodule(part)) or "").partition("\n")[0]


def _print(title: str, rows: list[tuple[str, ...]]) -> None:
    table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
    table.add_column(style="cyan", no_wrap=True, min_width=20)
    for row in rows:
        table.add_row(*map(Text, row))
    out.print(title, style="bold")
    out.print(table, soft_wrap=False)
    out.print()
