"""`bench compare`."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats


def column(table, method, name, field="text"):
    rows = table[table.table.str.contains(f": {method} ") & (table.column == name)]
    return dict(zip(rows.row.str.replace(" [↑↓→].*", "", regex=True), rows[field], strict=True))


def findings(table, method):
    return " ".join(table[table.table.str.contains(f": {method} ") & (table.column == "finding")].text)


@pytest.mark.parametrize(("clamp", "scaled_ape"), [(None, "0.786"), ([0.01, 100], "0.781")])
def test_a_rescaling_of_real_predictions_is_told_from_a_real_gain(shared, run_masses, cells, clamp, scaled_ape):
    root = shared / "data" / "abo500"
    ranges, masses = (
        json.loads((root / f"{name}.json").read_text()) for name in ("preds_mass", "filtered_product_weights")
    )
    truth, ends = [masses[name.partition("_")[0]] for name in ranges], np.array(list(ranges.values()))
    answers = {"rerun": ends, "scaled": 0.55 * ends, "halved": (ends.mean(1) + truth) / 2}
    run = run_masses("a", truth, {name: one.tolist() for name, one in answers.items()}, scoring={"clamp_kg": clamp})
    table = cells("compare", run.folder, "--baseline", "rerun")
    verdicts = column(table, "scaled", "Verdict")
    assert [verdicts[metric] for metric in ("APE", "ALDE", "ADE")] == ["better", "worse", "no clear difference"]
    assert f"APE is a rescaling: rerun times 0.55 scores {scaled_ape}, which is 100%" in findings(table, "scaled")
    assert "APE is better on the whole, through large gaps on only" in findings(table, "scaled")
    assert "scaled answers 0.51 times the truth" in findings(table, "scaled")
    assert findings(table, "halved").count("is not a rescaling") == 4
    assert r"$^\dagger$" in (run.folder / "table.tex").read_text()
    shutil.rmtree(run.folder / "predictions")
    without = findings(cells("compare", run.folder, "--baseline", "rerun"), "scaled")
    assert "APE is a rescaling" in without
    assert ("roughly" in without) == bool(clamp)


def test_five_scenes_are_too_few_and_six_suffice(run_masses, bench):
    for scenes, verdict in ((5, "too few scenes to tell"), (6, "better")):
        truth = list(range(1, scenes + 1))
        run = run_masses(
            str(scenes), truth, {"far": [mass + 9 for mass in truth], "near": [mass + 1 for mass in truth]}
        )
        lines = bench("compare", run.folder, "--baseline", "far", "--format", "markdown").out.splitlines()
        row = next(line for line in lines if line.startswith("| ALDE"))
        assert f"| {2 / 2**scenes:.3f} | {scenes}/0/0 |" in row
        assert verdict in row
        assert ("[" in row) == (scenes == 6)


@pytest.mark.parametrize("rule", ["paper", "official"])
def test_p_is_scipys_with_holms_correction(store_counts, cells, rule):
    folder = store_counts("a", {"base": 0.5, "near": 0.51, "far": 0.9}, rule=rule, seeds=[0, 1])
    rows = pd.read_csv(folder / "scenes.csv").query("metric in ['tp', 'fp', 'fn'] and method != 'far'")
    counts = rows.pivot(index=["method", "scene", "seed", "class"], columns="metric", values="value")
    counts = counts[["tp", "fp", "fn"]].to_numpy().reshape(16, 2, 3, 3)

    def miou(scenes):
        own = counts[scenes].sum(0) if rule == "official" else counts[scenes]
        return np.mean(own[..., 0] / own.sum(-1))

    samples = np.arange(8, 16), np.arange(8)
    expected = stats.permutation_test(samples, lambda one, other: miou(one) - miou(other), permutation_type="samples")
    table = cells("compare", folder, "--baseline", "base")
    assert column(table, "near", "Difference", "value")["mIoU"] == pytest.approx(expected.statistic)
    assert column(table, "near", "p", "value")["mIoU"] == pytest.approx(expected.pvalue)
    assert column(table, "far", "p", "value")["mIoU"] == 2 * 2 / 2**8
    assert column(table, "far", "W/T/L")["mIoU"] == "8/0/0"


def test_seeds_show_their_spread(store_counts, cells):
    folders = store_counts("a", {"base": 0.5}, size=20), store_counts("b", {"new": 0.5}, size=20, seeds=[1, 2, 3])
    by_seed = pd.read_csv(folders[1] / "scenes.csv").query("metric == 'recall'").groupby("seed").value.mean()
    table = cells("compare", *folders, "--baseline", "base")
    assert column(table, "new", "Seed SD")["Recall"] == f"n/a, {by_seed.std():.3f}"


def test_an_incomplete_method_is_not_compared(run_masses, bench):
    run = run_masses("a", [1, 2, 4], {"whole": [2, 2, 2], "part": [1, 2]})
    for baseline in ("whole", "part"):
        said = " ".join(bench("compare", run.folder, "--baseline", baseline).out.split())
        assert "not compared: part is incomplete (2/3)" in said
        assert "ALDE" not in said


def test_oracles_simulations_and_tuning_are_said(store_counts, bench):
    chosen = [{"seed": 0, "fold": None, "values": {"beta": 1}, "sweeps": []}]
    records = {"oracle": {"oracle_rung": "annotation"}, "tuned": {"choices": chosen, "simulates": "detector"}}
    folder = store_counts("a", {"base": 0.5, "oracle": 0.9, "tuned": 0.7}, records=records, split="validation")
    said = bench("compare", folder, "--baseline", "base", "--format", "markdown").out
    assert "not compared: oracle uses the annotation oracle, and base uses no oracle" in said
    assert "(8 simulated scenes): tuned (simulated detector) against base" in said
    assert "The parameters of tuned were chosen on these scenes" in said


def test_a_wrong_or_lonely_baseline_is_refused(store_counts, bench):
    folder = store_counts("a", {"lifter": 0.5})
    assert "did you mean 'lifter'" in bench("compare", folder, "--baseline", "liftr").err
    assert "no method to compare" in bench("compare", folder, "--baseline", "lifter").err
