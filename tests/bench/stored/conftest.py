import json
from io import StringIO

import numpy as np
import pandas as pd
import pytest

from splatbench.bench.stored import task_of
from splatbench.bench.summary import summarise
from splatbench.metrics.segmentation import COUNTS, scores
from splatbench.reports.results import SCENE_COLUMNS, MethodRecord, Results, RunRecord, SplitRecord


@pytest.fixture
def run_masses(tmp_path, bench, write_protocol):
    """`bench run` on masses: the truth, and each method's answers."""

    def run(folder, truth, answers, **fields):
        names = [f"S{index:03}" for index in range(len(truth))]
        (tmp_path / "splits.json").write_text(json.dumps({"test": names}))
        (tmp_path / "filtered_product_weights.json").write_text(json.dumps(dict(zip(names, truth, strict=True))))
        methods = {}
        for index, (name, values) in enumerate(answers.items()):
            (tmp_path / f"{index}.json").write_text(json.dumps(dict(zip(names, values, strict=False))))
            methods[name] = {"use": "predictions", "path": f"{index}.json"}
        splits = {"test": {"dataset": "abo500", "root": ".", "split": "test"}}
        outcome = bench(
            "run", write_protocol(task="mass", splits=splits, methods=methods, **fields), "--out", tmp_path / folder
        )
        assert outcome.status < 2, outcome.err
        return outcome

    return run


@pytest.fixture
def store_counts(tmp_path):
    """Write a semantic results folder from made-up counts: each method finds a share of every class, with noise."""

    def store(folder, recalls, scenes=8, classes=3, rule="paper", seeds=(0,), size=1000, records=None, **split):
        scenes = [f"scene{index}" for index in range(scenes)] if isinstance(scenes, int) else scenes
        classes = [f"class{index}" for index in range(classes)] if isinstance(classes, int) else classes
        split_name, rows = split.pop("split", "test"), []
        for index, (method, recall) in enumerate(recalls.items()):
            for seed in seeds:
                rng = np.random.default_rng([seed, index])
                for scene in scenes:
                    hits = rng.binomial(size, recall, len(classes))
                    counts = np.c_[hits, rng.integers(0, 200, len(classes)), size - hits]
                    values = dict(zip(COUNTS, counts.T, strict=True)) | scores(counts)
                    whole = {name.replace("iou", "miou"): one.mean() for name, one in scores(counts).items()}
                    whole |= {"miou_annotation": (1 + whole["miou"]) / 2, "gap_detector": (1 - whole["miou"]) / 2}
                    whole |= {"coverage_90": rng.random(), "model_calls": 7}
                    whole |= {"vertices": size * len(classes)} if rule == "official" else {}
                    key = method, split_name, seed, scene, "semantic"
                    rows += [(*key, c, name, one[at]) for name, one in values.items() for at, c in enumerate(classes)]
                    rows += [(*key, "", name, value) for name, value in whole.items()]
        plain = {"version": 1, "citation": "lifter2026", "simulates": None, "oracle_rung": None, "choices": []}
        plain["seconds"] = {split_name: dict.fromkeys(scenes, 2.5)}
        split = {"scenes": scenes, "empty": [], "simulated": True, "citations": [], "inputs": {}} | split
        run = RunRecord(
            **{"name": "trial", "task": "semantic", "started": folder, "seconds": 1, "rule": f"The {rule} rule."},
            **{"scoring": {"rule": rule}, "interval": "bootstrap-t", "seeds": seeds, "training": None, "failures": []},
            **{"input_files": {}, "code": {}, "packages": {}, "machine": {}, "steps": {}},
            splits={split_name: SplitRecord(**split)},
            methods={
                name: MethodRecord(
                    **plain | {"settings": {"use": "lifter", "beta": recall}} | (records or {}).get(name, {})
                )
                for name, recall in recalls.items()
            },
        )
        table = pd.DataFrame(rows, columns=SCENE_COLUMNS)
        (tmp_path / folder).mkdir()
        Results(run, summarise(task_of(run), run, table, "bootstrap-t"), table).write(tmp_path / folder)
        return tmp_path / folder

    return store


@pytest.fixture
def cells(bench):
    """A command's CSV."""

    def read(*arguments):
        outcome = bench(*arguments, "--format", "csv")
        assert outcome.status == 0, outcome.err
        return pd.read_csv(StringIO(outcome.out), dtype={"text": str})

    return read
