"""The scenes and truths of the mass task."""

from dataclasses import dataclass

from .contract import Scene


@dataclass(frozen=True, eq=False, kw_only=True)
class ObjectScene(Scene):
    """One object."""


@dataclass(frozen=True, eq=False)
class MassTruth:
    kilograms: float
