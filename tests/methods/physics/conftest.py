from types import SimpleNamespace

import numpy as np
import pytest

from splatbench.bench.cache import StepCache
from splatbench.datasets.synthetic.objects import SyntheticObjects
from splatbench.methods.contract import Context


@pytest.fixture(scope="session")
def stool(tmp_path_factory):
    """A simulated object with a fabric part and two wooden ones."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLATBENCH_HOME", str(tmp_path_factory.mktemp("objects")))
        dataset = SyntheticObjects(seed=1, count=3, views=8, size=128)
        name = dataset.available()[2]
        made = SimpleNamespace(scene=dataset.scene(name), truth=dataset.truth(name), folder=dataset.folder(name))
    assert len({part.material for part in made.truth.parts.parts}) > 1
    return made


@pytest.fixture
def cache(tmp_path):
    return StepCache(tmp_path / "steps")


@pytest.fixture
def run(cache, stool):
    def predict(method, scene=stool.scene, rung=None):
        return method.predict(method.prepare(scene, Context(cache, 0, rung, stool.truth.parts)))

    return predict


@pytest.fixture(scope="session")
def sphere():
    """Evenly spread points on the unit sphere."""

    def points(count):
        z, turn = (2 * np.arange(count) + 1) / count - 1, np.arange(count) * np.pi * (3 - 5**0.5)
        return np.c_[np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z]

    return points
