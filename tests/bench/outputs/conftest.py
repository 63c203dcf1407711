import json
from types import SimpleNamespace

import pytest

from splatbench.datasets.synthetic.rooms import SyntheticRooms
from splatbench.reports import page


@pytest.fixture(scope="session")
def scans(tmp_path_factory):
    """Two small rooms on disk in the ScanNet++ layout."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLATBENCH_HOME", str(tmp_path_factory.mktemp("scans")))
        generator = SyntheticRooms(seed=11, count=2, views=4, width=96, height=72, layout="scannetpp")
        ids = [generator.scene(name).id for name in generator.available()]
        root = generator.root()
    return SimpleNamespace(root=root, ids=ids, split={"dataset": "scannetpp", "root": str(root), "downscale": 1})


@pytest.fixture
def no_report(monkeypatch):
    """Spare a test that does not look at the report the time to draw it."""
    monkeypatch.setattr(page, "write_page", lambda *_: None)


@pytest.fixture
def weighed(tmp_path, write_protocol):
    """A protocol that scores each method's `{scene: prediction}` against these masses."""

    def write(masses, methods, **fields):
        (tmp_path / "masses.json").write_text(json.dumps(masses))
        entries = {}
        for index, (name, given) in enumerate(methods.items()):
            (tmp_path / f"guess{index}.json").write_text(json.dumps(given))
            entries[name] = given if "use" in given else {"use": "predictions", "path": f"guess{index}.json"}
        split = {"dataset": "weighed-objects", "masses": "masses.json"}
        return write_protocol(task="mass", splits={"test": split}, methods=entries, **fields)

    return write
