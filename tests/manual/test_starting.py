"""From a person's own files to a first experiment, and the mistakes made on the way."""

import pytest

from miniature import write_texts


@pytest.fixture
def started(workspace):
    (workspace.path / "data").mkdir()
    write_texts(workspace.path / "data")
    workspace.call("init")
    return workspace


@pytest.mark.long
def test_init_writes_a_recipe_that_runs_and_never_overwrites_one(started):
    sizes = ["steps1=2", "steps2=2", "steps3=2", "pretrain.steps=2", "pretrain.width=8"]
    runs = started.json("run", "recipe.toml", "--set", *sizes)["runs"]
    assert {run["status"] for run in runs} == {"done"}
    assert sum(run["stage"] == "finetune" for run in runs) == 3
    [reranked] = [run for run in runs if run["stage"] == "rerank"]
    assert "bleu_after" in reranked["results"]
    assert "Table 2" in started.call("report", "recipe").stdout
    assert "exists" in started.refusal("init")


@pytest.mark.parametrize(("recipe", "models"), [("cpu", 5), ("paper", 10)])
def test_the_built_in_recipes_have_the_five_systems(started, recipe, models):
    planned = started.json("run", recipe, "--set", "data=data", "--dry-run")
    stages = [run["stage"] for run in planned]
    assert [stages.count(stage) for stage in ("pretrain", "finetune", "rerank")] == [
        4,
        models,
        models,
    ]
    assert "--set data=" in started.refusal("run", recipe)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("valid.zh", "valid.z", "did you mean 'valid.zh'?"),
        ("test.zh", "train.zh", "has 12 lines but"),
        ("direction =", "direciton =", "did you mean 'direction'?"),
        ('init = "pretrain"', 'init = "lexicon"', "is a run of lexicon; give a run of pretrain"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_queued(started, old, new, message):
    text = (started.path / "recipe.toml").read_text(encoding="utf-8")
    assert message in started.refusal("run", started.write("recipe.toml", text.replace(old, new)))
    assert sorted(path.name for path in started.path.iterdir()) == ["data", "recipe.toml"]
