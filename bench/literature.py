"""The published figures and the BibTeX entries that ship with the protocols."""

import re
from importlib.resources import files

import yaml

from .. import protocols
from ..reports.published import Published


def published() -> list[Published]:
    paths = sorted((files(protocols) / "published").iterdir(), key=lambda path: path.name)
    return [Published.model_validate(yaml.safe_load(path.read_text(encoding="utf-8"))) for path in paths]


def references() -> dict[str, str]:
    """BibTeX entries by key."""
    text = (files(protocols) / "references.bib").read_text(encoding="utf-8")
    return {entry[1]: entry[0] for entry in re.finditer(r"^@\w+\{([^,]+),$.*?^\}$", text, re.MULTILINE | re.DOTALL)}
