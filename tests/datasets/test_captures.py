"""A camera looks along z at a square of side 1 at depth 2, in front of a wall of side 8 at depth 4."""

import json

import numpy as np
import pytest
from PIL import Image
from plyfile import PlyData, PlyElement
from pydantic import ValidationError

from splatbench.datasets import InputError
from splatbench.datasets.captures import Captures
from splatbench.datasets.semantic import OTHER, UNANNOTATED

SIDE = 41
CLASSES = {"1": "teddy bear", "2": "bed"}
SQUARE = np.zeros((64, 64), bool)
SQUARE[24:40, 24:40] = True


def write_scene(root, values=(1, 2), faces=True, wall=True, shift=0, field="label", kind="i4"):
    folder = root / "room"
    (folder / "images").mkdir(parents=True)
    frames = [{"file_path": f"images/{i}.png", "transform_matrix": np.diag([1, -1, -1, 1]).tolist()} for i in (1, 2)]
    (folder / "transforms.json").write_text(json.dumps({"fl_x": 32, "frames": frames}))
    for frame in frames:
        Image.new("RGB", (64, 64)).save(folder / frame["file_path"])
    x, y = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-0.5, 0.5, SIDE)] * 2))
    sheets = [(x, y, 0 * x + 2, 0 * x + values[0]), (7.9 * x, 7.9 * y, 0 * x + 4, 0 * x + values[1])][: 1 + wall]
    rows = np.rec.fromarrays(np.hstack(sheets), [("x", "f4"), ("y", "f4"), ("z", "f4"), (field, kind)])
    rows["x"] += shift
    corners = np.arange(len(rows)).reshape(-1, SIDE, SIDE)[:, :-1, :-1].reshape(-1, 1) + np.array(
        [0, 1, SIDE + 1, SIDE]
    )
    quads = np.array([(quad,) for quad in corners], [("vertex_indices", "i4", 4)])
    elements = [PlyElement.describe(rows, "vertex"), PlyElement.describe(quads, "face")]
    PlyData(elements[: 1 + faces]).write(folder / "mesh.ply")
    return folder


def load(root, classes=CLASSES, **options):
    dataset = Captures(root=root, classes=classes, **options)
    dataset = Captures.model_validate_json(dataset.model_dump_json())
    assert dataset.scene_ids() == ["room"]
    scene, truth = dataset.scene("room"), dataset.truth("room")
    return scene, truth.vertex_labels(scene), list(truth.annotate(scene))


def write_labels(folder, front, back):
    (folder / "labels").mkdir(exist_ok=True)
    for name in ("1.png", "2.png.png"):
        Image.fromarray(np.where(SQUARE, front, back).astype(np.uint8).repeat(2, 0).repeat(2, 1)).save(
            folder / "labels" / name
        )


@pytest.mark.parametrize("faces", [True, False])
def test_masks_and_visibility_are_rendered(tmp_path, faces):
    write_scene(tmp_path, faces=faces)
    scene, labels, views = load(tmp_path)
    assert [(kind.name, kind.label) for kind in scene.classes] == [("teddy bear", 1), ("bed", 2)]
    assert labels.tolist() == [0] * SIDE**2 + [1] * SIDE**2
    assert len(views) == 2 and views[0].labels.dtype == np.uint16
    wrong = views[0].labels != np.where(SQUARE, 1, 2)
    assert wrong.sum() <= (0 if faces else 4 * 17) and not wrong[SQUARE].any()  # Patches may reach a pixel further.
    x, y, z = scene.vertices().T
    reach, visible = np.maximum(abs(x), abs(y)), np.isin(np.arange(len(z)), views[0].visible)
    assert visible[(z == 2) | (reach > 1.1)].all()
    assert not visible[(z == 4) & (reach < 0.99)].any()


def test_one_small_object_is_a_scene(tmp_path):
    write_scene(tmp_path, wall=False)
    np.testing.assert_array_equal(load(tmp_path, max_side=32)[2][0].labels, SQUARE[::2, ::2])


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ((78, 60), {"classes": ["teddy bear", "bed"]}, [0, 1]),
        ((0, 1), {"classes": {0: "teddy bear", 1: "bed"}}, [0, 1]),
        ((4, 9), {"classes": {4: "bed", 9: "bed"}}, [0, 0]),
        ((2, 0), {}, [1, OTHER]),
        ((2, 0), {"unannotated": [0]}, [1, UNANNOTATED]),
        ((1, -100), {}, [0, UNANNOTATED]),
    ],
)
def test_what_values_stand_for(tmp_path, values, options, expected):
    write_labels(write_scene(tmp_path, values, field="scalar_class", kind="f4"), values[0], max(values[1], 0))
    scene, labels, views = load(tmp_path, field="scalar_class", **options)
    assert labels[[0, -1]].tolist() == expected
    front, back = (scene.classes[index].label if index >= 0 else 0 for index in expected)
    np.testing.assert_array_equal(views[1].labels, np.where(SQUARE, front, back))


@pytest.mark.parametrize(
    ("scene", "options", "cause"),
    [
        ({"values": (5, 6)}, {"classes": ["bed"]}, r"values are \[5, 6\], and the classes' are \{60: bed\}"),
        ({}, {"classes": ["person", "bed"]}, "say which is which"),
        ({"values": (1, 0.5), "kind": "f4"}, {}, "fractions"),
        ({"shift": 100}, {}, "hardly any camera"),
        ({"field": "class"}, {}, "no property 'label'"),
        ({}, {"mesh": "scan.ply"}, r"scan\.ply: no such file.*\(mesh\.ply\)"),
        ({}, {"labels": "drawn"}, "drawn: no such folder"),
    ],
)
def test_bad_scenes(tmp_path, scene, options, cause):
    write_scene(tmp_path, **scene)
    with pytest.raises(InputError, match=cause):
        load(tmp_path, **options)


def test_holes_and_mismatches_are_errors(tmp_path):
    write_labels(folder := write_scene(tmp_path), 2, 1)
    with pytest.raises(InputError, match=r"agree with .* on only 0%"):
        load(tmp_path)
    (folder / "labels/1.png").unlink()
    with pytest.raises(InputError, match="no label image: 1"):
        load(tmp_path)
    (folder / "images/2.png").unlink()
    with pytest.raises(InputError, match="no photo: 2"):
        load(tmp_path)
    with pytest.raises(InputError, match="this is one scene"):
        load(folder)
    with pytest.raises(ValidationError, match="write each class as `value: name`"):
        load(tmp_path, {"bed": "2"})
