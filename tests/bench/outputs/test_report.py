"""report.html, as a browser shows it."""

import json
import shutil
import subprocess
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from splatbench.bench.tasks.semantic import SemanticTask
from splatbench.bench.tracking import connect
from splatbench.datasets.formats.captures.capture_writer import write_capture
from splatbench.datasets.formats.ply import write_vertices
from splatbench.datasets.scannetpp import ScanNetPP
from splatbench.reports import gallery, page

NAMES = ["<script>alert(1)</script>", "a_b & 50% #1", "$x$", "=1+1", "_first $\\frac{$"]
MASSES = {f"<i>{index}": 1.0 + index for index in range(6)}
LIFTER = {"use": "lifter", "masks": "simulated"}
OBJECTS = {"dataset": "synthetic-objects", "count": 2, "views": 4, "size": 96}
PHYSGS = {"use": "physgs", "observer": "simulated", "segmenter": "simulated"}
TALKER = """
from splatbench.methods import MassPrediction, Method

class Talker(Method):
    tasks = ("mass",)
    def prepare(self, scene, context):
        if scene.id == "<i>5":
            raise ValueError("<img src=x onerror=alert(1)>")
    def predict(self, prepared):
        return MassPrediction(1, 2, details={"replies": [{"<b>": "<script>alert(2)</script>" + "x" * 5000}] * 100})
"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, tmp_path):
    """Open a report, moved away from its folder; it must be whole, ask for nothing and complain of nothing."""
    tab, noticed = browser.new_context(offline=True).new_page(), []
    for event in ("console", "pageerror", "dialog"):
        tab.on(event, noticed.append)
    tab.on("request", lambda request: request.url.startswith("data:") or noticed.append(request.url))

    def visit(folder):
        (tmp_path / "alone").mkdir()
        address = shutil.copy(folder / "report.html", tmp_path / "alone" / "report.html").as_uri()
        tab.goto(address)
        tab.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert noticed == [address]
        assert tab.evaluate("[...document.images].every(one => one.complete && one.naturalWidth > 0)")
        assert tab.locator("script").count() == 0
        return tab

    yield visit
    tab.context.close()


def figure_texts(tab, section):
    source = tab.locator(f"#{section} .plot img").first.get_attribute("src")
    svg = ElementTree.fromstring(b64decode(source.partition(",")[2]))
    return [text.text for text in svg.iter("{http://www.w3.org/2000/svg}text")]


def test_the_semantic_report(bench, write_protocol, scans, opened):
    methods = {"mine": LIFTER | {"select": {"beta": [0.5, 0.9]}}, "told": {"use": "lifter", "masks": "annotation"}}
    run = bench("run", write_protocol(task="semantic", splits={"test": scans.split}, methods=methods, folds=2))
    tab = opened(run.folder)
    assert "the detector of mine" in tab.locator(".banner").inner_text()
    assert f"{run.values('mine')['miou']:.3f}" in tab.locator("#main tbody tr").first.inner_text()
    assert {"mine", "(simulated detector)", "(annotation oracle)"} <= set(figure_texts(tab, "main"))
    assert {"beta", "0.5", "0.9"} <= set(figure_texts(tab, "sweeps"))
    means = run.csv("scenes").query("metric == 'miou'").groupby("scene").value.mean().sort_values()
    assert tab.locator(".scene > summary b").all_inner_texts() == list(means.index)
    titles = tab.locator(".showing figcaption").all_inner_texts()
    assert titles == ["Input", "Masks", "Prediction", "Truth", "Error"] * 4

    figures = {"ranking-test.pdf", "decomposition-test.pdf", "sweeps.pdf", "cost-test.pdf"}
    assert {file.name for file in (run.folder / "figures").iterdir()} == figures
    client, run_id = connect(), run.out.partition("MLflow:  run ")[2][:32]
    assert "report.html" in [one.path for one in client.list_artifacts(run_id)]
    assert {one.path.removeprefix("figures/") for one in client.list_artifacts(run_id, "figures")} == figures


@pytest.mark.parametrize("task", ["mass", "points"])
def test_the_physics_reports(bench, write_protocol, opened, task):
    run = bench("run", write_protocol(task=task, splits={"test": OBJECTS}, methods={"physgs": PHYSGS}))
    tab = opened(run.folder)
    assert "the test scenes; the observer and segmenter of physgs" in tab.locator(".banner").inner_text()
    for section in ("decomposition", "truth", "calibration"):
        assert any("2 simulated scenes" in text for text in figure_texts(tab, section))
    worst = run.csv("scenes").query("metric == 'alde' and `class` == ''").groupby("scene").value.mean().idxmax()
    card = tab.locator(".scene").first
    assert card.locator("summary b").inner_text() == worst
    titles = ["Input", "Part masks", "Predicted density", "True density", "Predicted / true"]
    assert card.locator("figcaption").all_inner_texts() == titles
    stored = json.loads((run.folder / "predictions/physgs/test/seed-0" / worst / "prediction.json").read_text())
    assert all(row["material"] in card.inner_text() for row in stored["details"]["materials"])


def test_users_text_stays_text(bench, weighed, tmp_path, opened):
    (tmp_path / "talker.py").write_text(TALKER)
    methods = {name: {scene: kg * (index + 2) for scene, kg in MASSES.items()} for index, name in enumerate(NAMES)}
    run = bench("run", weighed(MASSES, methods | {"talker": {"use": "talker.py:Talker"}}, name="<h1>$&"))
    tab = opened(run.folder)
    assert tab.locator("h1").all_inner_texts() == ["<h1>$&"]
    assert tab.locator("#main tbody th").all_inner_texts() == [*NAMES, "talker"]
    assert "incomplete (5/6)" in tab.locator("#main").inner_text()
    for section in ("main", "truth", "cost"):
        assert [text for text in figure_texts(tab, section) if text in NAMES] == NAMES
    assert "ValueError: <img src=x onerror=alert(1)>" in tab.locator("#failures").inner_text()
    worst = tab.locator("#worst").inner_text()
    assert all(text in worst for text in ("<i>0", "<script>alert(2)</script>", "Replies (the first 20 of 100)"))
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", run.folder / "figures/ranking-test.pdf", "-"], text=True)
        assert all(name in text for name in NAMES)


def colours_in(file):
    """The share of a picture's pixels that are clearly red, green and blue."""
    pixels = np.asarray(Image.open(file)).reshape(-1, 3).astype(int)
    lead = 2 * pixels - pixels.sum(1, keepdims=True) + pixels.min(1, keepdims=True)
    return dict(zip(("false", "right", "missed"), (lead > [60, 12, 50]).mean(0), strict=True))


@pytest.mark.parametrize(("rule", "cloud"), [("paper", False), ("official", False), ("paper", True)])
def test_the_error_picture_tells_hits_misses_and_false_claims(bench, write_protocol, scans, tmp_path, rule, cloud):
    dataset, name = ScanNetPP(root=scans.root), scans.ids[0]
    scene, split = dataset.scene(name), scans.split | {"scenes": [name]}
    labels = dataset.truth(name).vertex_labels(scene).clip(-1)
    if cloud:
        write_capture(tmp_path / "own" / name, scene.capture)
        columns = dict(zip("xyz", scene.vertices().T, strict=True)) | {"label": labels.astype(np.int32) + 1}
        write_vertices(tmp_path / "own" / name / "mesh.ply", columns, [])
        (tmp_path / "own" / name / "labels").mkdir()
        for frame, view in zip(scene.capture.frames, dataset.truth(name).annotate(scene), strict=True):
            values = sum((view.labels == one.label) * (at + 1) for at, one in enumerate(scene.classes))
            Image.fromarray(values.astype(np.uint8)).save(tmp_path / "own" / name / "labels" / f"{frame.name}.png")
        split = {
            "dataset": "captures",
            "root": "own",
            "classes": {at + 1: one.name for at, one in enumerate(scene.classes)},
        }
    given = {"right": labels, "missed": np.full_like(labels, -1), "false": np.where(labels < 0, 0, labels)}
    for method, values in given.items():
        np.save(tmp_path / f"{method}.npy", values)
    methods = {method: {"use": "predictions", "path": f"{method}.npy", "ids": "index"} for method in given}
    run = bench("run", write_protocol(task="semantic", splits={"test": split}, methods=methods, scoring={"rule": rule}))
    for method in given:
        shares = colours_in(run.folder / "predictions" / method / "test/seed-0" / name / "picture-error.jpg")
        assert shares.pop(method) > 0.01
        assert all(share < 0.002 for other, share in shares.items() if other != "right")


def test_faults_in_drawing_cost_no_score(bench, write_protocol, scans, monkeypatch, workspace):
    protocol = write_protocol(task="semantic", splits={"test": scans.split}, methods={"mine": LIFTER})

    def broken(*arguments):
        raise RuntimeError("no ink")

    with monkeypatch.context() as patch:
        patch.setattr(SemanticTask, "pictures", broken)
        patch.setattr(page, "write_page", broken)
        faulty = bench("run", protocol)
    shutil.rmtree(workspace / "cache/steps/evaluation")
    assert faulty.status == 0
    assert "the report is not: RuntimeError: no ink" in faulty.err
    assert faulty.csv("scenes").equals(bench("run", protocol).csv("scenes"))
    bench("report", faulty.folder, "--out", workspace / "later")
    assert "could not be drawn: RuntimeError: no ink" in (workspace / "later/report.html").read_text()


def test_a_report_needs_only_stored_results(bench, write_protocol, workspace, tmp_path):
    run = bench("run", write_protocol(task="mass", splits={"test": OBJECTS}, methods={"physgs": PHYSGS}))
    for folder in ("cache", "generated"):
        shutil.rmtree(workspace / folder)
    moved = shutil.move(run.folder, tmp_path / "moved")
    assert bench("report", moved, "--out", tmp_path / "again").status == 0
    assert (tmp_path / "again/report.html").read_bytes() == (moved / "report.html").read_bytes()

    assert bench("report", run.out.partition("MLflow:  run ")[2][:32], "--out", tmp_path / "logged").status == 0
    assert "The results folder is gone" in (tmp_path / "logged/report.html").read_text()
    next(moved.rglob("picture.json")).write_text('{"titles": {"../../secret": "x"}}')
    assert bench("report", moved, "--out", tmp_path / "damaged").status == 0
    assert "are damaged" in (tmp_path / "damaged/report.html").read_text()
    assert not (workspace / "generated").exists()


def test_its_size_is_bounded(bench, weighed, tmp_path):
    masses = {f"object-{index}": 1.0 + index for index in range(40)}
    run = bench("run", weighed(masses, {f"m{index}": dict.fromkeys(masses, 1 + index) for index in range(3)}))
    rescored = (bench("score", run.folder, "--set", "scoring.clamp_kg=[1, 2]").folder / "report.html").read_text()
    assert "the worst 12 of 40 scenes" in rescored
    assert "under its own rule: Mass in kg: the midpoint of each predicted range, with no clamp" in rescored
    noise = np.random.default_rng(0).integers(0, 256, (288, 288, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.jpg", quality=80, subsampling=0)
    kinds = ("input", "masks", "prediction", "truth", "error")
    for folder in run.folder.glob("predictions/*/*/*/*"):
        (folder / "picture.json").write_text(json.dumps({"titles": dict.fromkeys(kinds, "noise")}))
        for kind in kinds:
            (folder / f"picture-{kind}.jpg").hardlink_to(tmp_path / "noise.jpg")
    bench("report", run.folder, "--out", tmp_path / "heavy")
    heavy = (tmp_path / "heavy/report.html").read_text()
    assert gallery.MOST_BYTES < len(heavy) < 1.5 * gallery.MOST_BYTES
    cards = heavy.count('class="scene"')
    assert f"the worst {cards} of 40 scenes" in heavy
