import gzip
import json
import struct
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plyfile import PlyData, PlyElement
from pydantic import ValidationError
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from splatbench.datasets import Gaussians, InputError, read_splat, write_splat
from splatbench.datasets.formats.describe import describe
from splatbench.datasets.formats.splats.labelled_splat import with_flat_colours, write_labelled_splat
from splatbench.datasets.gaussians import SH_CONSTANT
from splatbench.datasets.splat_file import SplatPattern, locate_splat

HALF_TURN = np.diag([1.0, -1, -1, 1])
GEOMETRY = {"x": 1, "y": 2, "z": 3, "opacity": 0, "scale_0": 0, "scale_1": -1, "scale_2": -2}
GEOMETRY |= {"rot_0": 1, "rot_1": 2, "rot_2": 3, "rot_3": 4}
COLOUR = {"f_dc_0": 100, "f_dc_1": 101, "f_dc_2": 102}


def random_splat(count=40, degree=1, seed=0):
    rng = np.random.default_rng(seed)
    geometry = rng.normal(size=(count, 3)), rng.normal(size=(count, 4)), rng.uniform(0.01, 0.3, (count, 3))
    return Gaussians(*geometry, rng.uniform(size=count), rng.uniform(-0.5, 0.5, (count, (degree + 1) ** 2, 3)))


def covariances(splat):
    axes = Rotation.from_quat(splat.quats, scalar_first=True).as_matrix() * splat.scales[:, None]
    return axes @ axes.transpose(0, 2, 1)


def assert_close(first, second, means=1e-5, scales=1e-5, degrees=1e-3, opacities=1e-6, sh=1e-5):
    turns = [Rotation.from_quat(splat.quats, scalar_first=True) for splat in (first, second)]
    assert np.abs(first.means - second.means).max() <= means
    assert np.abs(np.log(first.scales / second.scales)).max() <= scales
    crossings = (turns[0].inv() * turns[1]).as_matrix() * (1 - np.eye(3))  # An ellipsoid's axes have no sign.
    assert np.abs(crossings).max() <= np.radians(degrees)
    assert np.abs(first.opacities - second.opacities).max() <= opacities
    assert np.abs(first.sh - second.sh).max() <= sh


def write_fields(path, fields, kind="f4", count=1, **options):
    rows = np.zeros(count, [(name, "u1" if name in ("red", "green", "blue") else kind) for name in fields])
    for name, values in fields.items():
        rows[name] = values
    PlyData([PlyElement.describe(rows, "vertex")], **options).write(path)
    return path


def write_spz(path, version, positions, rotation, count=1):
    """One Gaussian of degree 1."""
    body = positions + bytes([51, 0, 255, 51, 160, 144, 176]) + rotation + bytes(range(128, 137))
    path.write_bytes(gzip.compress(struct.pack("<4sIIBBBB", b"NGSP", version, count, 1, 8, 0, 0) + body, mtime=0))
    return path


@pytest.mark.parametrize(
    ("name", "count", "degree", "low", "high"),
    [
        ("plant.splat", 113_648, 0, (-0.259, -0.5, -0.305), (0.259, 0.5, 0.305)),
        ("biker.compressed.ply", 152_746, 0, (-0.621, -3.180, -0.532), (0.414, 0, 0.613)),
        ("biker.spz", 152_746, 0, (-0.621, -3.180, -0.532), (0.414, 0, 0.613)),
        ("noncommercial/plush_dog.ply", 15_105, 3, (-0.136, -0.094, -0.117), (0.068, 0.213, 0.079)),
        ("noncommercial/plush_dog.compressed.ply", 15_105, 3, (-0.136, -0.094, -0.117), (0.068, 0.213, 0.079)),
    ],
)
def test_real_splats(shared, name, count, degree, low, high):
    splat = read_splat(shared / "data/splats" / name)
    assert splat.sh.shape == (count, (degree + 1) ** 2, 3)
    np.testing.assert_allclose([splat.means.min(0), splat.means.max(0)], [low, high], atol=1e-3)
    assert f"Gaussians: {count:,}, SH degree {degree}" in describe(shared / "data/splats" / name)
    if name == "plant.splat":
        assert np.median(splat.opacities) == pytest.approx(50 / 255)
    if name.endswith("dog.ply"):
        assert np.median(splat.opacities) == 1


def test_real_twins_agree_within_their_quantisation(shared):
    packed, spz = (read_splat(shared / "data/splats" / name) for name in ("biker.compressed.ply", "biker.spz"))
    np.maximum(packed.scales, np.exp(-10), out=packed.scales)  # The smallest that .spz can hold.
    assert_close(packed[::7], spz[::7], means=2**-13 + 1e-6, scales=1 / 31, degrees=0.4, sh=0.014)
    plain, packed = (read_splat(shared / f"data/splats/noncommercial/plush_dog{s}.ply") for s in ("", ".compressed"))
    keys = [np.hstack([splat.means, 1e-3 * np.log(splat.scales)]) for splat in (plain, packed)]  # The order differs.
    assert_close(plain[KDTree(keys[0]).query(keys[1])[1]], packed, 2e-4, 0.006, 0.3, 0.002, 0.025)


@pytest.mark.parametrize("version", [3, 4])
def test_spz_from_another_writer(tmp_path, version):
    gsply = pytest.importorskip("gsply")
    splat = random_splat(degree=3)
    write_splat(tmp_path / "a.ply", splat)
    gsply.write_spz(tmp_path / "a.spz", gsply.plyread(tmp_path / "a.ply"), version=version)
    # gsply stores a PLY's axes as they are.
    assert_close(read_splat(tmp_path / "a.spz", HALF_TURN), splat, 2e-4, 1 / 31, 0.4, 0.002, 0.014)


@pytest.mark.parametrize(
    ("version", "positions"),
    [(1, np.array([1, -2, 0.5], "<f2").tobytes()), (2, bytes([0, 1, 0, 0, 254, 255, 128, 0, 0]))],
)
def test_early_spz(tmp_path, version, positions):
    splat = read_splat(write_spz(tmp_path / "a.spz", version, positions, bytes([204, 153, 102])), HALF_TURN)
    sh = np.vstack([np.array([-0.5, 0.5, -0.3]) / 0.15, np.arange(9).reshape(3, 3) / 128])
    assert_close(splat, Gaussians([[1, -2, 0.5]], [[0.56**0.5, 0.6, 0.2, -0.2]], np.exp([[0, -1, 1]]), [0.2], [sh]))


def test_dot_splat(tmp_path):
    (tmp_path / "a.SPLAT").write_bytes(struct.pack("<6f8B", 1, 2, 3, 0.1, 0.2, 0.3, 255, 0, 51, 102, 192, 128, 64, 160))
    sh = [[np.array([0.5, -0.5, -0.3]) / SH_CONSTANT]]
    assert_close(
        read_splat(tmp_path / "a.SPLAT"), Gaussians([[1, 2, 3]], [[2, 0, -2, 1]], [[0.1, 0.2, 0.3]], [0.4], sh)
    )


@pytest.mark.parametrize("options", [{}, {"kind": "f8"}, {"byte_order": ">"}, {"text": True}])
def test_inria_fields_are_read_by_name(tmp_path, options):
    fields = dict(sorted((GEOMETRY | COLOUR | {f"f_rest_{i}": i for i in range(24)}).items()))
    sh = np.vstack([[100, 101, 102], np.arange(24).reshape(3, 8).T])
    expected = Gaussians([[1, 2, 3]], [[1, 2, 3, 4]], np.exp([[0, -1, -2]]), [0.5], [sh])
    assert_close(read_splat(write_fields(tmp_path / "a.ply", fields, **options)), expected)


def test_2dgs_is_flat_and_plain_colours_become_sh(tmp_path):
    fields = {name: value for name, value in GEOMETRY.items() if name != "scale_2"} | {
        "red": 255,
        "green": 0,
        "blue": 51,
    }
    splat = read_splat(write_fields(tmp_path / "a.ply", fields))
    np.testing.assert_allclose(splat.scales, [[1, np.exp(-1), 1e-6]], rtol=1e-6)
    np.testing.assert_allclose(0.5 + SH_CONSTANT * splat.sh, [[[1, 0, 0.2]]], atol=1e-6)


def test_mip_splattings_filter_widens_a_gaussian_and_keeps_its_integral(tmp_path):
    splat = read_splat(write_fields(tmp_path / "a.ply", GEOMETRY | {"filter_3D": 0.2}))
    np.testing.assert_allclose(splat.scales**2, np.exp([[0, -2, -4]]) + 0.04, rtol=1e-6)
    np.testing.assert_allclose(splat.opacities * splat.scales.prod(), 0.5 * np.exp(-3), rtol=1e-6)
    flat = {name: value for name, value in GEOMETRY.items() if name != "scale_2"}
    disc = read_splat(write_fields(tmp_path / "b.ply", flat | {"filter_3D": 0.2}))
    np.testing.assert_allclose(disc.opacities * disc.scales[:, :2].prod(), 0.5 * np.exp(-1), rtol=1e-6)
    assert disc.scales[0, 2] < 1e-4


@given(st.integers(1, 50), st.integers(0, 4), st.integers(0, 99))
def test_ply_round_trip(tmp_path_factory, count, degree, seed):
    path, splat = tmp_path_factory.getbasetemp() / "round.ply", random_splat(count, degree, seed)
    splat.opacities[0] = seed % 2
    write_splat(path, splat)
    assert_close(read_splat(path), splat)


@pytest.mark.parametrize(
    ("field", "value"), [("x", np.nan), ("scale_1", 400), ("f_dc_2", np.inf), ("rot_0", 0), ("opacity", np.nan)]
)
def test_a_broken_row_keeps_its_place_and_is_invisible(tmp_path, field, value):
    fields = GEOMETRY | COLOUR | {"rot_1": 0, "rot_2": 0, "rot_3": 0}
    splat = read_splat(
        write_fields(tmp_path / "a.ply", fields | {field: [fields[field], value, fields[field]]}, count=3)
    )
    assert splat.opacities.tolist() == [0.5, 0, 0.5]
    assert splat.means.tolist() == [[1, 2, 3]] * 3
    assert np.isfinite(covariances(splat)).all() and np.isfinite(splat.sh).all()


def test_gsplat_checkpoints(tmp_path):
    torch = pytest.importorskip("torch")
    splat, path = random_splat(), tmp_path / "ckpt_9_rank0.pt"
    logits = np.log(splat.opacities / (1 - splat.opacities))
    stored = {"means": splat.means, "quats": splat.quats, "scales": np.log(splat.scales), "opacities": logits}
    stored |= {"sh0": splat.sh[:, :1], "shN": splat.sh[:, 1:]}
    parameters = torch.nn.ParameterDict({name: torch.tensor(array) for name, array in stored.items()})
    torch.save({"step": 9, "splats": parameters.state_dict()}, path)
    assert_close(read_splat(path), splat)
    (tmp_path / "ckpt_9_rank1.pt").write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="one GPU's share"):
        read_splat(path)
    with pytest.raises(InputError, match="cut off"):
        read_splat((tmp_path / "ckpt_9_rank1.pt").rename(tmp_path / "cut.pt"))
    torch.save({"splats": parameters.state_dict(), "object": Fraction(1, 2)}, path)
    with pytest.raises(InputError, match="more than tensors"):
        read_splat(path)
    torch.save({"weight": torch.zeros(2)}, path)
    with pytest.raises(InputError, match="not a gsplat checkpoint"):
        read_splat(path)


def colours_towards(splat, directions):
    torch = pytest.importorskip("torch")
    evaluate = pytest.importorskip("gsplat.cuda._torch_impl")._spherical_harmonics
    return evaluate(4, torch.tensor(directions, dtype=torch.float32), torch.tensor(splat.sh)).numpy()


def test_a_similarity_moves_shapes_and_colours(tmp_path):
    splat, turn, matrix = random_splat(degree=4), Rotation.random(random_state=1).as_matrix(), np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = 2.5 * turn, (1, 2, 3)
    write_splat(tmp_path / "a.ply", splat)
    np.savetxt(tmp_path / "a.txt", matrix, "%.9f", header="to the scan")
    (tmp_path / "a.json").write_text(json.dumps(matrix[:3].tolist()))
    for transform in (matrix.astype(str).tolist(), "{scene}.txt", "{scene}.json"):
        pattern = SplatPattern.model_validate(
            {"path": "{scene}.ply", "transform": transform}, context={"base": tmp_path}
        )
        moved = SplatPattern.model_validate_json(pattern.model_dump_json()).locate("a").read()
        np.testing.assert_allclose(moved.means, 2.5 * splat.means @ turn.T + (1, 2, 3), atol=1e-5)
        np.testing.assert_allclose(covariances(moved), 6.25 * turn @ covariances(splat) @ turn.T, atol=1e-5)
    views = np.random.default_rng(0).normal(size=(len(splat), 3))
    np.testing.assert_allclose(colours_towards(moved, views @ turn.T), colours_towards(splat, views), atol=1e-5)


def test_nerfstudio_normalisation_is_undone_but_never_on_our_own_files(tmp_path):
    turn, shift = Rotation.random(random_state=2).as_matrix(), np.array([0.5, -1, 2])
    stored = dict(zip("xyz", 0.25 * (turn @ (4, 5, 6) + shift), strict=True))
    path = write_fields(tmp_path / "splat.ply", GEOMETRY | COLOUR | stored)
    dataparser = tmp_path / "a.json"
    dataparser.write_text(json.dumps({"transform": np.c_[turn, shift].tolist(), "scale": 0.25}))
    named = SplatPattern(path=path, dataparser=tmp_path / "{scene}.json", transform=HALF_TURN).locate("a").read()
    np.testing.assert_allclose(named.means, [[4, -5, -6]], atol=1e-5)
    dataparser.rename(tmp_path / "dataparser_transforms.json")
    found = read_splat(path)
    np.testing.assert_allclose([found.means[0], found.scales[0]], [(4, 5, 6), 4 * np.exp([0, -1, -2])], atol=1e-5)
    write_splat(tmp_path / "ours.ply", found)
    write_labelled_splat(locate_splat(path), tmp_path / "labelled.ply", {"label": np.array([3])})
    assert_close(read_splat(tmp_path / "ours.ply"), found)
    assert_close(read_splat(tmp_path / "labelled.ply"), found)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (np.diag([1, 1, 2, 1]), "scales the axes differently"),
        (np.diag([1, 1, -1, 1]), "mirror"),
        (np.eye(4) + np.eye(4, k=-3), "transposed"),
        (np.eye(3), "4 x 4"),
    ],
)
def test_only_similarities_are_taken(matrix, cause):
    with pytest.raises(ValidationError, match=cause):
        SplatPattern(path="a.ply", transform=matrix.tolist())


def test_a_labelled_ply_keeps_every_field(tmp_path):
    source = write_fields(tmp_path / "a.ply", GEOMETRY | {"opacity": 400, "x": np.nan, "mine": 7, "label": 1}, "f8", 2)
    write_labelled_splat(locate_splat(source), tmp_path / "b.ply", {"label": np.array([-1, 70_000]), "p": np.ones(2)})
    before, after = (PlyData.read(tmp_path / name)["vertex"].data for name in ("a.ply", "b.ply"))
    assert all(before[name].tobytes() == after[name].tobytes() for name in (*GEOMETRY, "mine"))
    assert (after["label"].tolist(), after["p"].tolist()) == ([-1, 70_000], [1, 1])
    with pytest.raises(ValueError, match="2 values"):
        write_labelled_splat(locate_splat(source), tmp_path / "b.ply", {"label": np.zeros(3)})


def test_other_formats_are_labelled_as_inria_ply(tmp_path):
    source = locate_splat(write_spz(tmp_path / "a.spz", 3, bytes(range(9)), bytes([1, 2, 3, 4])))
    write_labelled_splat(source, tmp_path / "b.ply", {"seen": np.array([True])})
    assert_close(read_splat(tmp_path / "b.ply"), source.read())


def test_flat_colours():
    splat = with_flat_colours(random_splat(2), np.array([[255, 0, 51], [0, 0, 0]], np.uint8))
    np.testing.assert_allclose(0.5 + SH_CONSTANT * splat.sh, [[[1, 0, 0.2]], [[0, 0, 0]]], atol=1e-6)


def test_what_is_no_splat_is_called_by_its_name(tmp_path):
    cloud = write_fields(tmp_path / "cloud.ply", {"x": 0, "y": 0, "z": 0}, text=True).read_bytes()
    faces = b"element face 1\nproperty list uchar int vertex_indices\nend_header"
    files = {
        "cloud.ply": (cloud, "is a point cloud"),
        "mesh.ply": (cloud.replace(b"end_header", faces) + b"3 0 0 0\n", r"is a mesh \(1 faces"),
        "mesh.obj": (b"v 0 0 0\n", "is a mesh format"),
        "cut.ply": (write_fields(tmp_path / "a", GEOMETRY).read_bytes()[:-1], "cut off"),
        "cut.splat": (bytes(33), "cut off"),
        "cut.spz": (write_spz(tmp_path / "a", 3, bytes(9), bytes(4), count=10**8).read_bytes(), "cut off"),
        "huge.spz": (write_spz(tmp_path / "a", 3, bytes(9), bytes(4), count=4 * 10**9).read_bytes(), "the limit is"),
        "none.ply": (write_fields(tmp_path / "a", GEOMETRY | COLOUR, count=0).read_bytes(), "no Gaussians"),
        "odd.ply": (write_fields(tmp_path / "a", GEOMETRY | COLOUR | {"f_rest_0": 0}).read_bytes(), "no SH degree"),
        "scaffold.ply": (write_fields(tmp_path / "a", GEOMETRY | {"f_anchor_feat_0": 0}).read_bytes(), "anchors"),
        "pointer.splat": (b"version https://git-lfs.github.com/spec/v1\n".ljust(128), "Git LFS pointer"),
        "page.ply": (b"\n<!DOCTYPE html>", "web page"),
        "empty.splat": (b"", "empty"),
    }
    for name, (content, cause) in files.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read_splat(tmp_path / name)


def test_sog_is_named(shared):
    folder = shared / "data/splats/playbot_lod4_sog"
    for path in (folder, folder / "meta.json"):
        with pytest.raises(InputError, match="SOG"):
            describe(path)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    gsply, folder = pytest.importorskip("gsply"), tmp_path_factory.mktemp("samples")
    write_splat(folder / "a.ply", random_splat(8))
    gsply.write_spz(folder / "4.spz", gsply.plyread(folder / "a.ply"), version=4)
    write_spz(folder / "2.spz", 2, bytes(9), bytes(3))
    write_fields(folder / "text.ply", GEOMETRY, count=5, text=True)
    (folder / "a.splat").write_bytes(struct.pack("<6f8B", *range(14)) * 3)
    bounds = [f"{end}_{kind}{axis}" for end in ("min", "max") for kind in ("", "scale_") for axis in "xyz"]
    words = [f"packed_{name}" for name in ("position", "rotation", "scale", "color")]
    elements = {"chunk": np.ones(1, [(n, "f4") for n in bounds]), "vertex": np.ones(9, [(n, "u4") for n in words])}
    PlyData([PlyElement.describe(rows, name) for name, rows in elements.items()]).write(folder / "packed.ply")
    assert all(len(read_splat(path)) for path in folder.iterdir())
    return sorted(folder.iterdir())


@settings(max_examples=300)
@given(st.data())
def test_a_damaged_file_is_refused_or_stays_finite(samples, data):
    sample = data.draw(st.sampled_from(samples))
    content, path = bytearray(sample.read_bytes()), sample.parent.with_name("damaged" + sample.suffix)
    places = st.integers(0, len(content) - 1)
    for place, value in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=3)):
        content[place] = value
    path.write_bytes(content[: data.draw(st.none() | places)])
    try:
        splat = read_splat(path)
    except InputError as error:
        assert path.name in str(error)
    else:
        assert all(np.isfinite(array).all() for array in (splat.means, splat.quats, splat.scales, splat.opacities))
