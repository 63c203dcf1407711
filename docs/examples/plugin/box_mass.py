import numpy as np
from pydantic import PositiveFloat

from splatbench.datasets import SceneFailure
from splatbench.methods import MassPrediction, Method


def measure(capture):
    points, _colours = capture.points()
    low, high = np.percentile(points, [1, 99], axis=0)
    return {"sides": high - low}


class BoxMass(Method):
    """The volume of an object's bounding box, times one density."""

    tasks = ("mass",)
    tunable = ("density",)

    density: PositiveFloat = 100
    """In kilograms for each cubic metre of the box."""

    def prepare(self, scene, context):
        if not (scene.metric and scene.capture and scene.capture.points_file):
            raise SceneFailure("it has no point cloud in metres")
        return context.cache.arrays(measure, scene.capture)["sides"]

    def predict(self, prepared):
        kilograms = self.density * float(prepared.prod())
        return MassPrediction(kilograms, kilograms)
