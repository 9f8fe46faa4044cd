import json

import pytest

import staged
from workbench.cli.main import main


@pytest.fixture(scope="module")
def ablation(tmp_path_factory):
    made = staged.ablation(tmp_path_factory.mktemp("ablation"))
    made.history.close()
    return made.history.workspace


@pytest.fixture
def compare(workspace, capsys, monkeypatch, request):
    """In this process, which is quicker. It gives the output or, if refused, the reason."""
    if "ablation" in request.fixturenames:
        monkeypatch.setenv("WORKBENCH_HOME", str(request.getfixturevalue("ablation")))

    def call(words, ok=True):
        status = main(["compare", *words.split()])
        printed = capsys.readouterr()
        assert (status == 0) == ok, printed
        return json.loads(printed.out) if "--json" in words else printed.out if ok else printed.err

    return call


def cells(rows):
    return {(row["row"], row["column"]): row for row in rows}


def test_each_direction_and_split_has_its_own_table_which_names_the_seeded_step(compare, ablation):
    printed = compare("paper")
    for title in ("ug→zh · test", "ug→zh · valid", "zh→ug · test", "zh→ug · valid"):
        assert printed.count(f"{title}\n") == 1
    assert printed.count("Seeds vary finetune; they share one run of pretrain.") == 4
    assert {(len(r["runs"]), *r["seeds_varied"]) for r in compare("paper --json")} == {
        (2, "finetune")
    }


def test_a_pivot_holds_each_column_against_the_named_row(compare, ablation):
    only = "paper --test-set valid --direction zh-ug --json"
    plain = {row["system"]: row for row in compare(f"{only} --baseline good/dropout=0.3")}
    found = cells(compare(f"{only} --by dropout --baseline good"))
    assert found.keys() == {(row, value) for row in ("poor", "good") for value in ("0.1", "0.3")}
    for key in ("runs", "bleu", "difference", "p_value"):
        assert found["poor", "0.3"][key] == plain["poor/dropout=0.3"][key]
    poor, good = found["poor", "0.1"], found["good", "0.1"]
    assert good["baseline"] and poor["difference"] == pytest.approx(poor["bleu"] - good["bleu"])


def test_a_column_of_a_setting_can_be_the_baseline(compare, ablation):
    only = "paper --test-set test --direction ug-zh --by finetune.dropout --baseline dropout=0.1"
    found = cells(compare(f"{only} --json"))
    for row in ("poor", "good"):
        expected = found[row, "0.3"]["bleu"] - found[row, "0.1"]["bleu"]
        assert found[row, "0.3"]["difference"] == pytest.approx(expected)
    printed = compare(only)
    assert printed.index("dropout=0.1") < printed.index("dropout=0.3")
    assert "BLEU less that of dropout=0.1 in its row" in printed


@pytest.mark.parametrize("axis", ["direction", "test-set", "seed", "pretrain", "objective"])
def test_no_pivot_loses_a_score_or_compares_across_references(compare, ablation, axis):
    rows = compare(f"paper --by {axis} --json")
    assert len({run for row in rows for run in row["runs"]}) == 32
    assert len({row["column"] for row in rows}) == 2
    assert len({row["row"] for row in rows}) == (2 if axis in ("pretrain", "objective") else 4)
    ground = ("direction", "test_set", "column")
    bases = {tuple(row[key] for key in ground): row["bleu"] for row in rows if row["baseline"]}
    for row in (row for row in rows if not row["baseline"]):
        assert row["bleu"] - row["difference"] == pytest.approx(bases[*(row[k] for k in ground)])


@pytest.mark.parametrize(
    ("words", "remedy"),
    {
        "--by direction --baseline ug-zh": "name a system, such as poor/dropout=0.3",
        "--by test_set --baseline valid": "scores on other references do not compare",
        "--by dropout --baseline god": "did you mean 'good'",
        "--by dropuot": "did you mean 'dropout'",
        "--by zzz": "choose from direction, test_set, pretrain, finetune.dropout",
        "--test-set dev": "choose from test, valid",
        "--direction en-de": "choose from ug-zh, zh-ug",
        "--by seed --sentences 1": "drop --by",
    }.items(),
)
def test_refusals_name_the_remedy(compare, ablation, words, remedy):
    assert remedy in compare(f"paper {words}", ok=False)


@pytest.mark.parametrize("form", ["{}\n", "\ufeff{}\r\n"])
def test_a_file_is_scored_as_the_systems_were(compare, ablation, workspace, form):
    references, _ = staged.noisy_translations(20, 0, 1, "ug-zh valid")
    workspace.write("theirs.zh", form.format(form[-2:].lstrip("}").join(references)))
    assert "could be for ug→zh · test or ug→zh · valid" in compare("paper theirs.zh", ok=False)
    rows = compare("paper theirs.zh --direction ug-zh --test-set valid --baseline theirs.zh --json")
    assert (rows[-1]["system"], rows[-1]["bleu"]) == ("theirs.zh", pytest.approx(100))
    assert all(row["difference"] < 0 < row["p_value"] < 0.5 for row in rows[:-1])
    assert "theirs.zh" in compare("paper theirs.zh --direction ug-zh --test-set valid --by dropout")
    workspace.write("short.zh", "\n".join(references[1:]))
    assert "19 translations, but ug→zh · test has 20" in compare("paper short.zh", ok=False)
    assert "no references" in compare("theirs.zh", ok=False)


def scored(made, model, rate=0.2, name=None, **details):
    run = made.add("score", name, inputs={"hypotheses": model})
    made.score(run, *reversed(staged.noisy_translations(30, rate, model.id)), **details)


def test_runs_made_by_hand_group_by_seed_and_pivot(compare, workspace):
    made = staged.Staged(workspace.path)
    names = []
    for dropout, steps, seed in [(d, n, s) for d in (1, 3) for n in (5, 9) for s in (1, 2)]:
        names.append(f"d{dropout}n{steps}s{seed}")
        settings = {"dropout": dropout, "steps": steps, "seed": seed, "warmup": steps * 2}
        scored(made, made.add("finetune", names[-1], settings=settings))
    rows = compare(f"{' '.join(names)} --json")
    assert [row["system"] for row in rows][:2] == ["d1n5s1, d1n5s2", "d1n9s1, d1n9s2"]
    found = compare(f"{' '.join(names)} --by steps --json")
    assert len(found) == 4 and len({row["row"] for row in found}) == 2
    assert "The columns also differ in finetune.warmup." in compare(f"{' '.join(names)} --by steps")


def test_seeds_that_share_a_pretraining_count_as_one(compare, workspace):
    """Many fine-tunings of one lucky and one unlucky pre-training are still two draws."""
    made = staged.Staged(workspace.path)
    for name, rates in {"a": (0.1, 0.2), "b": (0.2, 0.3)}.items():
        corpus = made.add("corpus", name, settings={"text": name})
        for seed, rate in enumerate(rates):
            start = made.add("pretrain", settings={"seed": seed}, inputs={"corpus": corpus})
            for again in range(8):
                model = made.add("finetune", settings={"seed": again}, inputs={"init": start})
                scored(made, model, rate)
    _, other = compare("a b --json")
    assert other["seeds_varied"] == ["pretrain", "finetune"] and len(other["runs"]) == 16
    assert other["difference"] < -10 and other["p_value"] > 0.1


def test_a_score_of_a_file_joins_the_one_direction_that_has_its_references(compare, workspace):
    made = staged.Staged(workspace.path)
    scored(made, made.add("finetune", "ours"))
    scored(made, made.add("file", "theirs"), direction="zh", on="test.zh")
    theirs, ours = compare("theirs ours --json")
    assert theirs["baseline"] and ours["p_value"] and theirs["test_set"] == "test"
    scored(made, made.add("finetune", "english"), direction="en-zh")
    assert all(row["baseline"] for row in compare("theirs ours english --json"))


def test_test_sets_with_one_name_are_told_apart(compare, workspace):
    made = staged.Staged(workspace.path)
    for name in "ab":
        made.score(made.add("score", name), *staged.noisy_translations(9, 0, 1, name))
    assert compare("a b").count("ug→zh · test (references ") == 2
    assert compare("a b --format markdown").count("| system |") == 2


def test_a_reranking_stands_beside_its_own_model_in_a_chain(compare, workspace):
    made = staged.Staged(workspace.path)
    references, lines = staged.noisy_translations(30, 0.2, 1)
    inputs = {}
    for step in ("first", "second"):
        model = made.step("finetune", step=step, inputs=inputs)
        inputs = {"lists": made.step("translate", step=f"{step}-lists", inputs={"model": model})}
        made.score(made.step("score", step=f"{step}-score", inputs=inputs), lines, references)
    rerank = made.step("rerank", inputs=inputs)
    made.score(rerank, lines, references, name="before")
    made.score(rerank, references, references)
    made.finish()
    first, second = compare("paper --json")
    assert first["reranked_bleu"] is None and second["reranked_bleu"] == pytest.approx(100)
    *_, last = compare("paper --by test_set --json")
    assert last["row"] == "second-score reranked" and last["p_value"] < 0.01


def test_variants_pivot_on_a_setting_that_they_carry(compare, workspace):
    """The demo's five systems: an objective brings its own masking rate."""
    made = staged.Staged(workspace.path)
    lexicon = made.step("lexicon")
    for system in ("none", "xlm", "xlm+sub", "mass", "mass+sub"):
        objective, _, sub = system.partition("+")
        start = {}
        if system != "none":
            settings = {"objective": objective, "mask_rate": len(objective), "steps": 5}
            given = {"lexicon": lexicon} if sub else {}
            start["init"] = made.step("pretrain", system, settings=settings, inputs=given)
        model = made.step("finetune", system, inputs=start)
        made.score(made.step("score", system, inputs={"model": model}), staged.OUTPUTS["xlm"])
    made.finish()
    assert {
        key: row["system"] for key, row in cells(compare("paper --by objective --json")).items()
    } == {
        ("xlm, mass", "–"): "none",
        ("xlm, mass", "xlm"): "xlm",
        ("xlm, mass", "mass"): "mass",
        ("xlm+sub, mass+sub", "xlm"): "xlm+sub",
        ("xlm+sub, mass+sub", "mass"): "mass+sub",
    }
    assert "also differ in pretrain and pretrain.mask_rate." in compare("paper --by objective")


def test_an_added_test_set_stays_apart_even_with_the_same_name_and_references(compare, workspace):
    made = staged.Staged(workspace.path)
    for step, lines in zip(("score", "test/score"), staged.OUTPUTS.values(), strict=True):
        made.score(made.step("score", step=step), lines)
    made.finish()
    found = compare("paper --by test_set --json")
    assert [(row["column"], row["baseline"]) for row in found] == [
        ("test", True),
        ("test (added)", True),
    ]


def test_an_upgrade_shows_as_a_version_and_not_as_a_setting_that_was_gained(compare, workspace):
    made = staged.Staged(workspace.path)
    with made.history:
        scored(made, made.add("finetune", "old", settings={"seed": 1}))
        scored(made, made.add("finetune", "again", settings={"seed": 2, "gained": None}))
        scored(made, made.add("finetune", "new", settings={"seed": 3}, stage_version=2))
    both, new = compare("old again new --json")
    assert (len(both["runs"]), len(new["runs"])) == (2, 1)
    assert new["differs_in"] == {"finetune": {"seed": "3", "stage_version": "2"}}
