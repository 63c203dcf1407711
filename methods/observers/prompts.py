"""The questions that a language model is asked, and the checks on its replies.

A prompt's words and its schema key the stored replies: after any change to them, users pay for theirs again.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ...datasets.units import FACTORS
from .contract import THICKNESS, Candidate, Range, T
from .quantities import MASS, converted
from .replies import Json

Said = tuple[str, float, dict[str, Range]]
"""A part's material, the confidence in it, and its values."""

_MEANINGS = {
    "density": "density, in kg/m^3",
    "friction": "coefficient of kinetic friction against fabric, with the unit none",
    "hardness": "hardness from 0 to 100, in Shore A if it is soft and in Shore D if it is hard",
    "stiffness": "Young's modulus, in GPa",
    THICKNESS: "thickness in this object, in cm: of the wall where it is hollow, and right through where it is solid",
}
_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}


@dataclass(frozen=True)
class Prompt(Generic[T]):
    name: str
    text: str
    schema: Json | None
    read: Callable[[str], T]
    """It raises ValueError, with the fault, for a reply that can't be used."""
    made_up: Callable[[str], T]
    """A stand-in for a dry run, from a word that is unique to the request."""


class _Form(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, str_strip_whitespace=True)


class _Range(_Form):
    low: float
    high: float
    unit: str | None = ""

    def of(self, name: str) -> Range:
        return converted(name, self.low, self.high, self.unit or "")


class _Part(_Form):
    material: str
    confidence: float = Field(gt=0, le=1)
    values: dict[str, _Range] = Field(default_factory=dict)

    def said(self, properties: Sequence[str], vocabulary: Sequence[str]) -> Said:
        if (material := _name(self.material)) not in vocabulary:
            raise ValueError(f"{material[:40]!r} is not among the materials that were offered")
        if absent := [name for name in properties if name not in self.values]:
            raise ValueError(f"it gives no {absent[0]}")
        return material, self.confidence, {name: self.values[name].of(name) for name in properties}


class _Parts(_Form):
    parts: list[dict[str, Any]]


class _Material(_Range):
    name: str = Field(min_length=1, max_length=100)


class _Materials(_Form):
    materials: list[_Material] = Field(min_length=1)


def part_prompt(properties: Sequence[str], vocabulary: Sequence[str]) -> Prompt[Said]:
    def read(reply: str) -> Said:
        return _parsed(_Part, reply).said(properties, vocabulary)

    schema = _object(**_part_fields(properties, vocabulary))
    text = (
        "The picture has three panels: a photo, the same photo with one part tinted red, and that part cut out. "
        "The red is a marker, and not the part's colour. Say in a few words what the part is. "
    ) + _part_questions(properties, vocabulary)
    return Prompt("part", text + _form(schema), schema, read, lambda _: _made_up(properties, vocabulary))


def numbered_prompt(count: int, properties: Sequence[str], vocabulary: Sequence[str]) -> Prompt[dict[int, Said]]:
    """A reply is used if most of its parts can be. It reads as those parts, by their numbers."""
    numbers = range(1, count + 1)

    def read(reply: str) -> dict[int, Said]:
        entries, said, faults = _parsed(_Parts, reply).parts, {}, []
        for number in numbers:
            own = [entry for entry in entries if str(entry.get("number")) == str(number)]
            try:
                if len(own) != 1:
                    raise ValueError(f"it is listed {len(own)} times")
                said[number] = _validated(_Part, json.dumps(own[0])).said(properties, vocabulary)
            except ValueError as fault:
                faults.append(f"part {number}: {fault}")
        if len(faults) > len(said):
            raise ValueError(faults[0])
        return said

    entry = _object(number={"type": "integer"}, **_part_fields(properties, vocabulary))
    schema = _object(parts={"type": "array", "items": entry})
    text = (
        "The picture has two panels: a photo, and a close-up of it with parts outlined in red. "
        f"Each of those parts has a number on it: {', '.join(map(str, numbers))}. Answer for each of them in turn. "
        "Say in a few words what the part is. "
    ) + _part_questions(properties, vocabulary)
    made_up = dict.fromkeys(numbers, _made_up(properties, vocabulary))
    return Prompt("numbered parts", text + _form(schema), schema, read, lambda _: made_up)


def _part_questions(properties: Sequence[str], vocabulary: Sequence[str]) -> str:
    return (
        f"Choose its main material from: {', '.join(vocabulary)}. "
        "Give the probability, above 0 and at most 1, that this choice is right. "
        "Then give a narrow range for the material's:\n"
    ) + "".join(f"- {_MEANINGS[name]}\n" for name in sorted(properties))


def _part_fields(properties: Sequence[str], vocabulary: Sequence[str]) -> Json:
    values = _object(**{name: _object(**_range_fields(name)) for name in sorted(properties)})
    return {"part": _TEXT, "material": _choice(vocabulary), "confidence": _NUMBER, "values": values}


def _made_up(properties: Sequence[str], vocabulary: Sequence[str]) -> Said:
    return vocabulary[0], 1.0, dict.fromkeys(properties, Range(1, 1))


def caption_prompt() -> Prompt[str]:
    def read(reply: str) -> str:
        return " ".join(reply.split())[:1000]

    return Prompt("caption", "Describe the object in this photo in one sentence of at most 25 words.", None, read, str)


def candidates_prompt(caption: str, name: str, count: int) -> Prompt[tuple[Candidate, ...]]:
    schema = _materials_schema(_TEXT, name)
    text = (
        f"A photo of an object has this caption: {json.dumps(caption)}\n"
        f"List {count} different materials that its parts are most likely made of, and leave out paints and coatings. "
        f"Give each a short, plain name and a range for its {_MEANINGS[name]}.\n"
    )
    return Prompt(
        name,
        text + _form(schema),
        schema,
        lambda reply: _listed(reply, name)[:count],
        lambda word: (Candidate(word, Range(1, 1)),),
    )


def thicknesses_prompt(caption: str, materials: Sequence[str]) -> Prompt[tuple[Candidate, ...]]:
    def read(reply: str) -> tuple[Candidate, ...]:
        listed = _listed(reply, THICKNESS)
        if {one.material for one in listed} != set(materials):
            raise ValueError("it lists other materials than those that were asked about")
        return listed

    schema = _materials_schema(_choice(list(dict.fromkeys(materials))), THICKNESS)
    text = (
        f"A photo of an object has this caption: {json.dumps(caption)}\n"
        f"Suppose that it has parts of each of these materials: {json.dumps(list(materials))}\n"
        f"For each one, under the same name, give a range for its {_MEANINGS[THICKNESS]}. "
        "As a guide, sheet metal is 0.1 to 0.2 cm thick, a wooden board 1 to 4 cm and a foam cushion 5 to 15 cm.\n"
    )
    made_up = tuple(Candidate(material, Range(1, 1)) for material in materials)
    return Prompt(THICKNESS, text + _form(schema), schema, read, lambda _: made_up)


def mass_prompt() -> Prompt[Range]:
    schema = _object(**_range_fields(MASS))
    text = "Every photo shows the same object. Estimate its mass, as a narrow range in kg.\n" + _form(schema)
    return Prompt(MASS, text, schema, lambda reply: _parsed(_Range, reply).of(MASS), lambda _: Range(1, 1))


def _parsed(form: Any, reply: str) -> Any:
    """A server that enforces no schema may put reasoning, a fence or a sentence around the JSON."""
    if not (found := re.search(r"\{.*\}", reply.rpartition("</think>")[2], re.DOTALL)):
        raise ValueError("it holds no JSON object")
    return _validated(form, found[0])


def _validated(form: Any, text: str) -> Any:
    try:
        return form.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc'])) or 'its form'}: {first['msg']}") from None


def _listed(reply: str, name: str) -> tuple[Candidate, ...]:
    values: dict[str, Range] = {}
    for one in _parsed(_Materials, reply).materials:
        values.setdefault(_name(one.name), one.of(name))
    return tuple(Candidate(*item) for item in values.items())


def _name(text: str) -> str:
    return " ".join(text.lower().split())


# Schemas are written out, since those that pydantic derives change with its version.
def _object(**fields: Json) -> Json:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _choice(options: Sequence[str]) -> Json:
    return {"type": "string", "enum": list(options)}


def _range_fields(name: str) -> Json:
    return {"low": _NUMBER, "high": _NUMBER, "unit": _choice(list(FACTORS[name])[: 2 if name == "hardness" else 1])}


def _materials_schema(material: Json, name: str) -> Json:
    return _object(materials={"type": "array", "items": _object(name=material, **_range_fields(name))})


def _form(schema: Json) -> str:
    return "Reply with JSON alone, in this form: " + _sketch(schema)


def _sketch(schema: Json) -> str:
    if schema["type"] == "object":
        return "{" + ", ".join(f'"{name}": {_sketch(field)}' for name, field in schema["properties"].items()) + "}"
    if schema["type"] == "array":
        return f"[{_sketch(schema['items'])}, ...]"
    return " or ".join(map(json.dumps, schema.get("enum", ()))) or f"<{schema['type']}>"
