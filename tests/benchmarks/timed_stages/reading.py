"""From files to scenes."""

import json
import shutil

import numpy as np
from inputs import untuned_room
from PIL import Image

from splatbench.datasets import Camera, Frame, read_capture, read_splat, write_splat
from splatbench.datasets.capture import Lens
from splatbench.datasets.formats.mesh_ply import read_faces
from splatbench.datasets.geometry.alignment import check_alignment
from splatbench.datasets.geometry.mesh import triangulate
from splatbench.datasets.geometry.raycast import RayCaster


def reading_a_splat(factor, folder):
    """`read_splat` | **100,000** Gaussians of degree 3"""
    path = untuned_room(factor).scene.splat.path
    return lambda: read_splat(path)


def writing_a_splat(factor, folder):
    """`write_splat` | **100,000** Gaussians of degree 3"""
    gaussians = untuned_room(factor).scene.splat.read()
    return lambda: write_splat(folder / "splat.ply", gaussians)


def reading_a_capture(factor, folder):
    """`read_capture` | **200** frames in a `transforms.json`"""
    Image.new("RGB", (800, 600)).save(folder / "0.jpg")
    frames = []
    for index in range(1, 200 * factor + 1):
        shutil.copy(folder / "0.jpg", folder / f"{index}.jpg")
        frames.append({"file_path": f"{index}.jpg", "transform_matrix": (np.eye(4) + index * np.eye(4, k=3)).tolist()})
    lens = {"fl_x": 400, "fl_y": 400, "cx": 400, "cy": 300, "w": 800, "h": 600}
    (folder / "transforms.json").write_text(json.dumps(lens | {"frames": frames}))
    return lambda: read_capture(folder)


def undistortion(factor, folder):
    """Decoding and undistortion | 10 fisheye JPEGs of **0.5** megapixels"""
    width, height = (round(side * factor**0.5) for side in (866, 577))
    Image.open(untuned_room(1).scene.capture.frames[0].photo).resize((width, height)).save(folder / "photo.jpg")
    intrinsics = np.array([[0.45 * width, 0, width / 2], [0, 0.45 * width, height / 2], [0, 0, 1]])
    lens = Lens("fisheye", intrinsics, (-0.03, -0.005, 0.001, 0), width, height)
    frame = Frame("photo", Camera(np.eye(4), intrinsics, width, height), folder / "photo.jpg", lens)
    return lambda: [frame.image() for _ in range(10)]


def annotation_from_files(factor, folder):
    """Annotation masks and visibility, from Replica's files | **100,000** vertices, 12 views"""
    room = untuned_room(factor)
    return lambda: list(room.truth.annotate(room.scene))


def annotation_by_rays(factor, folder):
    """Casting the rays of annotation masks, as for ScanNet++ | **100,000** vertices, 4 views"""
    scene = untuned_room(factor).scene

    def cast():
        caster = RayCaster(scene.vertices(), triangulate(read_faces(scene.mesh)))
        return [caster.cast(camera) for camera in scene.capture.cameras[:4]]

    return cast


def alignment(factor, folder):
    """Checking a splat's alignment | **100,000** Gaussians and vertices"""
    room = untuned_room(factor)
    scene, on_objects = room.scene, room.truth.vertex_labels(room.scene) >= 0
    arguments = scene.splat.read(), scene.vertices(), np.ones_like(on_objects), on_objects, scene.capture.cameras
    return lambda: check_alignment(*arguments, scene.splat.path)


STAGES = (
    *(reading_a_splat, writing_a_splat, reading_a_capture, undistortion),
    *(annotation_from_files, annotation_by_rays, alignment),
)
