"""Which classes are scored, and what a dataset and a detector call them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Discriminator, Field, Tag, TypeAdapter, ValidationError, model_validator

from .errors import InputError, repeated, unknown_name
from .formats.text import read_yaml
from .options import InputPath, Options, first_fault
from .semantic import OTHER, SemanticClass

_SHIPPED = Path(__file__).with_name("classes")


class ClassEntry(Options):
    """One class. A bare name stands for `{name: ...}`."""

    name: str = Field(min_length=1)
    label: int | None = Field(None, ge=1, le=65534)
    """Its value in label images. By default the COCO index + 1, or for other classes 81, 82... in their order."""
    detector_name: str | None = None
    """By default, `name`."""
    dataset_names: tuple[str, ...] | None = None
    """By default, `name`."""

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given


def _form(given: Any) -> str:
    if not isinstance(given, str | Path):
        return "list"
    return "file" if Path(given).suffix or Path(given).name != given else "name"


_Entries = Annotated[tuple[ClassEntry, ...], Field(min_length=1)]
ClassMap = Annotated[
    Annotated[str, Tag("name")] | Annotated[InputPath, Tag("file")] | Annotated[_Entries, Tag("list")],
    Discriminator(_form),
]
"""The type of a `classes:` key: a shipped map's name, a YAML file, or the list that such a file holds."""


def _from_values(given: Any) -> Any:
    """The values become the classes' dataset names, so a class may have several, and 0."""
    if not isinstance(given, dict):
        return given
    values: dict[str, list[int]] = {}
    for value, name in given.items():
        if not str(value).isdecimal() or int(value) > 65534 or not isinstance(name, str):
            raise ValueError(f"write each class as `value: name`, with a value up to 65534, not `{value}: {name}`")
        values.setdefault(name, []).append(int(value))
    spare = next(label for label in range(1, 65536) if label not in set(map(int, given)))
    return [
        {"name": name, "label": max(own) or spare, "dataset_names": list(map(str, own))} for name, own in values.items()
    ]


OwnClassMap = Annotated[ClassMap, BeforeValidator(_from_values)]
"""For a user's own label files: a `ClassMap`, or a map from the files' values to names."""


def load_own_classes(source: str | Path | Sequence[ClassEntry | str]) -> tuple[SemanticClass, ...]:
    """The classes of an `OwnClassMap` value, each with the values that stand for it."""
    return tuple(
        replace(kind, values=tuple(int(name) for name in kind.dataset_names if name.isdecimal() and int(name) < 65536))
        for kind in load_classes(source)
    )


@cache
def coco_names() -> tuple[str, ...]:
    """The 80 COCO classes. A name's label is its index + 1."""
    return tuple(read_yaml(_SHIPPED / "coco.yaml"))


def load_classes(source: str | Path | Sequence[ClassEntry | str]) -> tuple[SemanticClass, ...]:
    """The classes of a `ClassMap` value, or of a list of names such as `["teddy bear", "bed"]`."""
    if isinstance(source, str):
        shipped = {path.stem: path for path in _SHIPPED.glob("*.yaml")}
        if source not in shipped:
            raise InputError(f"{unknown_name('class map', source, shipped)} (a list of classes is written [{source}])")
        source = shipped[source]
    where = str(source) if isinstance(source, Path) else "classes"
    given = read_yaml(source) if isinstance(source, Path) else source
    if not given or not isinstance(given, list | tuple):
        raise InputError(f"{where}: must list at least one class, as in [chair, dining table]")
    try:
        entries = TypeAdapter(_Entries).validate_python(given)
    except ValidationError as error:
        keys = error.errors()[0]["loc"]
        place = "".join(f", class {key + 1}" if isinstance(key, int) else f", {key}" for key in keys)
        raise InputError(f"{where}{place}: {first_fault(error)}") from error
    classes = _complete(entries)
    for what, values in {
        "name": [_plain(kind.name) for kind in classes],
        "label": [kind.label for kind in classes],
        "dataset name": [name for kind in classes for name in kind.dataset_names],
    }.items():
        if twice := repeated(values):
            raise InputError(f"{where}: two classes have the {what} '{twice[0]}'")
    return classes


def _complete(entries: Sequence[ClassEntry]) -> tuple[SemanticClass, ...]:
    coco = {name: index + 1 for index, name in enumerate(coco_names())}
    taken = {entry.label for entry in entries}
    free = (label for label in count(len(coco) + 1) if label not in taken)
    classes = []
    for entry in entries:
        detector_name = _plain(entry.detector_name or entry.name)
        dataset_names = tuple(dict.fromkeys(map(_plain, entry.dataset_names or [entry.name])))
        label = entry.label or coco.get(detector_name) or next(free)
        classes.append(SemanticClass(entry.name, label, detector_name, dataset_names))
    return tuple(classes)


def _plain(name: str) -> str:
    return name.strip().lower()


def class_indices(classes: Sequence[SemanticClass], dataset_names: Iterable[str]) -> np.ndarray:
    """For each of a dataset's names, the index of its class, or OTHER."""
    index_of = {name: index for index, kind in enumerate(classes) for name in kind.dataset_names}
    return np.array([index_of.get(_plain(name), OTHER) for name in dataset_names], np.int16)


def refuse_unmatched(classes: Sequence[SemanticClass], dataset_names: Iterable[str], where: Path | str) -> None:
    """A class with none of its names in the dataset's vocabulary would drop out of the mean unnoticed."""
    known = set(map(_plain, dataset_names))
    for kind in classes:
        if known.isdisjoint(kind.dataset_names):
            fault = unknown_name("name", kind.dataset_names[0], known)
            raise InputError(f"{where}: the class '{kind.name}' matches nothing: {fault} (set its `dataset_names`)")


def mask_labels(classes: Sequence[SemanticClass], indices: np.ndarray) -> np.ndarray:
    """Class indices as the values of a label image, in which OTHER and UNANNOTATED are 0."""
    return np.array([0, *(kind.label for kind in classes)], np.uint16)[np.maximum(indices + 1, 0)]


def look_up(table: np.ndarray, ids: np.ndarray, default: int) -> np.ndarray:
    """`table[ids]`, with `default` for ids that are negative or past its end."""
    padded = np.append(table, np.array(default, table.dtype))
    return padded[np.where((ids >= 0) & (ids < len(table)), ids.astype(np.intp), -1)]
