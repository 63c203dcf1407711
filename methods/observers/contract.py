"""What a physics method may ask of perception, so that each method works with each observer.

A method declares its parts, with a registered name as the default:

    observer: AnyObserver = Field("openai", validate_default=True)      # openai, local, simulated or truth
    segmenter: AnySegmenter = Field("sam", validate_default=True)       # sam, simulated or truth
    encoder: AnyEncoder = Field("clip", validate_default=True)          # clip, simulated or truth

It passes on their `files`, `simulates` and `oracle_rung`, and works with `part.at(context)`. Each part caches its own
work, so a method calls it outside its cached steps. A method that puts all of its questions in
`ask(scene, context)`, which `prepare` then calls, lets `--dry-run` count them without the rest of `prepare`.

Properties are named, and measured, as in `datasets.objects`. THICKNESS is in metres.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

import numpy as np

from ...datasets.capture import Frame
from ...datasets.contract import Scene
from ...datasets.errors import SceneFailure
from ...datasets.options import Options
from ...datasets.plugins import pluggable
from ..contract import Context

T = TypeVar("T")

THICKNESS = "thickness"
"""Of a part's wall, or of the part if it is solid. It can be asked for beside the properties."""

TRUE_OBSERVATIONS = "observations"
"""The rung with true answers to what a method asks."""

Question = Literal["parts", "numbered", "candidates", "mass"]
"""`candidates` covers `caption`, `candidates` and `thicknesses`."""


class NoAnswer(SceneFailure):
    """The model was asked, and none of its replies can be used. Unlike an outage, a rerun won't cure it."""


@dataclass(frozen=True)
class Usage:
    """What a prediction asked of a language or vision-language model, whether or not the replies were stored."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        tokens = self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        return Usage(self.calls + other.calls, *tokens)


class Range(NamedTuple):
    low: float
    high: float

    @property
    def midpoint(self) -> float:
        return (self.low + self.high) / 2


@dataclass(frozen=True, eq=False)
class PartView:
    frame: Frame
    parts: np.ndarray
    """(H, W) integers at the frame's size, as `Segmenter.segment` gives them."""


@dataclass(frozen=True)
class Observation:
    """What an observer says of one part in one view."""

    view: int
    """An index into the views that were asked about."""
    part: int
    """The part's number in that view's map."""
    material: str
    """In lower case."""
    confidence: float
    """From 0 to 1."""
    values: Mapping[str, Range]
    """A range for each property that was asked for."""


class Candidate(NamedTuple):
    material: str
    """In lower case."""
    value: Range


@dataclass(frozen=True)
class Answer(Generic[T]):
    value: T
    usage: Usage = field(default_factory=Usage)
    replies: tuple[dict[str, Any], ...] = ()
    """Flat rows for the report, each with the keys `question`, `about` and `reply`."""
    omitted: int = 0
    """The parts that got no usable reply."""


class _Perception(Options):
    def simulates(self) -> str | None:
        """As `Method.simulates`."""
        return None

    def oracle_rung(self) -> str | None:
        """As `Method.oracle_rung`."""
        return None


class Observer(_Perception):
    """Names materials and estimates their properties. With no usable answer, a call raises NoAnswer."""

    reads_numbers: ClassVar[bool] = False
    """Whether `observe_numbered` costs one call a view, and not one a part."""

    def files(self, scene: Scene, question: Question, properties: Sequence[str] = ()) -> Any:
        """As `Method.files`. It raises InputError if it can't answer this question about these properties."""
        return None

    def at(self, context: Context) -> "Observer":
        """Itself, or on an oracle rung the true observer."""
        from .simulated import TrueObserver

        return TrueObserver() if context.rung else self

    @abstractmethod
    def observe(
        self, scene: Scene, views: Sequence[PartView], properties: Sequence[str], context: Context
    ) -> Answer[tuple[Observation, ...]]:
        """One observation a part, by view and then by part. Give all views at once: calls run concurrently."""

    def observe_numbered(
        self, scene: Scene, views: Sequence[PartView], properties: Sequence[str], context: Context
    ) -> Answer[tuple[Observation, ...]]:
        """As `observe`, from one picture a view in which the parts are numbered."""
        return self.observe(scene, views, properties, context)

    @abstractmethod
    def caption(self, scene: Scene, frame: Frame, context: Context) -> Answer[str]:
        """A description of the object in one view."""

    @abstractmethod
    def candidates(
        self, scene: Scene, caption: str, property: str, count: int, context: Context
    ) -> Answer[tuple[Candidate, ...]]:
        """From the caption alone: 1 to `count` distinct materials that the object may be made of."""

    @abstractmethod
    def thicknesses(
        self, scene: Scene, caption: str, materials: Sequence[str], context: Context
    ) -> Answer[tuple[Candidate, ...]]:
        """The thickness of each material in the object. The names are those given, in the reply's own order."""

    @abstractmethod
    def mass(self, scene: Scene, frames: Sequence[Frame], context: Context) -> Answer[Range]:
        """The object's mass in kilograms, from its pictures."""


class Segmenter(_Perception):
    """Splits a view into parts."""

    def files(self, scene: Scene) -> Any:
        """As `Method.files`."""
        return None

    def at(self, context: Context) -> "Segmenter":
        """Itself, or on an oracle rung the true parts."""
        from .segmenters import TrueSegmenter

        return TrueSegmenter() if context.rung else self

    @abstractmethod
    def segment(self, scene: Scene, frame: Frame, context: Context) -> np.ndarray:
        """(H, W) int16 parts, numbered from 1 in each view anew; 0 is none. They stay within the silhouette."""


class Encoder(_Perception):
    """Puts patches of a photo and names of materials in one space, where they are compared by cosine."""

    def files(self, scene: Scene) -> Any:
        """As `Method.files`."""
        return None

    def at(self, context: Context) -> "Encoder":
        """Itself, or on an oracle rung the encoder of the true materials."""
        from .encoders import TrueEncoder

        return TrueEncoder() if context.rung else self

    def made_shipped_features(self) -> bool:
        """Whether ABO-500's stored features are this encoder's. If so, `encode_names` may be used with them."""
        return False

    @abstractmethod
    def encode_patches(self, scene: Scene, frame: Frame, pixels: np.ndarray, size: int, context: Context) -> np.ndarray:
        """(N, D) float32 features, not normalised, for (N, 2) whole pixels u, v.

        A patch is `size` rows from `v - size // 2` and as many columns; it is white where it leaves the photo.
        """

    @abstractmethod
    def encode_names(self, names: Sequence[str], context: Context) -> np.ndarray:
        """(K, D) float32 unit features of the bare names."""


AnyObserver = Annotated[Observer, pluggable("observers", Observer)]
AnySegmenter = Annotated[Segmenter, pluggable("segmenters", Segmenter)]
AnyEncoder = Annotated[Encoder, pluggable("encoders", Encoder)]
