"""What a dataset gives the harness."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from pydantic import Field

from .errors import InputError, repeated, unknown_name
from .options import Options, SceneId


@dataclass(frozen=True, eq=False, kw_only=True)
class Scene:
    """What a method may see. Scenes and truths are frozen dataclasses that name their files as `Path`s:
    the cache keys work on those fields and on the files' contents, so a file that is read must be named."""

    id: str
    simulated: bool = False


SceneT = TypeVar("SceneT", bound=Scene)
TruthT = TypeVar("TruthT")


class Dataset(Options, Generic[SceneT, TruthT]):
    """One split of a dataset. Its fields are the keys that the split takes in a protocol.

    `scene` and `truth` find files and check their headers, and leave heavy reading for later.
    """

    tasks: ClassVar[tuple[str, ...]]
    """The tasks that it has truth for."""
    citation: ClassVar[str | None] = None
    """A key of `protocols/references.bib`."""

    scenes: tuple[SceneId, ...] | None = Field(None, min_length=1)
    """The scenes to use; by default, all."""

    @abstractmethod
    def available(self) -> list[str]:
        """The ids of all scenes in this split."""

    @abstractmethod
    def scene(self, scene_id: str) -> SceneT: ...

    @abstractmethod
    def truth(self, scene_id: str) -> TruthT: ...

    def scene_ids(self) -> list[str]:
        available = self.available()
        chosen = list(self.scenes or available)
        if not chosen:
            raise InputError("the split has no scenes")
        if absent := sorted(set(chosen) - set(available)):
            others = f" ({len(absent) - 1} more are unknown too)" if absent[1:] else ""
            raise InputError(unknown_name("scene", absent[0], available) + others)
        if twice := repeated(chosen):
            raise InputError(f"listed more than once: {', '.join(twice)}")
        return chosen
