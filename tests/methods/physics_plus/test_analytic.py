"""Given true materials, the mass of shapes whose volume has a closed form. Their depths are cast exactly."""

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from splatbench.bench.cache import StepCache
from splatbench.datasets.camera import Camera
from splatbench.datasets.capture import Capture, DepthFile, Frame
from splatbench.datasets.objects import ObjectScene
from splatbench.methods.contract import Context
from splatbench.methods.observers.contract import Answer, Observation, Range, Segmenter
from splatbench.methods.observers.local import LocalObserver
from splatbench.methods.observers.pictures import part_numbers
from splatbench.methods.physics.shape import Shape
from splatbench.methods.physics_plus.method import PhysGSPlus
from splatbench.methods.physics_plus.survey import Surface

SIZE, VIEWS, DENSITY, WALL = 160, 14, 7800, 0.001
TURNS = {"upright": Rotation.identity(), "turned": Rotation.from_euler("zx", [45, 30], degrees=True)}
TURNS["at random"] = Rotation.random(random_state=5)


def between_planes(origin, rays, half):
    ends = np.array([-half - origin, half - origin])[:, None, None] / rays
    return ends.min(0).max(-1), ends.max(0).min(-1)


def within_radius(origin, rays, radius):
    a, b = (rays**2).sum(-1), rays @ origin
    with np.errstate(invalid="ignore"):
        root = np.sqrt(b**2 - a * (origin @ origin - radius**2))
    return (-b - root) / a, (-b + root) / a


def box(origin, rays):
    return between_planes(origin, rays, np.array([0.1, 0.07, 0.05]))


def ball(origin, rays):
    return within_radius(origin, rays, 0.12)


def cylinder(origin, rays):
    side, caps = within_radius(origin[:2], rays[..., :2], 0.07), between_planes(origin[2:], rays[..., 2:], 0.1)
    return np.maximum(side[0], caps[0]), np.minimum(side[1], caps[1])


VOLUMES = {
    box: lambda inset: (0.2 - 2 * inset) * (0.14 - 2 * inset) * (0.1 - 2 * inset),
    ball: lambda inset: 4 / 3 * np.pi * (0.12 - inset) ** 3,
    cylinder: lambda inset: np.pi * (0.07 - inset) ** 2 * (0.2 - 2 * inset),
}
RIGHT_THROUGH = {box: 0.1, ball: 0.24, cylinder: 0.14}


class Whole(Segmenter):
    def segment(self, scene, frame, context):
        return frame.silhouette().astype(np.int16)


class Steel(LocalObserver):
    thickness: float

    def observe(self, scene, views, properties, context):
        values = {"density": Range(DENSITY, DENSITY), "thickness": Range(self.thickness, self.thickness)}
        parts = [(index, part) for index, view in enumerate(views) for part in part_numbers(view.parts)]
        return Answer(tuple(Observation(*part, "metal", 1, values) for part in parts))


def photographed(shape, turn, folder, size=SIZE, noise=0):
    frames, focal = [], size / 2 / np.tan(np.radians(20))
    for index in range(VIEWS):
        height, angle = (2 * index + 1) / VIEWS - 1, index * np.pi * (3 - 5**0.5) + 0.1
        back = np.array([np.sqrt(1 - height**2) * np.cos(angle), np.sqrt(1 - height**2) * np.sin(angle), height])
        right = np.cross([0, 0, 1], back) / np.sqrt(1 - height**2)
        pose = np.eye(4)
        pose[:3, :3], pose[2, 3] = [right, np.cross(-back, right), -back], 0.45
        camera = Camera(pose, [[focal, 0, size / 2], [0, focal, size / 2], [0, 0, 1]], size, size)
        enters, leaves = shape(camera.centre @ turn.as_matrix(), camera.rays() @ turn.as_matrix())
        depth, photo = np.where(enters < leaves, enters, 0), folder / f"{index}.png"
        depth += (depth > 0) * np.random.default_rng(index).normal(0, noise, depth.shape)
        Image.fromarray(np.dstack([np.uint8(255) * (depth > 0)] * 4)).save(photo)
        np.save(photo.with_suffix(".npy"), depth.astype(np.float32))
        frames.append(Frame(str(index), camera, photo, depth_file=DepthFile(photo.with_suffix(".npy"))))
    return ObjectScene(id="shape", capture=Capture(tuple(frames)))


@pytest.mark.parametrize("turn", TURNS)
@pytest.mark.parametrize("shape", VOLUMES)
def test_solids_and_shells_weigh_within_five_percent_however_turned(shape, turn, tmp_path):
    scene, context = photographed(shape, TURNS[turn], tmp_path), Context(StepCache(tmp_path / "steps"))
    volume = VOLUMES[shape]
    for build, thickness, true in (
        ("wall", WALL, volume(0) - volume(WALL)),
        ("solid", RIGHT_THROUGH[shape], volume(0)),
    ):
        method = PhysGSPlus(observer=Steel(thickness=thickness), segmenter=Whole(), calibrate=False)
        said = method.predict(method.prepare(scene, context))
        assert said.low == pytest.approx(DENSITY * true, rel=0.05)
        assert said.details["builds"] == [build]


@pytest.mark.parametrize("size", [160, 480])
def test_a_millimetre_of_noise_in_the_depths_adds_little_area_at_any_resolution(size, tmp_path):
    scene = photographed(box, TURNS["turned"], tmp_path, size, noise=0.001)
    area = Surface.of(Shape.of(scene, "cloud", StepCache(tmp_path / "steps"))).areas.sum()
    assert area == pytest.approx(2 * (0.2 * 0.14 + 0.2 * 0.1 + 0.14 * 0.1), rel=0.06)
