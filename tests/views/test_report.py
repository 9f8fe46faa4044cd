import re
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest
from markdown_it import MarkdownIt

import staged
from workbench import records
from workbench.cli.main import main
from workbench.views.sheets import latex_text

PLAIN, ODD = "xlm", r"ئۇيغۇر|掩码_50% *a* <b> $x$ & \input{y} `z` [1] #~^ -- &amp;"
RECIPE = "# ```\n[steps.corpus]\n"
PAIRS = {"train": 300, "valid": 12, "test": 40}


def probe(made, probed, lexicon, label, place, ppl, folds=0, **more):
    results = {"test_ppl": ppl, "test_precision_at_1": 0.25, "test_precision_at_5": 0.5}
    results |= {"pairs": PAIRS, "lexicon_pairs": 400}
    results |= {"fold_test_ppls": [ppl] * folds} if folds else {}
    inputs = {"embeddings": probed, "lexicon": lexicon}
    return made.step("probe", label, place, inputs=inputs, results=results, **more)


@pytest.fixture
def study(workspace):
    """Two systems, each fine-tuned with two seeds and then for a second round, all probed."""
    made = staged.Staged(workspace.path)
    sizes = {"train_pairs": 1200, "valid_pairs": 3, "test_pairs": 3, "vocabulary_hash": "abc"}
    sizes["mono_sentences"] = {"ug": 0, "zh": 9000}
    corpus = made.step("prepare", settings={"languages": ["ug", "zh"]}, results=sizes)
    made.lexicon = lexicon = made.step("lexicon", inputs={"corpus": corpus})
    made.fasttext = made.step("fasttext", inputs={"corpus": corpus})
    for number, (system, lines) in enumerate(
        zip((PLAIN, ODD), staged.OUTPUTS.values(), strict=True)
    ):
        settings = {"objective": "xlm", "rate": number, "seed": 1}
        start = made.step("pretrain", system, settings=settings, inputs={"corpus": corpus})
        for name in ("valid_ppl/ug", "valid_ppl/zh", "epoch"):
            made.curve(start, name, [1, 2, 3] if name == "epoch" else [90, 40 - 9 * number, 20])
        records.save(start.folder, "fed", staged.fed(number))
        probe(made, start, lexicon, system, {"pretrain": system}, 600 - 100 * number)
        for seed in (1, 2):
            place, label = {"pretrain": system, "finetune.seed": seed}, f"{system}/seed={seed}"
            model = start
            for step, own in (("finetune", seed), ("again", 1)):
                given = {"inputs": {"corpus": corpus, "init": model}}
                given["settings"] = {"direction": "ug-zh", "seed": own}
                given["settings"]["reverse_share"] = 0.5 if step == "again" else None
                model = made.step("finetune", label, place, step, **given)
                probe(made, model, lexicon, label, place, 10 * seed + own, step=f"{step}-probe")
            made.score(made.step("score", label, place, inputs={"hypotheses": model}), lines)
    probe(made, made.fasttext, lexicon, "fasttext", {"probe.embeddings": "fasttext"}, 19610.4)
    made.finish(RECIPE, ["data=my data"])
    yield made
    made.history.close()


def tables(workspace):
    report = workspace.json("report", "paper")
    return report, {table["label"]: table for table in report["tables"]}


def test_the_papers_tables_have_the_experiments_figures(workspace, study):
    report, found = tables(workspace)
    assert list(found) == [f"Table {number}" for number in range(1, 6)] and not report["missing"]
    assert found["Table 1"]["rows"] == [
        ["ug–zh parallel", "1,200", "3", "3"],
        ["zh monolingual", "9,000", "–", "–"],
    ]
    for row, score in zip(found["Table 2"]["rows"], report["scores"], strict=True):
        assert row[:2] == [score["system"], f"{score['bleu']:.2f} ± 0.00"]
    assert "Seeds vary finetune; they share one run of pretrain." in found["Table 2"]["notes"]
    assert found["Table 3"]["rows"] == [["paper/lexicon", "400", "352", "300", "12", "40", "–"]]
    assert [row[:3] for row in found["Table 4"]["rows"]] == [
        ["fasttext", "19,610", "25.0"],
        [PLAIN, "600.00", "25.0"],
        [ODD, "500.00", "25.0"],
    ]
    assert [row[:4] for row in found["Table 5"]["rows"][:2]] == [
        ["xlm finetune", "ug→zh", "2", "16.50 ± 7.78"],
        ["xlm again", "ug↔zh", "2", "16.00 ± 7.07"],
    ]
    assert "which vary finetune." in found["Table 5"]["notes"][-1]
    assert shlex.split(report["command"])[2:] == [
        "recipe.toml",
        *("--set", "data=my data"),
        "--set",
        "name=paper",
    ]


def test_probes_of_other_pairs_get_another_table(workspace, study):
    other = study.step("lexicon", step="other", inputs={"corpus": study.fasttext})
    probe(study, study.fasttext, other, "other", {}, 5)
    probe(study, study.fasttext, other, "folded", {}, 6, folds=8, step="folds")
    study.finish()
    _, found = tables(workspace)
    labels = ("Table 3", "Table 4a", "Table 4b", "Table 4c")
    assert [len(found[label]["rows"]) for label in labels] == [3, 3, 1, 1]
    assert found["Table 4b"]["caption"].endswith("on paper/other")
    assert found["Table 4c"]["caption"].endswith("on paper/other in 8 folds")


def test_an_unfinished_experiment_gives_what_there_is(workspace, study):
    for member in study.members:
        if member.step.endswith(("probe", "score")):
            study.update(member.run_id, status="queued")
    study.update(study.fasttext.id, results='{"finished_early": true}')
    printed = " ".join(workspace.call("report", "paper").stdout.split())
    for wanted in (
        "Unfinished: 15 of 28 runs",
        "Finished early: fasttext.",
        "Missing: Table 2. No translation has been scored yet.",
        "Missing: Tables 3 to 5. No probe has finished yet.",
        "ug–zh parallel 1,200",
        "(b) XLM, zh",
    ):
        assert wanted in printed


def test_an_experiment_of_another_plugin_lacks_everything_and_can_be_run_again(workspace):
    workspace.call("run", workspace.write("stroll.toml", "[steps.walk]"), "--set", "walk.steps=3")
    report = workspace.json("report", "stroll", "--output", "out")
    assert "no probe step" in report["missing"][2]["why"] and len(report["missing"]) == 4
    (workspace.path / "out" / "recipe.toml").rename(workspace.path / "recipe.toml")
    workspace.call(*shlex.split(report["command"])[1:])
    assert len(workspace.json("runs")) == 1 == workspace.json("report", "stroll")["revision"]


def test_the_files_keep_names_whole_and_replace_only_their_own(workspace, study, capsys):
    def write():
        return main(["report", "paper", "--output", "out", "--script", "original"])

    out = workspace.path / "out"
    assert write() == 0
    assert (out / "figure4.pdf").read_bytes().startswith(b"%PDF")
    assert (out / "figure4.png").read_bytes().startswith(b"\x89PNG")
    assert tomllib.loads((out / "recipe.toml").read_text()) == {"steps": {"corpus": {}}}
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = parser.parse((out / "report.md").read_text())
    texts = [
        "".join(c.content for c in t.children if c.type == "text") for t in tokens if t.children
    ]
    assert texts.count(ODD) > 3 and {staged.SOURCES[0], staged.REFERENCES[0]} <= set(texts)
    assert tokens[-1].content == RECIPE
    assert latex_text(ODD) in (out / "table4.tex").read_text()

    probe(study, study.fasttext, study.step("lexicon", step="other"), "other", {}, 5)
    study.finish()
    assert write() == 0 and not (out / "table4.tex").exists() and (out / "table4b.tex").exists()
    (out / "table2.tex").write_text("edited")
    assert write() == 2 and "table2.tex is not as a report left it" in capsys.readouterr().err
    assert (out / "table2.tex").read_text() == "edited"


def test_without_matplotlib_the_tables_are_written(workspace, study, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main(["report", "paper", "--output", "out"]) == 0
    assert "Missing: Figure 4. It needs matplotlib" in capsys.readouterr().err
    assert "figure4" not in (workspace.path / "out" / "report.tex").read_text()


def test_no_character_of_a_name_is_left_for_latex_to_obey():
    inert = r"\\(text[a-z]+|allowbreak|mbox)\{\}|\\[#$%&_{}]|\{[\[\]*]?\}"
    left = re.sub(inert, "", latex_text("".join(map(chr, range(128))) + "--"))
    assert not set(left) & set("\\{}$&#^_%~[]<>|`\n\0")


@pytest.mark.long
def test_lualatex_typesets_every_character(workspace, study):
    if not shutil.which("lualatex") or subprocess.call(["kpsewhich", "FandolSong-Regular.otf"]):
        pytest.skip("needs TeX Live with its Chinese and Arabic fonts")
    workspace.call("report", "paper", "--output", "out", "--script", "original")
    out = workspace.path / "out"
    subprocess.run(["lualatex", "-interaction=nonstopmode", "report.tex"], cwd=out, check=True)
    assert "Missing character" not in (out / "report.log").read_text(errors="replace")
