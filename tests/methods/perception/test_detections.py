import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from splatbench.methods.perception.contract import Detections, Instance


@given(st.permutations(range(3)))
def test_the_higher_score_wins_in_any_order(order):
    instances = [
        Instance(0, 0.8, np.array([[1, 1, 1, 0, 0]], bool), np.array([0.5, 1.0, 0.75])),
        Instance(1, 0.9, np.array([[0, 1, 0, 0, 0]], bool), np.array([0.5])),
        Instance(2, 0.75, np.array([[0, 1, 1, 1, 0]], bool)),
    ]
    found = Detections.paint((1, 5, 3), ("a", "b", "c"), (instances[index] for index in order))
    assert found.labels.tolist() == [[1, 2, 1, 3, 0]]
    assert found.confidence.tolist() == [[102, 114, 153, 191, 0]]
    assert (found.labels.dtype, found.confidence.dtype) == (np.uint16, np.uint8)


def test_the_detectors_import_no_heavy_library():
    code = """
import sys
from splatbench.methods.perception import detr_sam, hub, parts, sam, yolo
print(sorted({"torch", "transformers", "ultralytics", "huggingface_hub"} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
