"""Opening several runs as one."""

import re
import shutil

import pytest

from splatbench.bench.stored import open_results
from splatbench.bench.tracking import connect

TRUTH = [1, 2, 4]


def test_mlflow_runs_open_after_their_folder_is_gone(run_masses, bench):
    run = run_masses("a", TRUTH, {"one": [1, 2, 3], "it's": [2, 2, 2]})
    client = connect()
    logged = client.search_runs([client.get_experiment_by_name("trial").experiment_id])
    ids = {one.data.tags.get("method"): one.info.run_id for one in logged}
    expected = bench("table", run.folder).out
    assert (open_results([ids["it's"]]).predictions("it's", "test", 0, "S001") / "prediction.json").is_file()
    assert bench("table", run.folder, ids["one"]).out == expected
    shutil.rmtree(run.folder)
    assert bench("table", ids[None]).out == bench("table", ids["one"], ids["it's"]).out == expected
    child = open_results([ids["it's"]])
    assert list(child.run.methods) == list(child.scenes.method.unique()) == ["it's"]
    assert child.predictions("it's", "test", 0, "S001") is None


def test_a_protocols_name_stands_for_its_newest_run(run_masses, bench, workspace, tmp_path):
    run_masses("elsewhere", TRUTH, {"one": [1, 2, 3], "two": [2, 2, 2]}, name="my trial")
    first, second = (bench("run", tmp_path / "protocol.yaml", f"--set=scoring.clamp_kg=[1, {top}]") for top in (9, 2))
    bench("run", tmp_path / "protocol.yaml", "--set=name=my trial-2")
    # As a clock in a zone further east would have named it.
    shutil.copytree(first.folder, re.sub(r"-\d{8}-", "-29991231-", str(first.folder)))
    for command in (["table"], ["compare", "--baseline", "one"]):
        named = bench(*command, "my trial")
        assert named.out == bench(*command, second.folder).out != bench(*command, first.folder).out
        assert str(second.folder) in named.err
    assert bench("score", "my trial").record["scoring"] == {"clamp_kg": [1, 2]}
    assert "did you mean 'my trial'" in bench("table", "my trail").err
    assert "newest run in the workspace: my trial, my trial-2" in bench("table", workspace / "results").err
    assert "use: predictions" in bench("score", tmp_path / "0.json").err


@pytest.mark.parametrize(
    ("reference", "cause"), [("0" * 32, "can't be read"), ("x' OR 1=1", "neither a results folder")]
)
def test_an_unknown_reference_is_named(bench, reference, cause):
    outcome = bench("table", reference)
    assert outcome.status == 2
    assert cause in outcome.err
    assert reference in outcome.err


@pytest.mark.parametrize(
    ("truth", "fields", "named"),
    [
        ([1, 2, 4, 8], {}, "only the second has S003"),
        ([1, 2.5, 4], {}, "S001 (mass) has 2 and 2.5"),
        (TRUTH, {"scoring": {"clamp_kg": [1, 9]}}, "scoring.clamp_kg is None and [1.0, 9.0]"),
    ],
)
def test_other_masses_or_rules_are_refused(run_masses, bench, truth, fields, named):
    first, second = run_masses("a", TRUTH, {"one": TRUTH}), run_masses("b", truth, {"two": truth}, **fields)
    outcome = bench("compare", first.folder, second.folder, "--baseline", "one")
    assert (outcome.status, outcome.out) == (2, "")
    assert named in outcome.err


@pytest.mark.parametrize(
    ("rule", "change", "named"),
    [
        ("paper", {"classes": 4}, "only the second has scene0 (semantic class3)"),
        ("paper", {"size": 999}, "has 1000 and 999"),
        ("paper", {"rule": "official"}, "scoring.rule is paper and official"),
        ("paper", {"simulated": False}, "only one are simulated"),
        ("paper", {"split": "held-out"}, "share no split"),
        ("official", {"classes": ["class0", "class1", "sofa"]}, "only the first has class2"),
        ("official", {"size": 999}, "has 3000 and 2997"),
    ],
)
def test_other_pairs_or_sizes_are_refused(store_counts, bench, rule, change, named):
    folders = store_counts("a", {"one": 0.5}, rule=rule), store_counts("b", {"two": 0.6}, **{"rule": rule} | change)
    assert named in bench("table", *folders).err


def test_other_splats_merge_and_namesakes_are_told_apart(store_counts, bench):
    folders = store_counts("a", {"one": 0.5}), store_counts("b", {"one": 0.5}, seeds=[1], inputs={"scene0": "other"})
    assert list(open_results(list(map(str, folders))).run.methods) == ["one@a", "one@b"]
    assert "name one of one@a, one@b" in bench("compare", *folders, "--baseline", "one").err


def test_repeats_over_seeds_pool(store_counts):
    parts = [store_counts(f"seed{seed}", {"one": 0.5, "two": 0.6 + seed / 10}, seeds=[seed]) for seed in (0, 1)]
    merged = open_results(list(map(str, parts)))
    together = open_results([str(store_counts("both", {"one": 0.5}, seeds=[0, 1]))])
    assert list(merged.run.methods) == ["one", "two@seed0", "two@seed1"]
    assert list(merged.summary.query("method == 'one'").value) == list(together.summary.value)


def test_a_file_that_results_name_as_their_task_is_not_imported(store_counts, bench, tmp_path):
    folder, plugin = store_counts("a", {"one": 0.5, "two": 0.6}), tmp_path / "task.py"
    plugin.write_text("raise SystemExit(7)")
    record = folder / "run.json"
    record.write_text(record.read_text().replace('"task": "semantic"', f'"task": "{plugin}:Mine"'))
    assert bench("table", folder).status == 0
    assert "entry point" in bench("compare", folder, "--baseline", "one").err
