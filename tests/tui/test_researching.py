"""What a researcher asks of real models: a new test set, a typed sentence, an ablation."""

import subprocess

import psutil
import pytest
import sacrebleu

from driving import PROGRAM, Workspace, on_terminal
from miniature import RECIPE, write_experiment
from piloting import opened

pytestmark = pytest.mark.long

SHOW_AND_PREDICT = 'return [{"show": "好"}] + ["mask"] * (len(words) - 1)\n'
BOTH_WAYS = 'init = "pretrain"', "reverse_share = 0.2"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    made = Workspace(tmp_path_factory.mktemp("trained"))
    write_experiment(made)
    start, end = RECIPE.index("[steps.lexicon]"), RECIPE.index("[steps.finetune]")
    made.write("mini.toml", RECIPE[:start] + RECIPE[end:].replace(*BOTH_WAYS))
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
        answer = pipe(f"\ufeff{first}\r\n\r\n{second}\r\n{first * 100}".encode())
        assert answer.stdout.decode().startswith(expected) and answer.stdout.count(b"\n") == 4
        assert b"Lines cut" in answer.stderr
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
        terminal.type(lines(trained, "test.zh")[0] + "\r")
        terminal.sees("zh→ug")
        tui = psutil.Process(terminal.process.pid)
        assert not has_torch(tui) and any(map(has_torch, tui.children()))
    assert len(trained.json("runs")) == count


@pytest.mark.long
async def test_own_noise_ablations_and_kept_steps_are_reached_by_forms(trained, monkeypatch):
    async def start(stage, **values):
        await person.press("n")
        await person.type(stage)
        await person.press("enter")
        await person.fill(**values)
        await person.sees("Press ctrl+s")
        await person.press("ctrl+s")
        return trained.wait_for(values["name"], "done")

    monkeypatch.chdir(trained.path)
    trained.write("mine.py", "def mask(words, subwords, lexicon, rng):\n    " + SHOW_AND_PREDICT)
    noise = f"{trained.path}/mine.py:mask"
    shape = {"layers": "1", "width": "16", "feed_forward": "16", "batch_tokens": "128"}
    async with opened(trained.path) as person:
        part = await start("subset", name="part", corpus="mini/corpus", parallel="0.5")
        assert 90 < part["results"]["train_pairs"] < 110
        few = await start("lexicon", name="few", corpus="part", max_pairs="3", shuffle="true")
        assert few["results"]["entries"] == 3
        own = {"objective": "xlm", "noise": noise, "steps": "4", "keep_steps": "2", **shape}
        pretrained = await start("pretrain", name="own", corpus="part", lexicon="few", **own)
        tuned = await start(
            "finetune", name="f", corpus="part", direction="ug-zh", init="own@2", steps="1"
        )
        assert tuned["inputs"]["init"][0]["member"] == "2"

        await person.refresh()
        await person.go_to(pretrained["id"])
        await person.press("p")
        await person.sees("«好»")
        assert noise[:20] in person.screen  # though it is too long for its line
