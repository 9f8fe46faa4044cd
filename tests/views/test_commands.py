import math

import pytest

import staged


@pytest.fixture
def paper(workspace):
    made = staged.paper(workspace.path)
    yield made
    made.history.close()


def test_every_view_prints_and_labels_synthetic_data(workspace, paper):
    for arguments, wanted in {
        "samples pretrain/xlm+sub --script original": "«بۈگۈن»",
        "curves 3 5 --log": "◆ xlm+sub 43",
        "compare paper --sentences 1": "men mektepke barimen",
        "report paper": "lexicon coverage",
        "show score/xlm": "bleu",
    }.items():
        printed = workspace.call(*arguments.split()).stdout
        assert wanted in printed and "synthetic" in printed and "\x1b" not in printed


def test_json_holds_the_data(workspace, paper):
    paper.curve(paper.update(3, note=""), "valid_ppl/ug", [math.inf, 5])
    report = workspace.json("report", "paper")
    assert report["scores"] == workspace.json("compare", "paper")
    assert report["curves"] == workspace.json("curves", "paper")
    assert report["samples"] == workspace.json("samples", "paper")
    assert report["curves"][0]["y"][:2] == [None, 5]
    assert report["samples"][1]["samples"][0]["rows"]["input"][1]["tag"] == "substituted"
    base, other = report["scores"]
    assert other["difference"] == pytest.approx(other["bleu"] - base["bleu"])
    assert other["differs_in"] == {"lexicon": {}} and other["reranked_gain"] > 0


def test_the_baseline_is_a_system_or_a_run(workspace, paper):
    for name in ("xlm+sub", "pretrain/xlm+sub", "6"):
        rows = workspace.json("compare", "paper", "--baseline", name)
        assert [row["baseline"] for row in rows] == [False, True]


def test_seeds_make_one_system_and_other_references_another_table(workspace):
    made = staged.Staged(workspace.path)
    for system, rate in (("poor", 0.4), ("good", 0.1)):
        for seed in (1, 2, 3):
            place = {"pretrain": system, "finetune.seed": seed}
            run = made.step("score", f"{system}/seed={seed}", place, settings={"seed": seed})
            made.score(run, *reversed(staged.noisy_translations(40, rate, seed)))
    made.score(made.step("score", "elsewhere"), staged.REFERENCES)
    made.finish()
    poor, good, elsewhere = workspace.json("compare", "paper")
    assert (poor["runs"], good["runs"]) == ([1, 2, 3], [4, 5, 6])
    assert good["p_value"] < 0.01 and good["seed_deviation"] > 0 and not good["differs_in"]
    assert elsewhere["baseline"] and not elsewhere["synthetic"]


def test_the_same_output_twice_is_no_difference(workspace):
    references, lines = staged.noisy_translations(20, 0.2, 1)
    files = (
        workspace.write("ours", "\n".join(lines)),
        workspace.write("gold", "\n".join(references)),
    )
    for name in ("a", "b"):
        workspace.call(
            "score", "--hypotheses", files[0], "--references", files[1], "--force", "--name", name
        )
    _, second = workspace.json("compare", "a", "b")
    assert (second["system"], second["difference"], second["p_value"]) == ("b", 0, 1)


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    {
        "curves 3 --metric train_los": "did you mean 'train_loss'",
        "curves 1": "name a training run",
        "samples 1": "preview with --seed",
        "samples 3 --set mask_rate": "KEY=VALUE",
        "compare paper --baseline xlm+sup": "did you mean 'xlm+sub'",
        "report pape": "did you mean 'paper'",
    }.items(),
)
def test_refusals_name_the_remedy(workspace, paper, arguments, remedy):
    assert remedy in workspace.refusal(*arguments.split())
