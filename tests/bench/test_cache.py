"""The step cache: nothing is repeated, and nothing is stale."""

import errno
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from splatbench.bench import cache as cache_module
from splatbench.bench import fingerprint as fingerprint_module
from splatbench.bench.cache import StepCache
from splatbench.bench.fingerprint import fingerprint
from splatbench.datasets import InputError
from splatbench.datasets.workspace import atomic
from splatbench.methods.contract import shared_step


def byte_sum(path):
    return {"sum": np.array(sum(path.read_bytes()))}


@shared_step(version=1)
def doubled(value):
    return {"value": np.array(2 * value)}


@shared_step()
def halved(value):
    return {"value": np.array(value / 2)}


def appends(folder, path):
    with (folder / "log").open("a") as log:
        log.write("x")
    if (folder / "log").read_text() == "x":
        raise KeyboardInterrupt


def edits_its_input(path):
    path.write_bytes(path.read_bytes() + b"!")
    return {}


@pytest.fixture
def cache(tmp_path):
    return StepCache(tmp_path / "cache")


@pytest.mark.parametrize("size", [3, 5 * 2**20])
def test_an_edit_that_keeps_size_and_mtime_is_seen(cache, tmp_path, monkeypatch, size):
    monkeypatch.setattr(fingerprint_module, "_SETTLED_AFTER_NS", -1)
    path = tmp_path / "input"
    path.write_bytes(b"\1" + bytes(size))
    before = path.stat()
    assert [cache.arrays(byte_sum, path)["sum"] for _ in range(2)] == [1, 1]
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(b"\2" + bytes(size))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert cache.arrays(byte_sum, path)["sum"] == 2
    assert (cache.computed["byte_sum"], cache.reused["byte_sum"]) == (2, 1)


def test_a_moved_file_is_not_recomputed(cache, tmp_path):
    (tmp_path / "a").write_text("same")
    cache.arrays(byte_sum, tmp_path / "a")
    cache.arrays(byte_sum, (tmp_path / "a").rename(tmp_path / "b"))
    assert cache.computed["byte_sum"] == 1


def test_only_marked_steps_are_shared_between_methods_and_versions(cache, tmp_path, monkeypatch):
    (tmp_path / "a").write_text("a")
    kind = type("Method", (), {"version": 1, "__module__": __name__})
    for version in (1, 1, 2):
        kind.version = version
        cache.for_method(kind()).arrays(byte_sum, tmp_path / "a")
        cache.for_method(kind()).arrays(doubled, 1)
    assert cache.computed == {"byte_sum": 2, "doubled": 1}
    monkeypatch.setattr(doubled, "shared_version", 2)
    cache.arrays(doubled, 1)
    assert cache.computed["doubled"] == 2


def test_an_edit_to_the_source_recomputes_all_but_versioned_steps(cache, monkeypatch):
    for source in ("before", "after"):
        monkeypatch.setattr(cache_module, "code_digest", lambda *_, source=source: source)
        cache.arrays(halved, 1)
        cache.arrays(doubled, 1)
    assert cache.computed == {"halved": 2, "doubled": 1}


def test_a_folder_reaches_a_mount_point(tmp_path, monkeypatch):
    def busy(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    monkeypatch.setattr(Path, "replace", busy)
    (tmp_path / "mounted").mkdir()
    with atomic(tmp_path / "mounted") as draft:
        (draft / "inner").mkdir(parents=True)
    assert [path.name for path in tmp_path.rglob("*")] == ["mounted", "inner"]


@pytest.mark.parametrize("name", ["arrays.npz", ".entry.json"])
@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: b"", lambda data: b"[" + data[1:], None])
def test_a_damaged_entry_is_recomputed(cache, name, damage):
    cache.arrays(doubled, 21)
    (file,) = cache.root.rglob(name)
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    assert cache.arrays(doubled, 21)["value"] == 42
    assert cache.computed["doubled"] == 2


def test_an_interrupted_step_is_not_served_and_finds_its_checkpoint(cache, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        cache.folder(appends, tmp_path / "absent")
    assert [(cache.folder(appends, tmp_path / "absent") / "log").read_text() for _ in range(2)] == ["xx", "xx"]


def test_work_on_a_file_that_changed_meanwhile_is_not_kept(cache, tmp_path):
    (tmp_path / "a").write_text("a")
    with pytest.raises(InputError, match="changed while"):
        cache.arrays(edits_its_input, tmp_path / "a")
    assert not list(cache.root.rglob("*.npz"))


def test_a_step_whose_inputs_cannot_be_keyed_is_refused(cache):
    hidden = 3

    def closure():
        return {"value": np.array(hidden)}

    with pytest.raises(TypeError, match="closes over nothing"):
        cache.arrays(closure)
    with pytest.raises(TypeError, match="can't take a object"):
        cache.arrays(doubled, object())


nested = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.text("ab", max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=1), inner, max_size=2),
    max_leaves=5,
)


@given(nested, nested)
def test_keys_are_equal_only_for_equal_values(one, other):
    assert (fingerprint(one) == fingerprint(other)) == (repr(one) == repr(other))


def test_keys_tell_arrays_and_fields_apart():
    @dataclass
    class Pair:
        keyed: int
        aside: int = field(compare=False)

    zeros = [np.zeros(4, np.int32), np.zeros(4, np.float32), np.zeros((2, 2), np.int32), ["ab", "c"], ["a", "bc"]]
    assert len(set(map(fingerprint, zeros))) == len(zeros)
    assert fingerprint(Pair(1, 1)) == fingerprint(Pair(1, 2)) != fingerprint(Pair(2, 1))
