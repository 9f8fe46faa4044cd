"""A real model meets a new test set and a typed sentence, on the command line and in the TUI."""

import subprocess

import psutil
import pytest
import sacrebleu

from driving import PROGRAM, Workspace, on_terminal
from miniature import RECIPE, write_experiment
from piloting import opened


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    made = Workspace(tmp_path_factory.mktemp("trained"))
    write_experiment(made)
    start, end = RECIPE.index("[steps.lexicon]"), RECIPE.index("[steps.finetune]")
    made.write("mini.toml", RECIPE[:start] + RECIPE[end:].replace('init = "pretrain"\n', ""))
    made.call("run", "mini.toml", "--set", "steps=60")
    for side in ("ug", "zh"):
        made.write(f"new.{side}", "\n".join(lines(made, f"test.{side}")[:8]))
    yield made
    made.kill_all()


def lines(workspace, name):
    return (workspace.path / name).read_text("utf-8").splitlines()


def own_translations(workspace):
    return lines(workspace, workspace.json("show", "mini/lists")["folder"] + "/translations.txt")


def test_a_new_test_set_is_translated_scored_and_kept_apart(trained):
    references = lines(trained, "new.zh"), [*own_translations(trained)[:4], *["别的。"] * 4]
    references[1][7] = lines(trained, "mono.zh")[0]
    trained.write("other.zh", "\n".join(references[1]))
    files = "--source", "new.ug", "--references", "new.zh", "other.zh"
    printed = trained.call("evaluate", "mini", *files)
    assert "sentences 8, references 2, overlap 1" in printed.stdout
    assert "1 in mono.zh" in printed.stderr
    assert "ug→zh · new" in printed.stdout and "reranked" in printed.stdout
    expected = sacrebleu.corpus_bleu(own_translations(trained)[:8], references, tokenize="zh").score
    assert 0 < trained.json("show", "mini/new/score")["results"]["bleu"] == pytest.approx(expected)
    assert len(trained.json("runs", "--stage", "finetune")) == 1

    tables = trained.call("compare", "mini").stdout
    assert "ug→zh · test" in tables and "ug→zh · new" in tables
    again = trained.json("evaluate", "mini", *files)
    assert [run["stage"] for run in again["runs"]] == ["testset", "translate", "score", "rerank"]


async def test_the_form_evaluates_an_experiment(trained, monkeypatch):
    monkeypatch.chdir(trained.path)
    async with opened(trained.path) as person:
        await person.press("n")
        await person.type("evaluate")
        await person.press("enter")
        await person.fill(source="new.ug", references="test.zh", name="typed")
        await person.sees("has 8 sentences but")
        await person.fill(references="new.zh")
        await person.sees("typed has 4 runs: 4 new")
        assert "workbench evaluate mini --source new.ug" in person.screen
        await person.press("ctrl+s", "3", "z")
        await person.sees("ug→zh · typed")


def test_standard_input_is_translated_to_standard_output(trained):
    def pipe(data):
        command = [*PROGRAM, "translate", "--model", "mini/finetune", "--input", "-"]
        return subprocess.run(command, cwd=trained.path, input=data, capture_output=True)

    first, second, *_ = lines(trained, "test.ug")
    expected = "{}\n\n{}\n".format(*own_translations(trained))
    for _ in ("new", "reused"):
        assert pipe(f"\ufeff{first}\r\n\r\n{second}".encode()).stdout.decode() == expected
    refused = pipe(b"\xff\n")
    assert refused.returncode and not refused.stdout and b"not utf-8" in refused.stderr
    assert len(list(trained.path.glob("runs/stdin/*"))) == 1
    trained.call("rm", max(run["id"] for run in trained.json("runs")))
    assert not list(trained.path.glob("runs/stdin/*"))


def test_a_typed_sentence_is_translated_outside_the_tuis_process(trained, monkeypatch):
    def has_torch(process):
        return any("libtorch" in part.path for part in process.memory_maps())

    monkeypatch.chdir(trained.path)
    count, expected = len(trained.json("runs")), own_translations(trained)[0]
    with on_terminal() as terminal:
        terminal.sees("mini")
        terminal.type("i")
        terminal.sees("and press enter")
        terminal.drawn.clear()
        terminal.type(lines(trained, "test.ug")[0] + "\r")
        terminal.sees(expected)
        tui = psutil.Process(terminal.process.pid)
        assert not has_torch(tui) and any(map(has_torch, tui.children()))
    assert len(trained.json("runs")) == count
