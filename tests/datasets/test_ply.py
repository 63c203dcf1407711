import numpy as np
import pytest
from plyfile import PlyData, PlyElement

from splatbench.datasets import InputError
from splatbench.datasets.formats.ply import read_ply, read_ply_points


def write_mesh(path, faces, **options):
    vertices = np.array([(i, 2 * i, 0.5, 10 * i) for i in range(5)], [(a, "f4") for a in "xyz"] + [("label", "i2")])
    rows = np.array([(np.array(f), 7) for f in faces], [("vertex_indices", "O"), ("object_id", "u1")])
    PlyData([PlyElement.describe(vertices, "vertex"), PlyElement.describe(rows, "face")], **options).write(path)
    return path


@pytest.mark.parametrize("options", [{"byte_order": "<"}, {"byte_order": ">"}, {"text": True}])
@pytest.mark.parametrize(
    "faces", [[[0, 1, 2]] * 2, [[0, 1, 2, 3]] * 2, [[0, 1, 2], [1, 2, 3, 4]], [[0, 1, 2, 3], [1, 2, 3]], []]
)
def test_faces_of_any_length_in_any_encoding(tmp_path, faces, options):
    ply = read_ply(write_mesh(tmp_path / "mesh.ply", faces, **options))
    assert [list(face) for face in ply["face"]["vertex_indices"]] == faces
    assert list(ply["face"]["object_id"]) == [7] * len(faces)
    assert list(ply["vertex"]["label"]) == [0, 10, 20, 30, 40]


@pytest.mark.parametrize("text", [False, True])
def test_faces_of_one_length_are_one_array(tmp_path, text):
    assert read_ply(write_mesh(tmp_path / "mesh.ply", [[0, 1, 2, 3]] * 6, text=text))["face"][
        "vertex_indices"
    ].shape == (6, 4)


@pytest.mark.parametrize("text", [False, True])
def test_a_file_cut_anywhere_is_refused(tmp_path, text):
    path = write_mesh(tmp_path / "mesh.ply", [[0, 1, 2]] * 3, text=text)
    whole = path.read_bytes()
    for size in range(4, len(whole) - text):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"mesh\.ply: .*cut off"):
            read_ply(path)


@pytest.mark.parametrize("text", [False, True])
def test_billions_of_claimed_vertices(tmp_path, text):
    path = write_mesh(tmp_path / "mesh.ply", [], text=text)
    path.write_bytes(path.read_bytes().replace(b"vertex 5", b"vertex 9000000000"))
    with pytest.raises(InputError, match="cut off: its header claims 9,000,000,000 'vertex' rows"):
        read_ply(path)


def test_a_windows_cloud_with_an_accent_in_its_comment(tmp_path):
    fields = [f"property float {axis}" for axis in "xyz"] + [f"property uchar {c}" for c in ("red", "green", "blue")]
    lines = ["ply", "format ascii 1.0", "comment Küche", "element vertex 1", *fields, "end_header", "1 2 3 0 1 1"]
    (tmp_path / "cloud.ply").write_bytes("\r\n".join(lines).encode())
    positions, colours = read_ply_points(tmp_path / "cloud.ply")
    assert (positions.tolist(), colours.tolist()) == ([[1, 2, 3]], [[0, 1, 1]])
