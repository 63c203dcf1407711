import hashlib
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from splatbench.datasets.errors import InputError
from splatbench.datasets.options import Options
from splatbench.methods.perception import hub

COMMIT = "c0ffee" + "0" * 34
REPOSITORIES = {
    "lab/both": ["config.json", "model.safetensors", "pytorch_model.bin", "modeling.py", "onnx/config.json"],
    "lab/old": ["config.json", "pytorch_model.bin"],
    "lab/none": ["config.json", "model.onnx"],
}


class Model(Options):
    weights: hub.ModelSource


@pytest.fixture
def mock_hub(tmp_path):
    """A hub on loopback whose files hold their own names, and a way to run code against it."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["User-Agent"]))
            owner, name, action, *rest = self.path.removeprefix("/api/models").partition("?")[0].split("/")[1:]
            files = REPOSITORIES.get(f"{owner}/{name}")
            listing = [{"type": "file", "path": file, "size": len(file), "oid": _oid(file)} for file in files or ()]
            body = {"tree": json.dumps(listing), "resolve": "/".join(rest[1:])}.get(action, "{}")
            self.send_response(200 if files else 404)
            self.send_header("X-Repo-Commit" if files else "X-Error-Code", COMMIT if files else "RepoNotFound")
            self.send_header("ETag", _oid(body))
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body.encode())

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    def run(expression):
        requests.clear()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "hf")}
        code = f"from splatbench.methods.perception.hub import *; print({expression})"
        done = subprocess.run([sys.executable, "-c", code], env=settings, capture_output=True, text=True)
        return (done.stdout or done.stderr).strip().splitlines()[-1]

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(run=run, requests=requests)
        server.shutdown()


def _oid(text):
    return hashlib.sha1(text.encode()).hexdigest()


def test_a_hub_name_is_pinned_without_its_weights_and_then_needs_no_network(mock_hub):
    assert mock_hub.run("identity('lab/both')") == f"lab/both@{COMMIT}"
    assert {path for path, _ in mock_hub.requests} == {"/lab/both/resolve/main/config.json"}
    listing = "sorted(file.name for file in fetch('lab/both').rglob('*'))"
    assert mock_hub.run(listing) == "['config.json', 'model.safetensors']"
    assert not any("torch/" in agent for _, agent in mock_hub.requests)  # With telemetry on, it names the libraries.
    assert mock_hub.run(f"identity('lab/both@{COMMIT}'), config_file('lab/both').name, {listing}").endswith("sors']")
    assert mock_hub.requests == []


def test_a_repository_without_safetensors(mock_hub):
    listing = "sorted(file.name for file in fetch('lab/old').iterdir())"
    assert mock_hub.run(listing) == mock_hub.run(listing) == "['config.json', 'pytorch_model.bin']"
    assert mock_hub.requests == []
    assert "InputError: lab/none: the hub's repository holds no model" in mock_hub.run("fetch('lab/none')")
    assert "InputError: lab/typo: no such folder here, and the Hugging Face hub" in mock_hub.run("identity('lab/typo')")


def test_a_source_is_a_hub_name_or_a_path_beside_the_protocol(tmp_path, monkeypatch):
    (tmp_path / "models" / "mine").mkdir(parents=True)
    monkeypatch.setenv("MODELS", str(tmp_path / "elsewhere"))
    for given, expected in {
        "facebook/sam-vit-base": "facebook/sam-vit-base",
        "laion/CLIP-ViT-B-16-DataComp.XL@refs/pr/2": "laion/CLIP-ViT-B-16-DataComp.XL@refs/pr/2",
        "models/mine": tmp_path / "models/mine",
        "models/absent.PTH": tmp_path / "models/absent.PTH",
        "./absent": tmp_path / "absent",
        "${MODELS}/sam": tmp_path / "elsewhere/sam",
    }.items():
        model = Model.model_validate({"weights": given}, context={"base": tmp_path})
        assert model.weights == expected
        assert Model.model_validate(model.model_dump(mode="json")) == model
    with pytest.raises(InputError, match="absent: no such file or folder"):
        hub.identity(tmp_path / "absent")


def test_a_model_loads_once_and_again_when_its_file_changes(tmp_path):
    loads, file = [], tmp_path / "weights"
    load = hub.once(lambda source: loads.append(source) or source.read_text())
    file.write_text("old")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(load, [file] * 8)) == {"old"}
    file.write_text("newer")
    assert (load(file), len(loads)) == ("newer", 2)


def test_only_tensors_are_read(tmp_path):
    import torch

    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"weight": MakesAFolder()}, tmp_path / "code.pth")
    (tmp_path / "cut.safetensors").write_bytes(b"\x40\0\0\0\0\0\0\0{")
    torch.save({"model": {"weight": torch.ones(1)}}, tmp_path / "nested.pth")
    for name, cause in (("code.pth", "never run"), ("cut.safetensors", "cut off"), ("nested.pth", "not a state dict")):
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            hub.read_tensors(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_model_that_would_be_partly_random_is_refused(tmp_path):
    import transformers

    config = transformers.ViTConfig(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
    transformers.ViTModel(config).save_pretrained(tmp_path)
    transformers.ViTImageProcessor().save_pretrained(tmp_path)
    assert not hub.pretrained(tmp_path)[0].training
    with pytest.raises(InputError, match=r"needs 2 tensors that it lacks, such as classifier\.bias"):
        hub.pretrained(tmp_path, "AutoModelForImageClassification")


def test_torch_gets_splatbenchs_thread_count(monkeypatch):
    import torch

    before = torch.get_num_threads()
    monkeypatch.setenv("SPLATBENCH_THREADS", str(before + 1))
    hub.device()
    assert torch.get_num_threads() == before + 1
    torch.set_num_threads(before)
