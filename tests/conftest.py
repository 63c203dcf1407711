import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and the yardstick, which are not part of this repository."""
    if not (folder := os.environ.get("SPLATBENCH_SHARED")):
        pytest.skip("SPLATBENCH_SHARED does not name the folder of real data and the yardstick")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def yardstick(shared):
    """The modules `workload` and `tiled_torch`."""
    sys.path.append(str(shared / "yardstick"))
    import tiled_torch
    import workload

    return workload, tiled_torch


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Each test has its own workspace."""
    monkeypatch.setenv("SPLATBENCH_HOME", str(tmp_path / "runs"))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return tmp_path / "runs"
