from pathlib import Path
from runpy import run_path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from splatbench.datasets import Camera, Gaussians


@pytest.fixture(scope="session")
def twin():
    pytest.importorskip("gsplat")
    return run_path(str(Path(__file__).with_name("twin.py")))["rasterise"]


@pytest.fixture(scope="session")
def cloud():
    """Makes Gaussians of all sizes in, beside and behind the view of a tilted camera whose size fits no tile."""

    def make(count=150, seed=0, degree=3, width=45, height=70):
        rng = np.random.default_rng(seed)
        pose = np.eye(4)
        pose[:3] = np.c_[Rotation.from_rotvec(rng.normal(size=3)).as_matrix(), rng.normal(size=3)]
        camera = Camera(pose, np.array([[50, 0, 0.45 * width], [0, 60, 0.53 * height], [0, 0, 1]]), width, height)
        seen = rng.normal([0, 0, 3], [1, 1.3, 1], (count, 3))
        seen[:3, 2] *= -1
        scales = np.exp(rng.normal(-1.8, 0.8, (count, 3)))
        opacities = np.minimum(rng.uniform(0, 1.3, count), 1)
        sh = rng.normal(0, 0.7, (count, (degree + 1) ** 2, 3))
        return Gaussians(
            (seen - pose[:3, 3]) @ pose[:3, :3], rng.normal(size=(count, 4)), scales, opacities, sh
        ), camera

    return make
