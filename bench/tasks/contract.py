"""What the runner needs of a task, so that it has no branch for any."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import pandas as pd

from ...datasets.contract import Dataset, SceneT, TruthT
from ...datasets.options import Options
from ...methods.contract import Cache, Context, Method, PredictionT
from ...methods.training.settings import TrainSettings
from ...metrics.statistics import Statistic
from ...reports.pictures import Pictures

KeyT = TypeVar("KeyT")

CONFIGURED = "prediction"
"""The name of the bottom rung: the method as the protocol configures it."""


class Score(NamedTuple):
    """One row of `scenes.csv`. `item` fills its `class` column, and is empty for a whole scene's score."""

    property: str
    item: str
    metric: str
    value: float


@dataclass(frozen=True, eq=False)
class Case(Generic[SceneT, TruthT]):
    scene: SceneT
    truth: TruthT


class Task(Options, Generic[SceneT, TruthT, KeyT, PredictionT]):
    """A task with its scoring rules. Its fields are the keys of a protocol's `scoring`."""

    objective: ClassVar[str]
    """The per-scene metric by which parameters are selected."""
    tolerance: ClassVar[float] = 0
    selection_rung: ClassVar[str | None] = None
    """The oracle rung on which a method that has it is selected."""

    @abstractmethod
    def describe(self) -> str:
        """The scoring rule in a sentence, printed with every table."""

    @abstractmethod
    def headline(self) -> list[tuple[str, str]]:
        """The properties and metrics that every method has, whose rows stay empty for an incomplete one."""

    def case(self, dataset: Dataset, scene_id: str, methods: Sequence[Method]) -> Case[SceneT, TruthT]:
        """A scene and its truth. It may leave out files that none of these methods reads."""
        return Case(dataset.scene(scene_id), dataset.truth(scene_id))

    def check(self, case: Case[SceneT, TruthT], methods: Sequence[Method], cache: Cache) -> None:
        """Refuse, before any heavy work, a scene whose scores would mean nothing."""

    def lacks_splat(self, scene: SceneT) -> bool:
        return False

    def with_splat(self, scene: SceneT, training: TrainSettings, cache: Cache) -> SceneT:
        """The scene, with a splat trained from its photos if it lacks one."""
        return scene

    @abstractmethod
    def answer_key(self, case: Case[SceneT, TruthT], cache: Cache) -> KeyT:
        """What is scored in a scene, and its truth. No method has a say in it."""

    def untrained_key(self, case: Case[SceneT, TruthT], earlier: Any, scores: Sequence[Score], cache: Cache) -> KeyT:
        """The answer key of a scene whose trained splat is gone, given its `scores` under the `earlier` task."""
        return self.answer_key(case, cache)

    def oracle(self, key: KeyT) -> Any:
        """What oracle rungs and simulated observers may know."""
        return None

    def rungs(self, method: Method, key: KeyT) -> tuple[str, ...]:
        """Those of the method's rungs for which this scene has the truth."""
        return method.rungs()

    def complete(self, prediction: PredictionT, key: KeyT, cache: Cache) -> PredictionT:
        """Add what is stored with the final prediction, and is too slow to work out for each candidate."""
        return prediction

    @abstractmethod
    def score(self, rungs: Mapping[str, PredictionT], key: KeyT) -> list[Score]:
        """Score the prediction under CONFIGURED, and decompose its error with any other rungs.

        No scores means that the scene holds nothing to score, for any method.
        """

    @abstractmethod
    def statistics(self, scores: pd.DataFrame, scenes: Sequence[str]) -> dict[str, Statistic]:
        """Each summary metric as a function of `scenes`, from the rows of one method, split, seed and property."""

    def pictures(
        self, method: Method, prepared: Any, prediction: PredictionT, key: KeyT, context: Context
    ) -> Pictures | None:
        """What the report shows of a prediction. It is drawn once all is scored, and a fault costs only itself."""
        return None

    @abstractmethod
    def save(self, prediction: PredictionT, folder: Path, rung: str) -> None: ...

    @abstractmethod
    def load(self, folder: Path, rung: str) -> PredictionT: ...
