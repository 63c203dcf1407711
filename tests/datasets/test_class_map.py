import numpy as np
import pytest

from splatbench.datasets.class_map import class_indices, coco_names, load_classes, look_up, mask_labels
from splatbench.datasets.errors import InputError
from splatbench.datasets.replica import Replica
from splatbench.datasets.semantic import OTHER, UNANNOTATED, SemanticClass


@pytest.mark.parametrize("name", ["replica", "scannetpp", "ycb", "coco"])
def test_shipped_labels_are_the_coco_index_plus_one(name):
    assert len(coco_names()) == 80
    for kind in load_classes(name):
        assert coco_names()[kind.label - 1] == kind.detector_name


def test_bare_names_get_coco_labels_or_the_next_free_ones():
    classes = load_classes(["Teddy Bear", "gnome", {"name": "rug", "label": 82}, "lamp", "bed"])
    assert [kind.label for kind in classes] == [78, 81, 82, 83, 60]
    assert classes[0] == SemanticClass("Teddy Bear", 78, "teddy bear", ("teddy bear",))


def test_a_users_file_is_found_beside_the_protocol(tmp_path):
    text = "- name: seat\r\n  detector_name: couch\r\n  dataset_names: [Sofa, 007]\r\n"
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8-sig")
    split = Replica.model_validate({"root": ".", "classes": "mine.yaml"}, context={"base": tmp_path})
    assert load_classes(split.classes) == (SemanticClass("seat", 58, "couch", ("sofa", "007")),)
    for classes in (split.classes, "scannetpp", ["bed", {"name": "a", "label": 9}]):
        split = Replica(root=tmp_path, classes=classes)
        assert Replica.model_validate(split.model_dump(mode="json")) == split


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "must list at least one class"),
        ("replika", "did you mean 'replica'"),
        (["bed", "Bed"], "two classes have the name 'bed'"),
        (["bed", {"name": "cot", "label": 60}], "two classes have the label '60'"),
        (["bed", {"name": "cot", "dataset_names": ["bed"]}], "dataset name 'bed'"),
        (["bed", {"name": "cot", "lable": 3}], "class 2: unknown key 'lable'; did you mean 'label'"),
        ([{"name": "cot", "label": 0}], "class 1, label"),
    ],
)
def test_faulty_maps_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        load_classes(source)


def test_negative_and_large_ids_do_not_wrap():
    classes = load_classes("scannetpp")
    table = class_indices(classes, ["desk", "Office Table ", "tv"])
    indices = look_up(table, np.array([0, 1, 2, 3, -1, -100]), UNANNOTATED)
    assert indices.tolist() == [OTHER, 1, 2, UNANNOTATED, UNANNOTATED, UNANNOTATED]
    assert mask_labels(classes, indices).tolist() == [0, 61, 63, 0, 0, 0]
