import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from splatbench.bench.cache import workspace_cache
from splatbench.datasets.synthetic.objects import SyntheticObjects
from splatbench.methods.contract import Context
from splatbench.methods.observers.openai import OpenAiObserver

USUAL = {"kg/m^3": 700, "none": 0.4, "Shore A": 60, "GPa": 2, "cm": 0.5, "kg": 1.5}


def filled(schema, scale):
    """A reply that fits a schema."""
    if schema["type"] == "array" and "number" in schema["items"]["properties"]:
        return [filled(schema["items"], scale) | {"number": number} for number in range(1, 13)]
    if schema["type"] == "array":
        names = schema["items"]["properties"]["name"].get("enum", ["wood", "metal", "plastic"])
        return [filled(schema["items"], scale) | {"name": name} for name in names]
    if schema["type"] != "object":
        return schema.get("enum", ["text"])[0] if schema["type"] == "string" else 0.8
    fields = {name: filled(field, scale) for name, field in schema["properties"].items()}
    if "unit" in fields:
        fields |= {"low": USUAL[fields["unit"]] * scale, "high": USUAL[fields["unit"]] * scale * 1.2}
    return fields


class MockServer(ThreadingHTTPServer):
    """OpenAI's chat API on loopback. `script` holds the next answers: (status, body), or functions of the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.bodies, self.headers = [], [], []
        self.otherwise, self.lock = self.sensible, threading.Lock()
        self.in_flight = self.most_in_flight = 0

    @staticmethod
    def says(content, finish_reason="stop", **message):
        text = content if isinstance(content, str | None) else json.dumps(content)
        choice = {"finish_reason": finish_reason, "message": {"role": "assistant", "content": text, **message}}
        return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}

    def sensible(self, body):
        """A usable reply, whose values depend on the request."""
        digest = hashlib.sha256(json.dumps(body["messages"]).encode()).digest()
        if "response_format" not in body:
            return self.says(f"An object with the mark {digest.hex()[:8]}.")
        return self.says(filled(body["response_format"]["json_schema"]["schema"], 1 + digest[0] / 1000))

    def settings(self, **others):
        return {"base_url": self.url, "model": "mock", "retries": 0, "image_size": 64} | others

    def observer(self, **others):
        return OpenAiObserver(**self.settings(**others))

    def stop(self):
        self.shutdown()
        self.server_close()

    @property
    def repeats(self):
        return len(self.bodies) - len({json.dumps(body) for body in self.bodies})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.bodies.append(request)
            server.headers.append({name.lower(): value for name, value in self.headers.items()})
            answer = server.script.pop(0) if server.script else server.otherwise
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        status, body = answer(request) if callable(answer) else answer
        with server.lock:
            server.in_flight -= 1
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), "retry-after-ms": 10}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    server = MockServer()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.stop()


@pytest.fixture(autouse=True)
def no_real_account(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def objects(tmp_path_factory):
    """(scene, true parts) of simulated objects."""
    dataset = SyntheticObjects(count=4, views=4, size=96)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLATBENCH_HOME", str(tmp_path_factory.mktemp("objects")))
        return [(dataset.scene(name), dataset.truth(name).parts) for name in dataset.available()]


@pytest.fixture
def scene(objects):
    return objects[0][0]


@pytest.fixture
def context(workspace):
    return Context(workspace_cache())
