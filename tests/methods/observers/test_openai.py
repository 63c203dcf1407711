import base64
import errno
import io
import json
import logging
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydantic import ValidationError

from splatbench.datasets.errors import InputError, SceneFailure
from splatbench.methods.call_cap import CallCap
from splatbench.methods.observers import prompts
from splatbench.methods.observers.contract import PartView, Usage
from splatbench.methods.observers.openai import OpenAiObserver
from splatbench.methods.observers.quantities import converted, possible

KEY = "sk-test-0123456789abcdefghij"
MASS = {"low": 1, "high": 2, "unit": "kg"}


@pytest.fixture
def weigh(scene, context):
    return lambda observer, **changes: observer.mass(scene, scene.capture.frames[:1], replace(context, **changes))


@pytest.fixture
def observe(scene, context):
    """Ask about six stripes of one view."""
    view = PartView(scene.capture.frames[0], np.tile(np.arange(96) // 16 + 1, (96, 1)).astype(np.int16))
    return lambda observer, **changes: observer.observe(scene, [view], ["density"], replace(context, **changes))


def reply_files(workspace):
    return sorted(workspace.glob("cache/replies/*/*.json"))


def test_a_part_is_shown_in_three_panels_and_asked_with_a_strict_schema(server, scene, context):
    frame, parts = scene.capture.frames[0], np.zeros((96, 96), np.int16)
    parts[40:60, 30:50] = 7
    values = {
        "density": {"low": 2.7, "high": 7.8, "unit": "g/cm\xb3"},
        "hardness": {"low": 80, "high": 90, "unit": "shore d"},
        "thickness": {"low": 0.1, "high": 0.2, "unit": "cm"},
    }
    server.script = [server.says({"material": " Metal", "confidence": 0.9, "values": values})]
    answer = server.observer(image_size=96).observe(scene, [PartView(frame, parts)], list(values), context)
    (said,) = answer.value
    assert (said.view, said.part, said.material, said.confidence) == (0, 7, "metal", 0.9)
    assert np.allclose(list(said.values.values()), [(2700, 7800), (180, 190), (0.001, 0.002)])
    assert answer.usage == Usage(1, 100, 10)
    (body,) = server.bodies
    assert body["response_format"]["json_schema"]["strict"]
    assert not {"temperature", "max_tokens"} & set(body)
    png = base64.b64decode(body["messages"][0]["content"][0]["image_url"]["url"].partition(",")[2])
    view, marked, alone = np.split(np.asarray(Image.open(io.BytesIO(png))).astype(int), 3, axis=1)
    assert np.array_equal(view, frame.image())
    assert np.array_equal((marked != view).any(2), parts > 0)
    assert np.allclose(marked[parts > 0], (view[parts > 0] + [255, 0, 0]) / 2, atol=0.5)
    assert np.allclose(alone[8:88, 8:88].mean((0, 1)), view[parts > 0].mean(0), atol=10)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"content": None, "refusal": "I can't help with that."}, "refused"),
        ({"content": MASS, "finish_reason": "content_filter"}, "refused"),
        ({"content": '{"low": 1, "hi', "finish_reason": "length"}, "cut off"),
        ({"content": ""}, "empty"),
        ({"content": "About a kilo."}, "no JSON"),
        ({"content": {"low": 1, "unit": "kg"}}, "high: Field required"),
        ({"content": {"low": 1, "high": 2}}, "not a known unit"),
        ({"content": MASS | {"unit": "stone"}}, "'stone' is not a known unit"),
        ({"content": MASS | {"low": -1}}, "absurd"),
        ({"content": MASS | {"high": 1e12}}, "absurd"),
        ({"content": '{"low": NaN, "high": 2, "unit": "kg"}'}, "finite"),
    ],
)
def test_bad_replies_are_stored_retried_and_named(server, weigh, workspace, reply, cause):
    server.otherwise = server.says(**reply)
    for _ in range(2):
        with pytest.raises(SceneFailure, match=f"no usable reply on the mass in 2 attempts.*{cause}"):
            weigh(server.observer(attempts=2))
    assert (len(server.bodies), server.repeats, len(reply_files(workspace))) == (2, 0, 2)
    server.otherwise = server.says("```json\n" + json.dumps({"low": 800, "high": 500, "unit": "g"}) + "\n```")
    answer = weigh(server.observer(attempts=3))
    assert (answer.value, answer.usage, len(server.bodies)) == ((0.5, 0.8), Usage(3, 300, 30), 3)
    assert [row["reply"].startswith("[not used") for row in answer.replies] == [True, True, False]


@pytest.mark.parametrize(
    ("name", "low", "high", "unit"),
    [("density", 0.6, 0.9, "kg/m^3"), ("density", 600, 900, "g/cm^3"), ("hardness", 90, 120, "Shore A")],
)
def test_values_in_the_wrong_unit_are_refused(name, low, high, unit):
    with pytest.raises(ValueError, match=r"absurd|off that scale"):
        converted(name, low, high, unit)


@given(st.text() | st.dictionaries(st.sampled_from(list(MASS)), st.floats() | st.just("kg")).map(json.dumps))
def test_any_reply_gives_a_possible_value_or_a_named_fault(reply):
    try:
        value = prompts.mass_prompt().read(reply)
    except ValueError as fault:
        assert str(fault)
    else:
        assert possible("mass", value)


@pytest.mark.parametrize(("form", "sent"), [("json_object", {"type": "json_object"}), ("text", None)])
def test_a_server_that_refuses_a_schema_is_sent_none(server, weigh, form, sent):
    server.otherwise = server.says(MASS)
    assert weigh(server.observer(response_format=form)).value == (1, 2)
    assert server.bodies[0].get("response_format") == sent


def test_thicknesses_keep_the_order_of_the_reply_and_must_name_the_same_materials(server, scene, context):
    def listing(*names):
        return server.says({"materials": [{"name": name, "low": 1, "high": 2, "unit": "mm"} for name in names]})

    server.script = [listing("Steel", "glue"), listing("Steel", "oak")]
    answer = server.observer().thicknesses(scene, "a table", ["oak", "steel"], context)
    assert answer.value == (("steel", (0.001, 0.002)), ("oak", (0.001, 0.002)))
    assert answer.usage.calls == 2


def test_one_part_is_a_counted_omission_and_most_are_a_failure(server, observe):
    server.script = [server.says("no")]
    answer = observe(server.observer(attempts=1, concurrency=1))
    assert ([one.part for one in answer.value], answer.omitted) == ([2, 3, 4, 5, 6], 1)
    server.script = [server.says("no")] * 4
    with pytest.raises(SceneFailure, match="4 of the 6 parts"):
        observe(server.observer(attempts=1), seed=1)


def test_rate_limits_are_waited_out_and_errors_are_not_stored(server, weigh, workspace):
    server.script = [(200, "<html>Sign in</html>"), (400, {"error": "no such model"}), (429, {}), (503, {})]
    for cause in ("other than a chat completion.*Sign in", "HTTP 400.*no such model"):
        with pytest.raises(SceneFailure, match=cause):
            weigh(server.observer(retries=2))
    assert not reply_files(workspace)
    assert weigh(server.observer(retries=2)).usage.calls == 1
    assert len(server.bodies) == 5


def test_calls_run_together_up_to_the_limit(server, observe):
    together = threading.Barrier(3, timeout=20)
    server.otherwise = lambda body: (together.wait(), server.sensible(body))[1]
    assert len(observe(server.observer(concurrency=3)).value) == 6
    assert server.most_in_flight == 3


def test_replies_in_flight_are_kept_when_another_call_fails(server, observe, workspace):
    together = threading.Barrier(3, timeout=20)

    def slow(body):
        together.wait()
        time.sleep(0.3)
        return server.sensible(body)

    server.script = [slow, slow, lambda body: (together.wait(), (400, {}))[1]]
    with pytest.raises(SceneFailure, match="HTTP 400"):
        observe(server.observer(concurrency=3))
    assert len(reply_files(workspace)) >= 2
    observe(server.observer())
    assert len(server.bodies) == 6 + 1


def test_the_same_question_at_the_same_time_is_paid_for_once(server, observe):
    server.otherwise = lambda body: (time.sleep(0.1), server.sensible(body))[1]
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(observe, [server.observer()] * 3)
    assert others == [first, first]
    assert len(server.bodies) == 6


def test_what_keys_a_reply(server, weigh, monkeypatch):
    monkeypatch.setenv("MOCK_KEY", KEY)
    first = weigh(server.observer())
    moved = server.url.replace("127.0.0.1", "localhost")
    assert weigh(server.observer(base_url=moved, concurrency=1, key_variable="MOCK_KEY", timeout=5)) == first
    assert len(server.bodies) == 1
    changes = [{"model": "other"}, {"temperature": 0}, {"revision": "tuned"}, {"reasoning_effort": "low"}]
    for change in (*changes, {"image_size": 32}):
        weigh(server.observer(**change))
    weigh(server.observer(), seed=1)
    assert (len(server.bodies), server.repeats) == (7, 1)  # The server is not told the revision.


def test_another_hosts_reply_is_refused_until_the_settings_say_which_it_is(server, weigh, workspace):
    first = weigh(server.observer())
    (file,) = reply_files(workspace)
    file.write_text(file.read_text().replace('"localhost"', '"node7:8000"'))
    with pytest.raises(InputError, match=r"came from node7:8000, not from localhost.*same_as.*revision"):
        weigh(server.observer())
    assert (weigh(server.observer(same_as=["node7:8000"])), len(server.bodies)) == (first, 1)
    weigh(server.observer(revision="tuned"))
    assert len(server.bodies) == 2


@pytest.mark.parametrize("limit", [None, 9])
def test_another_max_tokens_pays_only_for_the_replies_that_were_cut_off(server, observe, limit):
    server.script = [server.says("{", "length")] * 2
    assert observe(server.observer(max_tokens=limit, attempts=1)).omitted == 2
    for raised in (99, 999):
        assert (observe(server.observer(max_tokens=raised, attempts=1)).omitted, len(server.bodies)) == (0, 8)


def test_a_damaged_reply_is_asked_again_and_a_newer_format_is_refused(server, weigh, workspace):
    first = weigh(server.observer())
    (file,) = reply_files(workspace)
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(SceneFailure, match=r"not stored.*offline"):
        weigh(server.observer(offline=True))
    assert weigh(server.observer()) == first
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2}))
    with pytest.raises(InputError, match="newer splatbench"):
        weigh(server.observer())


def test_nothing_is_paid_for_on_a_full_disk(server, weigh, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        weigh(server.observer())
    assert not server.bodies


def test_the_cap_holds_across_threads_and_a_rerun_goes_on(server, observe):
    with pytest.raises(SceneFailure, match="cap of 4"):
        observe(server.observer(), calls=CallCap(4))
    assert len(server.bodies) == 4
    assert len(observe(server.observer(), calls=CallCap(2)).value) == len(server.bodies) == 6


def test_the_account_at_openai_is_kept_from_other_hosts(server, weigh, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}")
    weigh(server.observer())
    assert KEY not in str(server.headers)
    weigh(server.observer(key_variable="OPENAI_API_KEY"), seed=1)
    assert server.headers[1]["authorization"] == f"Bearer {KEY}"


def test_a_key_that_the_server_repeats_is_written_nowhere(server, weigh, workspace, monkeypatch, caplog):
    monkeypatch.setenv("MOCK_KEY", KEY + "\n")
    caplog.set_level(logging.DEBUG)
    observer, written = server.observer(key_variable="MOCK_KEY", attempts=1), []
    server.script = [(401, {"error": f"{KEY[:12]}***"}), (400, {"error": KEY}), (200, KEY), server.says(KEY)]
    for _ in range(4):
        with pytest.raises(SceneFailure) as failure:
            weigh(observer)
        written += [str(failure.value), str(failure.value.__context__)]
    written += [caplog.text, repr(observer), *(file.read_text() for file in reply_files(workspace))]
    assert "[key]" in written[-1]
    assert KEY[:12] not in "".join(written)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"base_url": "http://127.0.0.1:9/v1"}, "name the `model`"),
        ({"base_url": "http://me:secret@127.0.0.1:9/v1", "model": "m"}, "no password"),
        ({"base_url": "localhost:9", "model": "m"}, "an address such as"),
        ({"base_url": "http://127.0.0.1:9/v1", "model": "m", "key_variable": KEY}, "never the key itself"),
        ({"base_url": "http://127.0.0.1:9/v1", "model": "m", "key_variable": "AB12" * 20}, "never the key itself"),
    ],
)
def test_settings_that_would_mislead_or_leak_are_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        OpenAiObserver(**settings)
