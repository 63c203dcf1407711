import cv2
import numpy as np
import pytest

from splatbench.datasets import Capture, Frame, Gaussians
from splatbench.datasets.capture import DepthFile
from splatbench.datasets.gaussians import SH_CONSTANT
from splatbench.datasets.synthetic.stage import look_at
from splatbench.methods.splat import render


@pytest.fixture(scope="session")
def ball(tmp_path_factory):
    """Makes simulated captures of a colourful ball, far from the origin, from 17 sides."""
    pytest.importorskip("gsplat")
    directions = np.random.default_rng(0).normal(size=(3000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)

    def make(start="points", unit=1.0):
        folder, centre, frames = tmp_path_factory.mktemp("ball"), unit * np.array([5, -3, 2]), []
        sh = 0.4 * np.sin(3 * directions[:, None]) / SH_CONSTANT
        shapes = np.tile([1, 0, 0, 0], (3000, 1)), np.full((3000, 3), 0.03 * unit), np.ones(3000)
        splat = Gaussians(centre + unit * directions, *shapes, sh)
        for index in range(17):
            eye = 4 * np.array([np.cos(2.4 * index), np.sin(2.4 * index), 0.6 * np.cos(1.1 * index)])
            camera = look_at(centre + unit * eye, centre, 64, 48, 80)
            picture, photo, depth = render(splat, camera), folder / f"{index}.png", None
            pixels, inside = np.uint8(picture.colour[..., ::-1] * 255), picture.alpha > 0.5
            cv2.imwrite(str(photo), np.dstack([pixels, inside * np.uint8(255)]) if start == "silhouettes" else pixels)
            if start == "depth":
                depth = DepthFile(folder / f"depth{index}.png", unit / 1000)
                cv2.imwrite(str(depth.path), np.uint16(picture.depth * inside * 1000 / unit))
            frames.append(Frame(str(index), camera, photo, depth_file=depth))
        points = folder / "points3D.txt"
        points.write_text("".join(f"{i} {x} {y} {z} 99 99 99 0\n" for i, (x, y, z) in enumerate(splat.means[:300])))
        return Capture(tuple(frames), points if start == "points" else None)

    return make


@pytest.fixture(scope="session")
def capture(ball):
    return ball()
