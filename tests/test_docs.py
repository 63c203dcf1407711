"""Every command and example in the README and docs runs as written, only smaller, in a folder like a reader's.

A command that can't run here must match a row of NEEDS, and its page must say what it needs. Its options and its
protocol are checked all the same. Models have stand-ins, and no report is drawn: their own tests do those.
"""

import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import typer
import yaml
from markdown_it import MarkdownIt

from splatbench.bench import cli
from splatbench.bench.protocol import Header
from splatbench.bench.protocol_file import load_protocol
from splatbench.datasets import InputError, plugins
from splatbench.datasets.class_map import coco_names
from splatbench.datasets.formats.text import parse_yaml
from splatbench.methods.observers.contract import Answer, Observation, Range
from splatbench.methods.perception.contract import Detections
from splatbench.reports import page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = r"bench|python3?|pip|pytest|make|docker|apptainer|sbatch|git|curl|wget|uv|conda|ruff|export(?= \w+=)|source"
COMMAND = re.compile(rf"(\w+=\S* +)*({PROGRAMS}) +\S")
NEEDS = {
    r"^bench (run|score) lifter-(paper|ablations)": "ScanNet++",
    r"^bench run abo500-": "OPENAI_API_KEY",
    r"^bench run ycb-": "YCB",
    r"^bench run .*--scheduler": "Dask cluster",
    r"^python slurm\.py": "Slurm",
    r"^docker ": "Dockerfile",
    r"^apptainer ": "Apptainer",
}
"""A command that can't run in a test, and the words with which its page says what it needs."""
RUN_ELSEWHERE = {
    r"^bench ui": ("bench/test_faults.py", '"ui"'),
    r"^bench run .*--workers": ("bench/test_cluster.py", '"--workers"'),
    r"^bench check box$": ("bench/outputs/test_plugins.py", "test_the_examples_install_as_entry_points"),
}
"""A command that starts servers or follows an install, the test file that runs it, and a word that shows so."""
PLACEHOLDERS = {"PROTOCOL": "demo-semantic", "CAPTURE": "my-object", "NAME": "lifter", "DIR": "new-folder", "N": "2"}
SMALLER = {
    "synthetic-rooms": {"count": 1, "views": 4, "width": 64, "height": 48},
    "synthetic-tabletops": {"count": 1, "views": 2, "width": 64, "height": 48},
    "synthetic-objects": {"count": 3, "views": 3, "size": 64},
    "mesh-objects": {"views": 3, "size": 64},
}
VARIABLES = {"REPLICA_ROOT": "replica", "SCANNETPP_ROOT": "scannetpp", "ABO500_ROOT": "abo_500", "YCB_ROOT": "ycb"}
ROOMS = {"dataset": "captures", "classes": {1: "chair"}}
HOSTS = {
    "semantic": {
        "splits": {
            "development": ROOMS | {"root": "more-scenes", "scenes": ["study"]},
            "validation": ROOMS | {"root": "more-scenes", "scenes": ["hall"]},
            "test": ROOMS | {"root": "scenes"},
        },
        "methods": {"lifter": {"masks": "annotation"}},
    },
    "mass": {
        "splits": {"validation": {"dataset": "synthetic-objects", "seed": 1}, "test": {"dataset": "synthetic-objects"}},
        "methods": {"physgs": {"observer": "local"}},
    },
    "points": {"splits": {}, "methods": {"predictions": {"path": "my-points.csv"}}},
}
"""By task, the protocol in which a piece of one is tried."""


def tokens(file):
    for block in MarkdownIt().enable("table").parse(file.read_text(encoding="utf-8")):
        yield from (block, *(block.children or ()))


def examples(file):
    """(language, text) of each fenced block, and of each command in running text."""
    for token in tokens(file):
        if token.type == "fence":
            unnamed = "sh" if COMMAND.match(token.content) else "text"
            yield {"bash": "sh", "": unnamed}.get(token.info, token.info), token.content
        elif token.type == "code_inline" and COMMAND.match(token.content):
            yield "inline", token.content


def found(*languages):
    pairs = {(file, text): None for file in PAGES for language, text in examples(file) if language in languages}
    return [pytest.param(file, text, id=f"{file.name}: {text.splitlines()[0][:60]}") for file, text in pairs]


class Reader:
    """Types what a page shows."""

    def __init__(self, capsys, monkeypatch, passed):
        self.capsys, self.monkeypatch, self.passed = capsys, monkeypatch, passed

    def type(self, text, page_text=""):
        for line in text.replace("\\\n", " ").splitlines():
            words = shlex.split(line, comments=True)
            words = words[1:] if words[:1] == ["export"] else words
            while words and re.match(r"\w+=", words[0]):
                self.monkeypatch.setenv(*words.pop(0).split("=", 1))
            if words:
                self.command([PLACEHOLDERS.get(word, word) for word in words], page_text)

    def command(self, words, page_text):
        line = " ".join(words)
        needs = [need for pattern, need in NEEDS.items() if re.search(pattern, line)]
        assert all(need in page_text for need in needs), f"the page must say that `{line}` needs {needs}"
        elsewhere = [test for pattern, test in RUN_ELSEWHERE.items() if re.search(pattern, line)]
        assert all(word in (ROOT / "tests" / test).read_text() for test, word in elsewhere)
        match words:
            case ["bench", *arguments] if needs or elsewhere:
                check_options(arguments)
            case ["bench", *arguments, ">", file]:
                Path(file).write_text(self.bench(arguments))
            case ["bench", *arguments]:
                if line not in self.passed:
                    self.bench(arguments)
                    self.passed.add(line)
            case ["docker" | "apptainer", "run", *arguments]:
                image = next(at for at, word in enumerate(arguments) if word.startswith("splatbench"))
                check_options(arguments[image + 1 :])
            case ["make", *targets]:
                recipe = subprocess.run(["make", "-n", *targets], cwd=ROOT, check=True, capture_output=True, text=True)
                self.type("\n".join(re.findall(r"^\S*/(bench .*)", recipe.stdout, re.MULTILINE)), page_text)
            case ["pip", "install", *_, target]:
                folder, extras = re.fullmatch(r"([^[]+)(?:\[(.*)\])?", target).groups("")
                project = tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]
                assert set(re.findall(r"\w+", extras)) <= project.get("optional-dependencies", {}).keys()
            case ["python" | "python3", script, *_] if needs or script.startswith("tests/"):
                file = ROOT / ("docs/examples" if needs else "") / script
                compile(file.read_bytes(), file, "exec")
            case ["pytest", *arguments]:
                assert all((ROOT / one.partition("::")[0]).exists() for one in arguments if one.startswith("tests"))
            case [".ci/run"]:
                assert os.access(ROOT / ".ci/run", os.X_OK)
            case ["source", ".venv/bin/activate"]:
                assert "venv .venv" in (ROOT / "Makefile").read_text()
            case _:
                pytest.fail(f"no test runs `{line}`: teach Reader to, or declare it in NEEDS")

    def bench(self, arguments):
        if "RESULTS" in arguments or "RUN" in arguments:
            newest = str(max(Path("runs/results").glob("demo-semantic-*")))
            arguments = [newest if word in ("RESULTS", "RUN") else word for word in arguments]
        if arguments[:2] == ["cache", "prune"]:  # In a workspace of its own, since the other examples share one.
            self.monkeypatch.setenv("SPLATBENCH_HOME", "spare")
            for part in ("steps/evidence", "steps/parts", "replies"):
                Path("spare/cache", part).mkdir(parents=True, exist_ok=True)
        self.capsys.readouterr()
        self.monkeypatch.setattr(sys, "argv", ["bench", *arguments, *smaller(arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        printed = self.capsys.readouterr()
        assert stop.value.code == 0, f"bench {shlex.join(arguments)}\n{printed.out}{printed.err}"
        return printed.out


def check_options(arguments):
    """Parse a command as `bench` does, and validate its protocol."""
    name, *rest = arguments
    given = typer.main.get_command(cli.app).commands[name].make_context(name, rest).params
    if name == "run":
        load_protocol(given["protocol"], given["overrides"] or ())


def smaller(arguments):
    """The settings that shrink a command's work."""
    name, *rest = arguments
    if name == "train":
        return ["--set=iterations=3", "--set=max_gaussians=200"]
    if name == "predict" and "my-object" in rest:
        return ["--set=train={iterations: 3, max_gaussians: 2000}"]
    if name not in ("run", "check", "export") or not rest or not re.fullmatch(r"demo-\w+|.*\.yaml", rest[0]):
        return []
    splits = load_protocol(rest[0]).splits
    sizes = {split: SMALLER.get(plugins.name_of(parts[0]), {}) for split, parts in splits.items()}
    return [f"--set=splits.{split}.{key}={value}" for split, own in sizes.items() for key, value in own.items()]


def stand_in_for_models(monkeypatch):
    def patch(group, name, **methods):
        for method, function in methods.items():
            monkeypatch.setattr(plugins.registered(group)[name].load(), method, function)

    def nothing(*_):
        return None

    def detect(_, image):
        bed = np.full(image.shape[:2], 1 + coco_names().index("bed"), np.uint16)
        return Detections(bed, np.full(bed.shape, 200, np.uint8), coco_names())

    def observe(_, scene, views, properties, context):
        usual = {"density": 600, "friction": 0.4, "hardness": 150, "stiffness": 10, "thickness": 0.002}
        values = {name: Range(usual[name], 1.2 * usual[name]) for name in properties}
        return Answer(tuple(Observation(view, 1, "wood", 0.9, values) for view in range(len(views))))

    for detector in ("yolo", "detr-sam"):
        patch("masks", detector, weights_identity=nothing, class_names=lambda _: coco_names(), detect=detect)
    patch("segmenters", "sam", files=nothing, segment=lambda _, scene, frame, context: frame.silhouette().astype("i2"))
    patch("encoders", "clip", files=nothing)
    patch("observers", "local", files=nothing, observe=observe)
    patch("observers", "openai", files=nothing, _ask=lambda *_: pytest.fail("an example would call a paid model"))
    monkeypatch.setattr(page, "write_page", lambda _, folder, __: folder.mkdir(exist_ok=True))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, empty_store):
    folder = tmp_path_factory.mktemp("a reader's folder")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLATBENCH_HOME", str(folder / "runs"))
        runpy.run_path(str(ROOT / "tests/docs/reader_folder.py"))["fill"](folder)
    shutil.copy(empty_store, folder / "runs")
    (folder / "protocol.yaml").write_text(next(text for kind, text in examples(PAGES[0]) if kind == "yaml"))
    return folder


@pytest.fixture(scope="module")
def passed():
    """Commands that several pages show run once."""
    return set()


@pytest.fixture
def reader(folder, passed, workspace, capsys, monkeypatch):
    """Someone who has run the demos. What else an example writes is gone before the next."""
    monkeypatch.chdir(folder)
    monkeypatch.delenv("SPLATBENCH_HOME")
    for variable in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(variable)
    for variable, name in VARIABLES.items():
        monkeypatch.setenv(variable, f"data/{name}")
    stand_in_for_models(monkeypatch)
    reader = Reader(capsys, monkeypatch, passed)
    reader.type("bench run demo-semantic\nbench run demo-mass")
    before = {*folder.iterdir(), *folder.glob("runs/results/*")}
    yield reader
    for path in {*folder.iterdir(), *folder.glob("runs/results/*")} - before:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.mark.parametrize(("file", "text"), found("sh", "inline"))
def test_a_command_runs_or_its_page_says_what_it_needs(reader, file, text):
    if re.fullmatch(r"bench (\w+|predict [\w-]+)", text):  # Named in a sentence, and not whole.
        name, *method = text.split()[1:]
        assert name in typer.main.get_command(cli.app).commands
        assert set(method) <= {*plugins.registered("methods.semantic"), *plugins.registered("methods.mass")}
    else:
        reader.type(text, file.read_text(encoding="utf-8"))


def placed(piece, task):
    """A whole protocol around a piece of one."""
    host = {"name": "example", "task": task} | HOSTS[task]
    ((name, method),) = host["methods"].items()
    if piece.keys() <= Header.model_fields.keys():
        return host | piece | {"splits": host["splits"] | piece.get("splits", {})}
    if piece.keys() <= {"development", "validation", "test"}:
        return host | {"splits": piece}
    if piece.keys() <= {"classes", "splat", "scenes"}:
        piece = piece | ({"field": "coco"} if "classes" in piece else {})  # A list of classes goes by COCO's labels.
        return host | {"splits": {"test": host["splits"].get("test", {}) | piece}}
    return host | {"methods": {name: method | piece}}


@pytest.mark.parametrize(("file", "text"), found("yaml"))
def test_a_protocol_finds_its_inputs(reader, file, text):
    piece, faults = parse_yaml(text, file.name), []
    if {"name", "task", "splits", "methods"} <= piece.keys():
        shipped = [path for path in Path("docs/examples").rglob("*.yaml") if path.read_text() == text]
        Path("example.yaml").write_text(text)
        reader.bench(["check", str(shipped[0]) if shipped else "example.yaml"])
        return
    for task in HOSTS:
        Path("example.yaml").write_text(yaml.safe_dump(placed(piece, task), sort_keys=False))
        try:
            load_protocol("example.yaml")
        except InputError as fault:
            faults.append(str(fault))
        else:
            reader.bench(["check", "example.yaml"])
            return
    pytest.fail("\n".join(faults))


@pytest.mark.parametrize(("file", "text"), found("python"))
def test_python_runs(reader, file, text):
    Path("example.py").write_text(text)
    runpy.run_path("example.py")


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_every_other_block_parses_or_is_plain_text(file):
    parsers = {"json": json.loads, "toml": tomllib.loads}
    for language, text in examples(file):
        assert language in {"sh", "inline", "yaml", "python", "text", *parsers}
        parsers.get(language, str)(text)


def anchors(file):
    """As GitHub makes them."""
    blocks = MarkdownIt().parse(file.read_text(encoding="utf-8"))
    titles = (blocks[at + 1].content for at, block in enumerate(blocks) if block.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def dead_links(file):
    for token in tokens(file):
        link = token.attrs.get("href") or token.attrs.get("src")
        if link and not re.match(r"https?:", link):
            path, _, anchor = link.partition("#")
            target = file.parent / path if path else file
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield link


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    assert not list(dead_links(file))
    assert file == PAGES[0] or f"(docs/{file.name})" in PAGES[0].read_text(encoding="utf-8")


def test_faults_in_a_page_are_noticed(reader, tmp_path):
    (file := tmp_path / "page.md").write_text("# A `b`\n[1](#a-b) [2](#c) [3](lost.md)\n\n| x |\n|-|\n| `curl x` |")
    assert list(dead_links(file)) == ["#c", "lost.md"]
    assert list(examples(file)) == [("inline", "curl x")]
    for line, cause in {
        "curl x": "no test runs",
        "bench list --all": "No such option",
        "bench run ycb-mass": "must say that",
        "bench run abo500-val --set fold=3": "did you mean 'folds'",
        "pip install '.[modles]'": "modles",
        "python tests/lost.py": "lost.py",
    }.items():
        with pytest.raises((AssertionError, InputError, OSError, pytest.fail.Exception), match=cause):
            reader.type(line, "OPENAI_API_KEY")
