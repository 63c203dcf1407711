"""For each task: its types, its oracle ladder, a tiny dataset, and the prediction that is its truth."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...datasets import plugins
from ...datasets.contract import Dataset
from ...datasets.errors import unknown_name
from ...datasets.objects import MassTruth, ObjectScene, PointTruth
from ...datasets.semantic import SemanticScene, SemanticTruth
from ...datasets.synthetic.objects import SyntheticObjects
from ...datasets.synthetic.rooms import SyntheticRooms
from ...methods.lifting.contract import SemanticPrediction
from ...methods.lifting.oracle import ANNOTATION, REFERENCE
from ...methods.observers.contract import TRUE_OBSERVATIONS
from ...methods.physics.contract import TRUE_MATERIALS, Estimate, MassPrediction, PointPrediction
from ..tasks.contract import Case, Task
from .findings import Breach, Untested


@dataclass(frozen=True)
class Track:
    name: str
    scene: type
    truth: type
    ladder: tuple[str, ...]
    tiny: Dataset
    perfect: Callable[[Case], Any]
    best: float
    """The task's objective for that prediction."""

    @property
    def task(self) -> Task:
        task = plugins.build("tasks", self.name, Path.cwd())
        assert isinstance(task, Task)
        return task


def _true_labels(case: Case) -> SemanticPrediction:
    labels, count = case.truth.vertex_labels(case.scene), len(case.scene.vertices())
    if labels.shape != (count,):
        raise Breach(f"`vertex_labels` has the shape {labels.shape}, and the mesh has {count:,} vertices")
    return SemanticPrediction.from_labels(labels)


def _true_mass(case: Case) -> MassPrediction:
    return MassPrediction(case.truth.kilograms, case.truth.kilograms)


def _true_points(case: Case) -> PointPrediction:
    return PointPrediction(tuple(Estimate(value, value) for value in case.truth.values))


# In ScanNet++'s layout, no file that a scene names holds a label.
_ROOMS = SyntheticRooms.model_validate({"layout": "scannetpp", "count": 1, "views": 6, "width": 96, "height": 72})
_OBJECTS = SyntheticObjects.model_validate({"count": 5, "views": 6, "size": 128})
_RUNGS = (TRUE_OBSERVATIONS, TRUE_MATERIALS)
_TRACKS = (
    Track("semantic", SemanticScene, SemanticTruth, (ANNOTATION, REFERENCE), _ROOMS, _true_labels, 1),
    Track("mass", ObjectScene, MassTruth, _RUNGS, _OBJECTS, _true_mass, 0),
    Track("points", ObjectScene, PointTruth, _RUNGS, _OBJECTS, _true_points, 0),
)


def tracks_of(kind: type) -> list[Track]:
    tasks = getattr(kind, "tasks", None)
    if not (isinstance(tasks, tuple) and tasks):
        raise Breach(f'`tasks` must be a tuple such as ("mass",), not {tasks!r}')
    for task in tasks:
        if task not in plugins.registered("tasks"):
            raise Breach(unknown_name("task", str(task), plugins.registered("tasks")))
    if found := [track for track in _TRACKS if track.name in tasks]:
        return found
    raise Untested("only the built-in tasks can be checked")
