import json

import numpy as np
import pytest
from PIL import Image

from splatbench.datasets.class_map import coco_names
from splatbench.datasets.errors import InputError
from splatbench.methods.perception import detr_sam
from splatbench.methods.perception.detr_sam import DetrSam


@pytest.fixture
def detector(from_hub):
    detector = DetrSam()
    from_hub(detector.detr)
    from_hub(detector.sam)
    return detector


def test_names_are_cocos_80_as_ultralytics_spells_them(detector):
    assert detector.class_names() == coco_names()


def test_labels_the_doll_and_the_bed_in_a_photo(detector, shared):
    image = np.asarray(Image.open(shared / "data/captures/plush/images/20240212_003919.jpg"))
    found = detector.detect(image)
    named = np.array(["", *found.names])[found.labels]
    assert set(np.unique(named)) == {"", "teddy bear", "bed"}
    face, quilt, wall = np.s_[270:310, 330:430], np.s_[510:580, 100:600], np.s_[20:300, 20:180]
    for region, name in ((face, "teddy bear"), (quilt, "bed"), (wall, "")):
        assert (named[region] == name).mean() > 0.95
    assert found.confidence[found.labels > 0].min() > 240
    assert not found.confidence[found.labels == 0].any()


def test_sam_does_not_run_without_a_box(detector, monkeypatch):
    monkeypatch.setattr(detr_sam, "SamImage", None)
    found = detector.detect(np.full((60, 400, 3), 128, np.uint8))
    assert found.labels.shape == (60, 400)
    assert not found.labels.any()


def test_a_fine_tuned_model_keeps_all_its_names(tmp_path):
    with pytest.raises(InputError, match=r"has no config\.json"):
        DetrSam(detr=tmp_path).class_names()
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(InputError, match="not an object detector's config"):
        DetrSam(detr=tmp_path).class_names()
    (tmp_path / "config.json").write_text(json.dumps({"id2label": {"10": "desk", "0": "door", "2": "hat"}}))
    assert DetrSam(detr=tmp_path).class_names() == ("door", "hat", "desk")
