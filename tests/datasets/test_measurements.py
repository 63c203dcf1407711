import json

import cv2
import numpy as np
import pytest
from PIL import Image

from splatbench.datasets import Gaussians, InputError, write_splat
from splatbench.datasets.formats.tables.measurements import read_measurements
from splatbench.datasets.objects import Query
from splatbench.datasets.own_objects import MeasuredPoints, WeighedObjects

HEADER = "scene,property,value,unit,scale,image,u,v,x,y,z\n"


def read(tmp_path, text, name="points.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8-sig")
    return [(one.query, one.value) for one in read_measurements(tmp_path / name)["mug"]]


def mug(tmp_path, rows, **lens):
    """One 200 x 100 photo from the origin, down -z, of a wall 2 m away. Its left quarter is background."""
    (folder := tmp_path / "scenes/mug").mkdir(parents=True)
    photo = np.full((100, 200, 4), 255, np.uint8)
    photo[:, :50, 3] = 0
    Image.fromarray(photo).save(folder / "a.png")
    Image.fromarray(np.full((100, 200), 2000, np.uint16)).save(folder / "depth.png")
    frame = {"file_path": "a.png", "depth_file_path": "depth.png", "transform_matrix": np.eye(4).tolist()}
    (folder / "transforms.json").write_text(json.dumps({"fl_x": 100, "frames": [frame], **lens}))
    (tmp_path / "points.csv").write_text(HEADER + rows)
    return MeasuredPoints(root=folder.parent, measurements=tmp_path / "points.csv").scene("mug")


@pytest.mark.parametrize(
    ("cells", "name", "value"),
    [
        ("hardness,62,,D", "hardness", 162),
        ("Hardness,62,Shore A,", "hardness", 62),
        ("Shore D,62,,", "hardness", 162),
        ("density,1.2,g/cm³,", "density", 1200),
        ("density,650,kg m-3,", "density", 650),
        ("Young's modulus,4,MPa,", "stiffness", 0.004),
        ("stiffness,2e11,Pa,", "stiffness", 200),
        ("friction,0.4,-,", "friction", 0.4),
    ],
)
def test_units_and_scales(tmp_path, cells, name, value):
    assert read(tmp_path, f"{HEADER}mug,{cells},,,,1,2,3") == [(Query("1", name, (1, 2, 3)), pytest.approx(value))]


def test_json_and_a_spreadsheet_read_alike(tmp_path):
    records = [
        {"scene": "mug", "image": "003.png", "pixel": [12.7, 30], "property": "hardness", "value": 62.5, "scale": "D"},
        {"scene": "mug", "xyz": [0.125, 0, 1], "property": "hardness", "value": 40, "scale": "A", "id": None},
    ]
    sheet = "Lab book\r\nObject;Photo;X;Y;Z;Property;Reading;Shore\r\nmug;003.png;12,7;30;;hardness;62,5;d\r\n;;\r\n"
    expected = [
        (Query("1", "hardness", frame="003.png", pixel=(12, 30)), 162.5),
        (Query("2", "hardness", (0.125, 0, 1)), 40),
    ]
    assert read(tmp_path, json.dumps(records), "points.json") == expected
    assert read(tmp_path, sheet + "mug;;0,125;0;1;hardness;40;a\r\n") == expected


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("hardness,62,,,,,,0,0,0", "`scale` must be one of Shore A, Shore D"),
        ("hardness,162,,D,,,,0,0,0", "from 0 to 100"),
        ("shore a,62,,D,,,,0,0,0", "two units"),
        ("density,1.2,,,,,,0,0,0", r"`unit` must be one of kg/m\^3"),
        ("density,1200,g/cm3,,,,,0,0,0", "check its unit"),
        ("stiffness,2e11,GPa,,,,,0,0,0", "check its unit"),
        ("friction,0,,,,,,0,0,0", "outside"),
        ("frction,0.3,,,,,,0,0,0", "did you mean 'friction'"),
        ("friction,0.3,,,a.png,0.4,0.5,,,", "not fractions"),
        ("friction,0.3,,,,4,5,,,", "either by image"),
        ("friction,0.3,,,a.png,4,5,0,0,0", "either by image"),
    ],
)
def test_bad_records_name_their_line(tmp_path, cells, cause):
    with pytest.raises(InputError, match=f"points.csv, line 2.*{cause}"):
        read(tmp_path, f"{HEADER}mug,{cells}\n")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"mug": 3}, "must be a list"),
        ([], "no measurements"),
        ([{"scene": "mug", "value": 1}], "record 1: has no 'property'"),
        ([{"scene": "mug", "property": "friction", "value": 1, "xyz": [1, 2]}], r"must be \[x, y, z\]"),
        ([{"scene": "mug", "id": "a", "property": "friction", "value": 1, "xyz": [1, 2, 3]}] * 2, "a second friction"),
    ],
)
def test_bad_json(tmp_path, given, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, json.dumps(given), "points.json")


def test_a_pixel_is_lifted_by_its_depth(tmp_path):
    (query,) = mug(tmp_path, "mug,friction,0.3,,,C:\\photos\\a.PNG,149,24,,,").queries
    assert (query.frame, query.pixel) == ("a", (149, 24))
    assert query.xyz == pytest.approx((0.99, 0.51, -2))


def test_a_pixel_of_a_distorted_photo_is_undistorted(tmp_path):
    intrinsics = np.array([[100.0, 0, 100], [0, 100, 50], [0, 0, 1]])
    u, v = cv2.projectPoints(np.array([[1.4, 0.6, 2]]), np.zeros(3), np.zeros(3), intrinsics, (-0.1, 0, 0, 0))[
        0
    ].ravel()
    (query,) = mug(tmp_path, f"mug,friction,0.3,,,a.png,{u},{v},,,", k1=-0.1).queries
    assert query.xyz == pytest.approx((1.4, -0.6, -2), abs=0.025)


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("a.png,24,149,,,", "outside its 200 x 100"),
        ("a.png,24,60,,,", "is background"),
        ("b.png,80,60,,,", "unknown image 'b'"),
        (",,,990,510,-2", "no photo shows"),
    ],
)
def test_a_point_off_the_scene_is_refused(tmp_path, place, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        mug(tmp_path, f"mug,friction,0.3,,,{place}")


def test_weighed_objects_have_no_scale_unless_it_is_stated(tmp_path):
    mug(tmp_path, "mug,friction,0.3,,,,,,0,0,-2")
    (masses := tmp_path / "masses.csv").write_text("object,mass_g\nmug,300\nmugg,200\n")
    dataset = WeighedObjects(root=tmp_path / "scenes", masses=masses)
    assert (dataset.scene("mug").metric, dataset.revised(metric=True).scene("mug").metric) == (False, True)
    assert (len(dataset.scene("mug").capture.frames), dataset.truth("mug").kilograms) == (1, 0.3)
    with pytest.raises(InputError, match="did you mean 'mug'"):
        dataset.scene("mugg")
    masses.write_text("object,mass_g\n../mug,300\n")
    with pytest.raises(InputError, match="can't be a scene id"):
        dataset.revised().scene_ids()


def test_a_splat_in_an_objects_folder_is_used_and_not_trained_again(tmp_path):
    assert mug(tmp_path, "mug,friction,0.3,,,,,,0,0,-2").splat is None
    write_splat(splat := tmp_path / "scenes/mug/splat.ply", Gaussians([[0, 0, -2]], [[1, 0, 0, 0]], [[1, 1, 1]], [1]))
    assert (
        MeasuredPoints(root=tmp_path / "scenes", measurements=tmp_path / "points.csv").scene("mug").splat.path == splat
    )
