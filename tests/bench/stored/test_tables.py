"""`bench table`, in its three formats."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from splatbench import protocols
from splatbench.bench import literature
from splatbench.bench.cli import TableKind
from splatbench.reports.latex_text import escape

NAMES = ["a_b & 50% #1", "[x]", "Жук 中文 αé", "<script>", "=1+1", "a|b", "*\\input{x}~^$`--", "W" * 100]
ALL_KINDS = [part for kind in TableKind for part in ("--kind", kind.value)]
REPLICA = {
    "scenes": ["office_1", "office_2", "office_3", "office_4", "room_0", "room_1", "room_2"],
    "classes": ["chair", "sofa", "table", "tv", "plant", "clock"],
    "citations": ["replica"],
    "simulated": False,
}


@pytest.fixture
def typeset(tmp_path):
    """Compile in a two-column article with booktabs alone, see that it fits, and return the PDF's text."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")

    def run(latex):
        start = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}Text."
        (tmp_path / "paper.tex").write_text(f"{start}\n{latex}\n\\end{{document}}", encoding="ascii")
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-1500:]
        assert not re.findall(r".*(?:Overfull|Float too large).*", done.stdout)
        return subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=tmp_path, text=True)

    return run


def test_names_stay_text_in_every_table_and_format(store_counts, bench, cells, typeset):
    recalls = {name: 0.2 + index / 10 for index, name in enumerate(NAMES)}
    folder = store_counts("a", recalls, scenes=[*NAMES, "one", "two", "three", "four"], classes=NAMES[:3])
    commands = ("table", folder, *ALL_KINDS), ("compare", folder, "--baseline", NAMES[0])
    text = typeset("".join(bench(*command, "--format", "latex").out for command in commands))
    for shown in ("b & 50% #1", "[x]", "[U+0416]", "<script>", "=1+1", "a|b", "*\\input{x}", "†"):
        assert shown in text
    page = MarkdownIt("commonmark").enable("table").render(bench(*commands[0], "--format", "markdown").out)
    assert page.count("<table>") == len(TableKind)
    assert "<script>" not in page
    for table in re.findall("<table>.*?</table>", page, re.DOTALL):
        assert set(NAMES) <= set(map(html.unescape, re.findall("<t[dh][^>]*>(.*?)</t[dh]>", table)))
    table = cells(*commands[0])
    assert {*NAMES, "'=1+1"} - {*table.row} == {"=1+1"}
    assert "=1+1" not in {*table.column}


def test_every_character_compiles(typeset):
    characters = [chr(code) for code in (*range(0x500), *range(0x1E00, 0x2300))]
    assert "[U+0416]" in typeset("\n\n".join(rf"\textbf{{{escape(character)}}}" for character in characters))


def test_a_hundred_classes_and_scenes_fit_the_page(store_counts, bench, typeset):
    recalls = {f"A method with a long name {index}": 0.5 for index in range(9)}
    classes = bench("table", store_counts("a", recalls, scenes=2, classes=100), "--kind", "per-class").out
    scenes = bench("table", store_counts("b", recalls, scenes=100, classes=1), "--kind", "per-scene").out
    text = typeset(classes + scenes)
    assert len(re.findall(r"\b0\.\d{3}\b", text)) == 2 * 9 * 100


@pytest.mark.parametrize("rule", ["paper", "official"])
def test_classes_average_to_the_main_table(store_counts, cells, rule):
    table = cells(
        "table", store_counts("a", {"one": 0.5}, rule=rule, seeds=[0, 1]), "--kind", "main", "--kind", "per-class"
    )
    assert table.query("column == 'one'").value.mean() == pytest.approx(
        table.query("column == 'mIoU'").value.item(), 1e-9
    )


def test_marks_tell_real_gaps_from_noise_within_a_rung(store_counts, cells):
    recalls = {"poor": 0.3, "good": 0.7, "as good": 0.7, "oracle": 0.99}
    table = cells(
        "table", store_counts("a", recalls, records={"oracle": {"oracle_rung": "annotation"}}), "--kind", "main"
    )
    miou = table.query("column == 'mIoU'")
    assert list(miou.significant) == [True, False, False, False]
    assert list(miou.best) == list(miou.value == miou.value.iloc[:3].max())


def test_a_table_says_why_it_has_no_interval(run_masses, bench):
    run = run_masses("a", list(range(1, 9)), {"one": [3, 1, 4, 1, 5, 9, 2, 6]})
    said = bench("table", run.folder, "--format", "markdown").out
    assert "No interval for ADE: it takes 20 scenes" in said
    assert "No interval for APE: it takes 100 scenes" in said
    assert run.csv("summary").set_index("metric").low.isna()[["ade", "alde", "ape"]].tolist() == [True, False, True]


def test_ablation_and_cost(store_counts, cells):
    folder = store_counts("a", {"full": 0.8, "less": 0.4})
    table = (
        cells("table", folder, "--kind", "ablation", "--kind", "cost").dropna(subset="row").set_index(["row", "column"])
    )
    stored = pd.read_csv(folder / "summary.csv").query("metric == 'miou'").value
    assert [table.text[name, "Settings"] for name in ("full", "less")] == ["beta=0.8", "beta=0.4"]
    assert table.value["less", "Change"] == pytest.approx(stored.diff().iloc[1])
    assert table.significant["less", "Change"]
    assert [table.value["less", name] for name in ("Calls a scene", "Seconds a scene")] == [7, 2.5]


def test_a_kind_with_nothing_to_show_is_refused(run_masses, bench):
    outcome = bench("table", run_masses("a", [1, 2], {"one": [1, 2]}).folder, "--kind", "per-class")
    assert outcome.status == 2
    assert "nothing for the per-class table" in outcome.err


def test_published_figures_are_marked_cited_and_never_ranked(store_counts, bench, typeset):
    folder = store_counts("a", {"one": 0.1, "two": 0.2}, **REPLICA)
    said = bench("table", folder, "--format", "markdown").out
    assert "| Lifter, YOLO masks (published) | 0.65 [0.55, 0.74] | 0.72 | 0.79 |" in said
    assert re.findall(r"@\w+\{(\w+),", said) == ["replica", "lifter2026"]
    assert "(published)" in typeset(bench("table", folder, *ALL_KINDS).out)
    assert "published" not in bench("table", folder, "--no-published").out


@pytest.mark.parametrize(
    "change",
    [{"simulated": True}, {"rule": "official"}, {"scenes": REPLICA["scenes"][1:]}, {"classes": 6}, {"citations": []}],
)
def test_published_figures_stay_with_their_protocol(store_counts, bench, change):
    assert "published" not in bench("table", store_counts("a", {"one": 0.5}, **REPLICA | change)).out


@pytest.mark.parametrize(
    ("clamp", "count", "added", "shown"),
    [(None, 100, 0, True), ([1, 5], 100, 0, False), (None, 99, 0, False), (None, 100, 0.01, False)],
)
def test_abo500s_published_figures(shared, bench, write_protocol, tmp_path, clamp, count, added, shown):
    root = shared / "data" / "abo500"
    masses = json.loads((root / "filtered_product_weights.json").read_text())
    (tmp_path / "masses.json").write_text(json.dumps(masses | {"B07WTFJGRG": masses["B07WTFJGRG"] + added}))
    split = {"dataset": "abo500", "root": str(root), "split": "test", "masses": "masses.json"}
    split["scenes"] = json.loads((root / "splits.json").read_text())["test"][:count]
    methods = {"rerun": {"use": "predictions", "path": str(root / "preds_mass.json")}}
    run = bench(
        "run", write_protocol(task="mass", splits={"test": split}, methods=methods, scoring={"clamp_kg": clamp})
    )
    said = bench("table", run.folder, "--format", "markdown").out
    assert ("| NeRF2Physics (published, second-hand) | 8.730 | 0.771 | 1.061 | 0.552 |" in said) == shown
    assert ("clamp their answers is unknown" in said) == shown
    assert bench("table", run.folder).out.count(r"\begin{table*}") == 1


def test_every_citation_has_an_entry():
    root = Path(protocols.__file__).parents[1]
    sources = [path.read_text() for folder in ("datasets", "methods") for path in (root / folder).rglob("*.py")]
    keys = {key for source in sources for key in re.findall(r'^ +citation\b.*= "(\w+)"$', source, re.MULTILINE)}
    assert {"lifter2026", "replica"} <= keys
    keys |= {key for one in literature.published() for key in (one.dataset, *(row.citation for row in one.rows))}
    assert keys <= set(literature.references())
