import gzip
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from splatbench.datasets import Camera, Frame, InputError
from splatbench.datasets.capture import DepthFile
from splatbench.datasets.formats.stems import StemIndex, natural_key

CAMERA = Camera(np.eye(4), [[40, 0, 24], [0, 40, 16], [0, 0, 1]], 48, 32)
LABELS = np.random.default_rng(0).integers(0, 200, (32, 48)).astype(np.uint8)


def frame(photo=Path("unused.png"), **fields):
    return Frame("a", CAMERA, photo, **fields)


def save(path, array, **options):
    Image.fromarray(array).save(path, **options)
    return path


def test_importing_the_package_loads_no_reader():
    code = "import sys, splatbench.datasets; print({'cv2', 'PIL', 'plyfile', 'scipy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_labels_keep_their_values(tmp_path):
    wide, path = LABELS.astype(np.uint16) * 300, tmp_path / "a.png"
    for values in (LABELS, wide):
        for channels in (1, 3, 4):
            cv2.imwrite(path, np.dstack([values] * channels))
            np.testing.assert_array_equal(frame().read_labels(path), values, strict=True)
    palette = Image.fromarray(LABELS)
    palette.putpalette(np.random.default_rng(1).bytes(768))
    palette.save(path)
    np.testing.assert_array_equal(frame().read_labels(path), LABELS)
    np.testing.assert_array_equal(frame().read_labels(save(path, LABELS > 99)), LABELS > 99)


def test_labels_at_another_resolution_are_sampled_at_pixel_centres(tmp_path):
    large = np.zeros((96, 144), np.uint8)
    large[1::3, 1::3] = LABELS
    np.testing.assert_array_equal(frame().read_labels(save(tmp_path / "a.png", large)), LABELS)
    small = LABELS[:16, :24]
    np.testing.assert_array_equal(frame().read_labels(save(tmp_path / "a.png", small)), small.repeat(2, 0).repeat(2, 1))
    assert frame().downscaled(7).read_labels(save(tmp_path / "a.png", large)).shape == (5, 7)


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("a.png", np.dstack([LABELS, LABELS, LABELS + 1]), "colour picture"),
        ("a.png", LABELS[:, :32], "32 x 32 pixels is another aspect ratio"),
        ("a.png", LABELS.T, "turned by 90 degrees"),
        ("a.jpg", LABELS, "JPEG changes pixel values"),
        ("a.tif", LABELS / np.float32(2), "whole numbers"),
    ],
)
def test_bad_label_images(tmp_path, name, array, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        frame().read_labels(save(tmp_path / name, array))


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_photo_that_is_cut_off_or_gone(tmp_path, name):
    path = save(tmp_path / name, LABELS)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match=f"{name}: .*cut off"):
        frame(path).image()
    path.unlink()
    with pytest.raises(InputError, match=f"{name}: no such file"):
        frame(path).image()


def test_exif_rotation_is_ignored(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    tagged, plain = save(tmp_path / "a.jpg", LABELS, exif=exif), save(tmp_path / "b.jpg", LABELS)
    np.testing.assert_array_equal(frame(tagged).image(), frame(plain).image())


def test_transparent_grey_and_16_bit_photos(tmp_path):
    rgba = np.zeros((32, 48, 4), np.uint8)
    rgba[0, :2] = (10, 20, 30, 255), (0, 0, 0, 51)
    cut_out = frame(save(tmp_path / "a.png", rgba))
    assert cut_out.image()[0, :3].tolist() == [[10, 20, 30], [204] * 3, [255] * 3]
    assert np.argwhere(cut_out.silhouette()).tolist() == [[0, 0], [0, 1]]
    for grey in (LABELS, LABELS.astype(np.uint16) * 257, np.dstack([LABELS] * 3 + [LABELS | 255])):
        opaque = frame(save(tmp_path / "b.png", grey))
        np.testing.assert_array_equal(opaque.image(), np.dstack([LABELS] * 3))
        assert opaque.silhouette() is opaque.valid() is opaque.depth() is None


@pytest.mark.parametrize(("name", "size"), [("a.png", (192, 128)), ("a.jpg", (192, 128)), ("a.jpg", (195, 130))])
def test_a_large_photo_shrinks_without_a_shift(tmp_path, name, size):
    def ramp(width):
        return 255 * (np.arange(width) + 0.5) / width

    photo = save(tmp_path / name, np.tile(ramp(size[0]).round().astype(np.uint8), (size[1], 1)), quality=98)
    assert np.abs(frame(photo).image()[9, :, 0] - ramp(48)).max() < 1


@pytest.mark.parametrize(("name", "white"), [("a.png", 1), ("a.png", 255), ("a.jpg", 255)])
def test_valid_masks(tmp_path, name, white):
    keep = np.tile(np.arange(48) > 20, (32, 1))
    for mask in (keep, np.dstack([keep] * 3)):
        np.testing.assert_array_equal(frame(valid_mask=save(tmp_path / name, mask * np.uint8(white))).valid(), keep)


def test_depth_files(tmp_path):
    millimetres = save(tmp_path / "a.png", np.full((16, 24), 2500, np.uint16))
    np.testing.assert_allclose(frame(depth_file=DepthFile(millimetres, 1e-3)).depth(), np.full((32, 48), 2.5))
    distances, expected = 2 * np.linalg.norm(CAMERA.rays(), axis=2, keepdims=True), np.full((32, 48), 2, np.float32)
    distances[0, :3, 0], expected[0, :3] = (np.nan, np.inf, -1), 0
    np.save(tmp_path / "a.npy", distances)
    (tmp_path / "a.npy.gz").write_bytes(gzip.compress((tmp_path / "a.npy").read_bytes()))
    for name in ("a.npy", "a.npy.gz"):
        depth = frame(depth_file=DepthFile(tmp_path / name, along_ray=True)).depth()
        np.testing.assert_allclose(depth, expected, rtol=1e-6, strict=True)
    np.save(tmp_path / "a.npy", np.array([{}]))
    for path, cause in ((tmp_path / "a.npy", "array of numbers"), (save(tmp_path / "b.png", LABELS), "8-bit")):
        with pytest.raises(InputError, match=cause):
            frame(depth_file=DepthFile(path)).depth()


def test_files_pair_with_frames_by_stem(tmp_path):
    pairs = {"a": "a.PNG", "b": "b.JPG.png", "c.001": "c.001.png", "left_d": "left/d.png", "e": "left/e.png"}
    for name in (*pairs.values(), "._a.png", "a.txt", "right/d.png", "f.png", "f.jpg.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    index = StemIndex(tmp_path)
    assert {name: index.require(name) for name in pairs} == {name: tmp_path / file for name, file in pairs.items()}
    assert index.find("c") is None
    for name in ("d", "f"):
        with pytest.raises(InputError, match=f"each fit the frame '{name}'"):
            index.find(name)


def test_natural_order():
    names = ["0", "2", "010", "A_1", "a_2", "a_10", "a_10b", "b"]
    assert sorted(names[3:] + names[:3], key=natural_key) == names
