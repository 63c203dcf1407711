import os
import subprocess
import sys

import numpy as np

from splatbench.methods.splat import accumulate_evidence, render

ODD_INPUTS = """
import sys
from itertools import product

import numpy as np

sys.modules["torch"] = None
from splatbench.datasets import Camera, Gaussians
from splatbench.methods.splat import Rules, accumulate_evidence, render


def frozen(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def unaligned(array):
    return np.frombuffer(b" " + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def strided(array):
    return np.repeat(array, 2, 0)[::2]


layouts = np.array, np.asfortranarray, frozen, unaligned, strided, np.ndarray.tolist
kinds = zip(("f2", "f4", "f8", ">f4"), ("?", "u4", "i4", ">i8"), (0, 1, 2, 3), strict=True)
for layout, (real, whole, count) in product(layouts, kinds):
    rows = [0, 0, 1], [1, 0, 0, 0], [1, 1, 1], 0.5, np.zeros((4, 3))
    gaussians = Gaussians(*(layout(np.array([row] * 3, real)) for row in rows))[:count]
    camera = Camera(layout(np.eye(4, dtype=real)), np.eye(3, dtype=int), np.int16(4), 1 + count)
    view = camera, layout(np.ones((1 + count, 4), whole)), layout(np.ones((1 + count, 4), real))
    for rules in ("paper", "renderer", Rules(1, np.True_, np.float32(0.5))):
        found = accumulate_evidence(gaussians, [view], np.ones(1, np.uint8), rules, all_views_vote=count, device="cpu")
        assert (found.target > 0).all()
    for colours in (None, np.asarray(layout(np.ones((3, 1 + count), real)))[:count]):
        assert render(gaussians, camera, colours=colours, device="cpu").alpha.any() == (count > 0)
"""


def test_a_second_process_compiles_nothing_for_any_input_and_needs_no_torch(cloud):
    gaussians, camera = cloud()
    accumulate_evidence(gaussians, [(camera, np.ones((70, 45), int), np.ones((70, 45)))], [1])
    render(gaussians, camera, device="cpu")
    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    log = subprocess.run([sys.executable, "-c", ODD_INPUTS], env=environment, capture_output=True, text=True)
    assert log.returncode == 0, log.stderr
    assert "data loaded" in log.stdout and "data saved" not in log.stdout
