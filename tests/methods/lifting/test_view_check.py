import numpy as np
import pytest
from PIL import Image

from splatbench.datasets import Camera, Gaussians, write_splat
from splatbench.datasets.capture import Capture, Frame
from splatbench.datasets.errors import InputError
from splatbench.datasets.splat_file import locate_splat
from splatbench.methods.lifting.view_check import check_splat_in_view
from splatbench.methods.splat import render


def test_a_dark_object_cut_out_of_its_photo_is_aligned_until_it_is_moved(tmp_path):
    means = np.c_[np.mgrid[-20:21, -20:21].reshape(2, -1).T / 100, np.full(41**2, 2)]
    shades = -1.5 + 0.03 * np.sin(40 * means[:, 0]) * np.sin(40 * means[:, 1])
    shapes = np.tile([1, 0, 0, 0], (len(means), 1)), np.full(means.shape, 0.008), np.full(len(means), 0.99)
    sh = np.tile(shades[:, None, None], 3)
    camera = Camera(np.eye(4), np.array([[640, 0, 240], [0, 640, 240], [0, 0, 1]]), 480, 480)
    picture = render(Gaussians(means, *shapes, sh), camera)
    photo = np.dstack([picture.colour / np.maximum(picture.alpha, 1e-6)[..., None], picture.alpha > 0.99])
    Image.fromarray(np.uint8(np.round(255 * photo.clip(0, 1)))).save(tmp_path / "0.png")
    capture = Capture((Frame("0", camera, tmp_path / "0.png"),))

    def check(shift):
        write_splat(tmp_path / f"{shift}.ply", Gaussians(means + np.array([shift, 0, 0]), *shapes, sh))
        check_splat_in_view(locate_splat(tmp_path / f"{shift}.ply"), capture)

    check(0)
    with pytest.raises(InputError, match="not aligned"):
        check(0.08)
