"""One question about all the numbered parts of a view."""

import base64
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from splatbench.datasets.errors import SceneFailure
from splatbench.methods.observers.contract import PartView, Usage
from splatbench.methods.observers.pictures import _tag, numbered_panels

ONE = [[0, 1, 0], [1, 1, 0], [0, 1, 0], [0, 1, 0], [1, 1, 1]]
TWO = [[1, 1, 1], [0, 0, 1], [1, 1, 1], [1, 0, 0], [1, 1, 1]]


def entry(number, material="wood", density=600):
    values = {"density": {"low": density, "high": density + 100, "unit": "kg/m^3"}}
    return {"number": number, "part": "a leg", "material": material, "confidence": 0.8, "values": values}


@pytest.fixture
def observe(server, scene, context):
    """Ask about the parts 2, 5 and 9 of the second view."""
    frames, parts = scene.capture.frames, np.tile(np.repeat([9, 0, 2, 5], 24), (96, 1)).astype(np.int16)
    views = [PartView(frames[0], 0 * parts), PartView(frames[1], parts)]
    return lambda: server.observer(image_size=96, attempts=2).observe_numbered(scene, views, ["density"], context)


def test_one_call_answers_for_each_part_by_its_number_in_any_order(server, scene, observe):
    server.script = [server.says({"parts": [entry(3, "glass", 2500), entry("1", "metal", 7800), entry(2)]})]
    answer = observe()
    said = [(one.view, one.part, one.material, one.values["density"].low) for one in answer.value]
    assert said == [(1, 2, "metal", 7800), (1, 5, "wood", 600), (1, 9, "glass", 2500)]
    assert (answer.usage, answer.omitted) == (Usage(1, 100, 10), 0)
    assert observe() == answer
    (body,) = server.bodies
    png = base64.b64decode(body["messages"][0]["content"][0]["image_url"]["url"].partition(",")[2])
    photo, marked = np.split(np.asarray(Image.open(io.BytesIO(png))), 2, axis=1)
    assert np.array_equal(photo, scene.capture.frames[1].image())
    assert np.array_equal(marked[:, 26:46], photo[:, 26:46])
    assert (marked[:, [23, 24, 47, 48, 71, 72]] == (255, 0, 0)).all()
    for left, digit in (48, ONE), (72, TWO):
        tags = np.lib.stride_tricks.sliding_window_view(marked[:, left : left + 24, 1], (7, 5))
        assert (tags == 255 * np.pad(digit, 1)).all((2, 3)).sum() == 1


@pytest.mark.parametrize("second", [[], [entry(2), entry(2, "metal")], [entry(2, density=9e4)], [entry(2, "cheese")]])
def test_a_part_that_is_absent_repeated_or_absurd_is_left_out_alone(server, observe, second):
    server.script = [server.says({"parts": [entry(1), *second, entry(3), entry(4)]})]
    answer = observe()
    assert ([one.part for one in answer.value], answer.omitted, len(server.bodies)) == ([2, 9], 1, 1)


def test_a_reply_without_most_parts_is_asked_for_again_and_then_fails(server, observe):
    server.otherwise = server.says({"parts": [entry(1)]})
    with pytest.raises(SceneFailure, match="3 of the 3 parts in 2 attempts; the last: part 2: it is listed 0 times"):
        observe()
    assert len(server.bodies) == 2


@settings(max_examples=15)
@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([32, 64]), st.integers(0, 99))
def test_any_view_can_be_numbered(height, width, side, seed):
    parts = np.random.default_rng(seed).integers(1, 13, (height, width), np.int16)
    assert numbered_panels(np.full((height, width, 3), 99, np.uint8), parts, side).shape == (side, 2 * side, 3)


def test_the_numbers_of_thin_parts_of_a_small_object_cover_each_other_nowhere():
    parts = np.zeros((900, 1200), np.int16)
    parts[400:430, 500:524] = np.arange(24) // 2 + 1
    marked = numbered_panels(np.full((900, 1200, 3), 99, np.uint8), parts, 64)[:, 64:, 1]
    for number in range(1, 13):
        tag = _tag(number, 1)
        assert (np.lib.stride_tricks.sliding_window_view(marked, tag.shape) == tag).all((2, 3)).any(), number


def test_a_refused_validation_object_is_left_out_of_the_calibration(server, bench, write_protocol):
    server.script = [server.says(None, refusal="No.")]
    observer = {"use": "openai"} | server.settings(attempts=1, concurrency=1)
    objects = {"dataset": "synthetic-objects", "views": 4, "size": 96}
    splits = {"validation": objects | {"seed": 1, "count": 3}, "test": objects | {"seed": 2, "count": 1}}
    methods = {"physgs-plus": {"segmenter": "truth", "observer": observer, "share": 0.01}}
    outcome = bench("run", write_protocol(task="mass", splits=splits, methods=methods, score_validation=False))
    assert outcome.status == 0, outcome.err
    assert '"objects": 2' in json.dumps(outcome.record)


def test_physgs_plus_pays_for_the_calls_that_it_reports(server, bench, write_protocol):
    plus = {"segmenter": "truth", "observer": {"use": "openai"} | server.settings(), "calibrate": False}
    objects = {"dataset": "synthetic-objects", "seed": 1, "count": 2, "views": 10, "size": 96}
    outcome = bench("run", write_protocol(task="mass", splits={"test": objects}, methods={"physgs-plus": plus}))
    assert outcome.status == 0, outcome.err
    assert outcome.values("physgs-plus")["model_calls"] == len(server.bodies) / 2 >= 2
