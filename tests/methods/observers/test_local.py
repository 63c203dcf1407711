import json

import numpy as np
import pytest
from PIL import Image

from splatbench.datasets.camera import Camera
from splatbench.datasets.capture import Frame
from splatbench.datasets.errors import InputError
from splatbench.datasets.objects import MATERIALS
from splatbench.methods.observers.contract import PartView
from splatbench.methods.observers.encoders import ClipEncoder
from splatbench.methods.observers.local import LocalObserver
from splatbench.methods.observers.materials import SHIPPED_TABLE, read_materials
from splatbench.methods.observers.segmenters import SamSegmenter
from splatbench.methods.perception import hub
from splatbench.methods.perception.parts import SamParts
from splatbench.methods.perception.towers import DATACOMP

TABLE = "material,density_low,density_high,thickness_low_mm,thickness_high_mm\nred paint,900,1400,0.5,2\n"


@pytest.fixture(scope="module")
def siglip():
    try:
        hub.fetch(name := LocalObserver().weights)
    except InputError as error:
        pytest.skip(f"the Hugging Face hub can't be reached: {error}")
    return name


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "materials.csv").write_bytes(text.encode())
        return tmp_path / "materials.csv"

    return write


def test_the_shipped_table_covers_the_vocabulary():
    assert set(MATERIALS) <= set(read_materials(SHIPPED_TABLE))


def test_a_table_from_a_spreadsheet_reads_like_a_clean_one(table):
    saved = "\ufeffOurs\r\nMaterial;Density low (kg/m3);Density high;Thickness low (mm);Thickness high (mm)\r\n\r\n"
    expected = {"red paint": {"density": (900, 1400), "thickness": (0.0005, 0.002)}}
    for text in (TABLE, saved + "Red Paint;900;1400;0,5;2\r\n"):
        assert read_materials(table(text), ["density", "thickness"]) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE.replace("900,1400", "0.9,1.4"), "line 2.*kg/m"),
        (TABLE.replace("900,1400", "7.7,7.9"), "look like g/cm"),
        (TABLE + "steel,7.700,7.900,1,2", "line 3.*look like g/cm"),
        (TABLE + "metal,2.700,7900,1,2", "line 3.*look like g/cm"),
        (TABLE.replace("900,1400", "1400,900"), "line 2.*not a possible range"),
        (TABLE.replace("_mm", ""), "no column 'thickness_low_mm'"),
        (TABLE + "Red paint,1,900,1,1\n", "line 3.*listed twice"),
        (TABLE.partition("\n")[0], "no material"),
    ],
)
def test_a_bad_table_is_refused_at_check_time(table, scene, text, cause):
    with pytest.raises(InputError, match=cause):
        LocalObserver(materials=table(text)).files(scene, "parts", ["density", "thickness"])


def test_it_refuses_to_judge_a_mass(scene):
    with pytest.raises(InputError, match="can't judge a mass"):
        LocalObserver().files(scene, "mass")


def test_siglip_tells_parts_apart_and_the_table_gives_their_values(siglip, table, scene, context, tmp_path):
    image, parts = np.full((64, 64, 3), 255, np.uint8), np.zeros((64, 64), np.int16)
    image[4:20, 4:20], parts[4:20, 4:20] = (220, 20, 20), 2
    image[24:, 24:], parts[24:, 24:] = (20, 20, 220), 1
    Image.fromarray(image).save(tmp_path / "view.png")
    frame = Frame("view", Camera(np.eye(4), np.eye(3), 64, 64), tmp_path / "view.png")
    observer = LocalObserver(materials=table(TABLE + "blue paint,100,200,1,3\n"))
    said = observer.observe(scene, [PartView(frame, parts)], ["density"], context).value
    assert [(one.part, one.material, one.values["density"]) for one in said] == [
        (1, "blue paint", (100, 200)),
        (2, "red paint", (900, 1400)),
    ]
    assert all(0.5 < one.confidence <= 1 for one in said)
    for caption, first in (("a crimson ball", "red paint"), ("red, all red, with some blue paint", "blue paint")):
        assert observer.candidates(scene, caption, "density", 1, context).value[0].material == first
    caption = observer.caption(scene, frame, context).value
    listed = observer.candidates(scene, caption, "density", 5, context).value
    assert [one.material for one in listed] == sorted(["red paint", "blue paint"], key=caption.index)


def test_patches_and_names_give_the_cosines_of_transformers(siglip, scene, context):
    import torch

    frame, names, pixels = scene.capture.frames[0], ["wood", "stainless steel"], np.array([[50, 40], [3, 90]])
    padded = np.pad(frame.image(), ((28, 28), (28, 28), (0, 0)), constant_values=255)
    model, processor = hub.pretrained(siglip, "AutoModel")
    patches = [padded[v : v + 56, u : u + 56] for u, v in pixels]
    with torch.no_grad():
        theirs = model(
            **processor(text=names, images=patches, padding="max_length", max_length=64, return_tensors="pt")
        )
    for precision, tolerance in (("float32", 1e-4), ("bfloat16", 0.01)):
        encoder = ClipEncoder(weights=siglip, precision=precision)
        features = encoder.encode_patches(scene, frame, pixels, 56, context)
        ours = features / np.linalg.norm(features, axis=1, keepdims=True) @ encoder.encode_names(names, context).T
        assert ours == pytest.approx((theirs.image_embeds @ theirs.text_embeds.T).numpy(), abs=tolerance)
    assert not encoder.made_shipped_features()


def test_an_open_clip_folder_gives_the_features_of_open_clip(scene, context, tmp_path):
    import open_clip
    import torch
    from safetensors.torch import save_file

    vision, text = (
        {"image_size": 64, "layers": 1, "width": 64, "patch_size": 16},
        {"layers": 1, "width": 16, "heads": 2},
    )
    config = {"embed_dim": 8, "vision_cfg": vision, "text_cfg": text}
    model = open_clip.CLIP(**config).eval().requires_grad_(False)
    (folder := tmp_path / "clip").mkdir()
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    save_file(model.state_dict(), folder / "open_clip_model.safetensors")
    frame, encoder = scene.capture.frames[0], ClipEncoder(weights=folder, stride=10)
    patch = open_clip.image_transform(64, is_train=False)(Image.fromarray(frame.image()[17:73, 27:83]))
    features = encoder.encode_patches(scene, frame, np.array([[50, 49], [59, 40]]), 56, context)
    assert features == pytest.approx(model.encode_image(torch.stack([patch, patch])).numpy(), abs=1e-4)
    theirs = model.encode_text(open_clip.tokenize(["wood"]), normalize=True).numpy()
    assert encoder.encode_names(["wood"], context) == pytest.approx(theirs, abs=1e-5)
    assert open_clip.get_pretrained_cfg("ViT-B-16", "datacomp_xl_s13b_b90k")["hf_hub"].strip("/") == DATACOMP
    assert ClipEncoder().made_shipped_features()


def test_sam_runs_once_an_image(scene, context, tmp_path, monkeypatch):
    (tmp_path / "sam.pth").touch()
    monkeypatch.setattr(SamParts, "propose", lambda *_: [])
    frame = scene.capture.frames[0]
    for _ in range(2):
        parts = SamSegmenter(weights=tmp_path / "sam.pth").segment(scene, frame, context)
        assert np.array_equal(parts, frame.silhouette())
    assert (context.cache.computed["parts"], context.cache.reused["parts"]) == (1, 1)
