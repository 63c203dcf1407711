"""Users have paid for replies in this format, under these keys: every release must find them.

The stored ones came from the mock server.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from splatbench.datasets.camera import Camera
from splatbench.datasets.capture import Frame
from splatbench.datasets.contract import Scene
from splatbench.datasets.objects import UNITS
from splatbench.methods.observers.contract import PartView


def ask_everything(observer, folder, context):
    rows, columns = np.mgrid[:96, :96]
    Image.fromarray(np.dstack([rows, columns, rows * columns]).astype(np.uint8)).save(folder / "view.png")
    scene, frame = Scene(id="pattern"), Frame("view", Camera(np.eye(4), np.eye(3), 96, 96), folder / "view.png")
    view = PartView(frame, (rows + columns < 50).astype(np.int16))
    caption = observer.caption(scene, frame, context).value
    return [
        observer.observe(scene, [view], list(UNITS), context).value[0].values["stiffness"],
        observer.candidates(scene, caption, "density", 5, context).value[0].value,
        observer.thicknesses(scene, caption, ["wood"], context).value[0].value,
        observer.mass(scene, [frame], context).value,
    ]


def test_replies_of_format_1_are_replayed(server, context, workspace, tmp_path):
    shutil.copytree(Path(__file__).with_name("replies_format_1"), workspace / "cache" / "replies")
    ranges = ask_everything(server.observer(offline=True), tmp_path, context)
    assert [one.low for one in ranges] == pytest.approx([2.206, 874.3, 0.005665, 1.83])
