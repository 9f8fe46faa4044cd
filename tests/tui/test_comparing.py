import tarfile
from pathlib import Path

import pytest

import staged
from piloting import opened
from workbench.history import runs

RECIPE = """
[steps.decode]
stage = "translate"
threads = 1
variants.xlm.model = "mini/finetune/xlm"
variants.mass.model = "mini/finetune/mass+sub"
sweep.beam = [1, 3]
[steps.judge]
stage = "score"
hypotheses = "decode"
"""


async def choose(person, key, text):
    await person.press(key)
    await person.type(text)
    await person.press("enter")


@pytest.mark.long
async def test_an_ablation_is_pivoted_alike_on_the_command_line_and_on_the_screen(workspace):
    with tarfile.open(Path(__file__).parents[1] / "formats" / "0.1.0.tar.xz") as trained:
        trained.extractall(workspace.path, filter="data")
    workspace.call("run", workspace.write("beams.toml", RECIPE))
    rows = workspace.json("compare", "beams", "test.zh", "--by", "beam", "--baseline", "mass")
    found = {(row["row"], row["column"]): row for row in rows}
    assert found.pop(("test.zh", "–"))["chrf"] == 100
    named = {run["name"]: run for run in workspace.json("runs")}
    for (system, beam), row in found.items():
        run = named[f"beams/judge/{system}/beam={beam}"]
        assert (row["bleu"], row["baseline"]) == (run["results"]["bleu"], system == "mass")
    assert len(found) == 4

    async with opened(workspace.path) as person:
        scores = person.monitor.scores
        await person.press("3", "z")
        await choose(person, "v", "decode.beam")
        await choose(person, "B", "mass")
        printed = workspace.call("compare", "beams", "--by", "beam", "--baseline", "mass").stdout
        assert scores.text.split() == printed.split()
        await choose(person, "v", "nothing")
        await choose(person, "o", "test.zh")
        assert "test.zh" in scores.text and "100.00" in scores.text


async def test_a_file_that_fits_several_test_sets_is_asked_about(workspace):
    staged.ablation(workspace.path).history.close()
    workspace.write("theirs", "\n".join(staged.noisy_translations(20, 0, 1, "zh-ug valid")[0]))
    async with opened(workspace.path) as person:
        await person.press("3", "z")
        await choose(person, "o", "nowhere")
        await person.sees("nowhere cannot be read")
        await choose(person, "o", "theirs")
        await person.type("zh→ug · valid")
        await person.press("enter")
        await choose(person, "v", "test_set")
        first, second = person.monitor.scores.text.split("BLEU by test set: zh→ug")
        assert "theirs" not in first and "100.00" in second


async def test_a_report_is_written_from_the_screen(workspace, paper):
    paper.add("shout")
    async with opened(workspace.path) as person:
        await person.press("P")
        await person.sees("Move to the experiment")
        await person.go_to(3)
        await person.press("P", "enter")
        await person.sees("workbench report paper --output")
    written = workspace.path / "paper-report"
    assert (
        f"{runs.get(paper.history, 'score/xlm').results['bleu']:.2f}"
        in (written / "table2.tex").read_text()
    )
    assert (written / "figure4.pdf").read_bytes().startswith(b"%PDF")
