import json
import math

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from splatbench.datasets import InputError
from splatbench.datasets.formats.text import parse_yaml, read_json, read_lines, read_text, read_yaml


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "file.txt"

    def write(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_scene_list_from_any_editor(save, end):
    assert read_lines(save(end.join(["\ufeff0123 ", "", "\t", "\xa0küche", ""]))) == ["0123", "küche"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a\nküche".encode("cp1252"), "line 2: not UTF-8"),
        ("a".encode("utf-16"), "not UTF-8"),
        ("a".encode("utf-16-le"), "not UTF-8"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_what_is_not_text_is_named(save, content, cause):
    with pytest.raises(InputError, match=rf"file\.txt.*{cause}"):
        read_text(save(content))


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_text(tmp_path / "absent")
    with pytest.raises(InputError, match="is a folder"):
        read_text(tmp_path)


def test_yaml_scalars_stay_as_typed():
    typed = ["5942004064", "0123", "1e5", "1_000", "no", "1.50", "2024-01-02", "12:30", "=", ".inf"]
    assert parse_yaml(f"[{', '.join(typed)}]", "here") == typed
    assert parse_yaml("a:\nb: ~\nc: null\nd: 'null'\n7: x", "here") == dict.fromkeys("abc") | {"d": "null", "7": "x"}


def test_yaml_merge_keys_may_be_overridden():
    assert parse_yaml("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", "here")["b"] == {"x": "1", "y": "3"}


def chain(link, length):
    return "k0: &k0 {x: 1}\n" + "".join(f"k{i + 1}: &k{i + 1} {link.replace('@', f'*k{i}')}\n" for i in range(length))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nb: 2\na: 3", r"line 3: the key 'a' is given twice \(first on line 1\)"),
        ("a:\n\tb: 1", "line 2: .*tabs"),
        ('a: "C:\\Users\\me"', "line 1: .*single quotes"),
        ("a:\xa01\nb: 2", "no-break spaces"),
        ("a: {{scene}}", "needs quotes"),
        ("a: [1, 2\nb: 3", "line 2: .*from line 1"),
        ("a: !!python/name:os.getcwd", "line 1: could not determine a constructor"),
        ("a: !!int x", "not valid YAML"),
        ("a: &a [*a]", "refers to the block that holds it"),
        pytest.param("[" * 5000, "nested more than 64", id="deep"),
        pytest.param(chain("[@]", 100), "nested more than 64", id="deep by aliases"),
        pytest.param(chain("[@, @, @, @, @, @, @, @, @]", 12), "aliases expand", id="alias bomb"),
        pytest.param(chain("{<<: [@, @, @, @, @, @, @, @]}", 12), "aliases expand", id="merge bomb"),
        pytest.param("#" * (3 << 20), "limit of 2 MB", id="large"),
    ],
)
def test_bad_yaml(save, text, cause):
    with pytest.raises(InputError, match=rf"file\.txt.*{cause}"):
        read_yaml(save(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": {"b": 1, "c": "{\\"a\\":"},\n"b": 2,\n"a": 3}', "line 3: the key 'a' is given twice"),
        ('{"a": 1,\n}', "line 2: not valid JSON: no comma may stand"),
        ("// masses\n{}", "no comments"),
        ('{"a": [1, 2', "cut off"),
        (" \n", "empty"),
        pytest.param("[" * 65 + "]" * 65, "nested more than 64", id="deep"),
        pytest.param("[" * 100_000, "nested more than 64", id="deeper than the stack"),
        pytest.param("1" * 5000, "thousands of digits", id="long number"),
    ],
)
def test_bad_json(save, text, cause):
    with pytest.raises(InputError, match=rf"file\.txt.*{cause}"):
        read_json(save(text))


def test_json_as_python_and_windows_write_it(save):
    assert math.isnan(read_json(save('\ufeff{\r\n"a": NaN}'))["a"])
    assert read_json(save(json.dumps(['"' + "[" * 100]))) == ['"' + "[" * 100]


documents = st.recursive(
    st.none() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
)


@given(documents)
def test_round_trips(save, document):
    assert read_json(save(json.dumps(document))) == document
    assert read_yaml(save(yaml.safe_dump(document))) == document


@given(st.text("ab01 \n\t:,-[]{}&*!<>|'\"\\#%?.", max_size=30) | st.binary(max_size=30))
def test_any_content_is_read_or_refused_by_name(save, content):
    for read in (read_json, read_yaml, read_lines):
        try:
            read(save(content))
        except InputError as error:
            assert "file.txt" in str(error)
