"""What `evaluate` asks for, and where that stands in an experiment. Nothing is executed."""

import pytest

from miniature import RECIPE, write_experiment
from workbench.errors import ConfigError
from workbench.history import experiments, runs, superseded
from workbench.history.database import History
from workbench.recipes.additions import plan_addition, submit_addition
from workbench.recipes.cloning import plan_clone
from workbench.recipes.experiment import plan_recipe, submit_plan
from workbench_mt.evaluate.commands import EVALUATE

BACK = """
[steps.back]
stage = "finetune"
corpus = "corpus"
direction = "zh-ug"
[steps.back-translate]
stage = "translate"
model = "back"
split = "mono"
"""
BACKSCORE = """reverse = "backscore"
[steps.backscore]
model = "back"
nbest = ["lists", "dev-lists"]
"""


@pytest.fixture
def history(workspace):
    write_experiment(workspace)
    workspace.write("new.ug", "مەن باردىم\n")
    workspace.write("new.zh", "我去了\n")
    with History(workspace.path) as opened:
        yield opened


def trained(history, recipe=RECIPE, unfinished=None):
    """Queue a recipe, and make it look as if its training were over."""
    (history.workspace / "mini.toml").write_text(recipe)
    submit_plan(history, plan_recipe(history, "mini.toml"))
    with history.writing() as db:
        done = "UPDATE runs SET status = 'done', main_file = 'weights' WHERE kind IN (?, ?)"
        db.execute(done, ["pretrained", "model"])
        db.execute("UPDATE runs SET status = 'stopped' WHERE name = ?", [f"mini/{unfinished}"])
    for run in runs.with_status(history, "done"):
        run.folder.mkdir(parents=True, exist_ok=True)
        run.output.touch()


def evaluate(history, *named):
    given = {"runs": named or ["mini"], "source": "new.ug", "references": ["new.zh"]}
    plan = plan_addition(history, EVALUATE, given)
    submit_addition(history, plan)
    return plan


def added(history):
    return {member.label for member in experiments.additions(history, "mini")}


def inputs(history, label):
    found = runs.inputs(history, runs.get(history, f"mini/{label}"))
    return {(i.setting, runs.get(history, i.run_id).name[5:]) for i in found if i.run_id}


def repeated(*systems, steps=("lists", "score", "rerank")):
    return {"new/corpus-testset", *(f"new/{step}/{name}" for step in steps for name in systems)}


def test_only_what_is_done_for_the_test_set_is_repeated(history):
    trained(history, RECIPE + BACKSCORE + BACK)
    assert "never tested, left out unless you name them: 1" in evaluate(history).note
    steps = ("lists", "score", "rerank", "backscore")
    assert added(history) == repeated("xlm", "mass+sub", steps=steps)
    assert runs.get(history, "mini/new/lists/xlm").settings["nbest"] == 4
    assert inputs(history, "new/rerank/xlm") == {
        ("nbest", "new/lists/xlm"),
        ("dev_nbest", "dev-lists/xlm"),
        ("reverse", "new/backscore/xlm"),
        ("lm", "lm"),
    }
    before = runs.count(history), experiments.get(history, "mini")
    evaluate(history)
    assert (runs.count(history), experiments.get(history, "mini")) == before


def test_a_clones_copy_of_a_test_set_is_superseded_like_the_original(history):
    trained(history)
    evaluate(history)
    origin = runs.get(history, "finetune/xlm")
    submit_plan(history, plan_clone(history, origin, {"dropout": 0.25}, "copy"))
    trained(history)
    stale = runs.get(history, "copy/new/score/xlm")
    (history.workspace / "new.zh").write_text("我去过了\n")
    assert "supersedes the earlier new" in evaluate(history, "copy").note
    assert stale.id in superseded.ids(history)
    assert runs.get(history, "copy/new/score/xlm").id != stale.id


def test_a_named_model_of_the_other_direction_gets_the_set_turned_round(history):
    trained(history, RECIPE + BACK)
    assert "turned round" in evaluate(history, "back").note
    assert added(history) == {"new/corpus-testset-reversed", "new/back-translate", "new/back-score"}
    assert runs.get(history, "new/corpus-testset-reversed").settings["reverse"]


def test_a_model_of_both_directions_is_tested_in_those_that_it_was(history):
    backwards = '[steps.backwards]\nstage = "translate"\nmodel = "back"\ndirection = "{}"\n'
    both = BACK.replace('"zh-ug"', '"zh-ug"\nreverse_share = 0.5')
    trained(history, RECIPE + both)
    evaluate(history, "back")
    assert ("input", "new/corpus-testset") in inputs(history, "new/back-translate")
    trained(history, RECIPE + both + backwards.format("zh-ug"))
    evaluate(history)
    assert ("input", "new/corpus-testset-reversed") in inputs(history, "new/backwards")
    trained(history, RECIPE + both + backwards.format("ug-zh"))
    evaluate(history)
    assert ("input", "new/corpus-testset") in inputs(history, "new/backwards")


@pytest.mark.parametrize(
    ("stopped", "expected"),
    [
        ("finetune/xlm", repeated("mass+sub", steps=("lists", "score", "rerank", "backscore"))),
        ("back", repeated("xlm", "mass+sub", steps=("lists", "score"))),
    ],
)
def test_no_training_is_resumed(history, stopped, expected):
    trained(history, RECIPE + BACKSCORE + BACK, unfinished=stopped)
    evaluate(history)
    assert added(history) == expected
    assert runs.get(history, stopped).status == "stopped"


def test_development_files_are_not_taken_for_a_test_set(history):
    recipe = RECIPE.replace('split = "valid"', 'input = "valid.ug"')
    recipe = recipe.replace("nbest = 4\nthreads", 'nbest = 4\ninput = "test.ug"\nthreads')
    recipe = recipe.replace('hypotheses = "lists"', 'hypotheses = "lists"\nreferences = "test.zh"')
    recipe += 'dev_references = "valid.zh"\nreferences = "test.zh"\n'
    recipe += '[steps.dev]\nstage = "score"\nhypotheses = "dev-lists"\nreferences = "valid.zh"\n'
    trained(history, recipe)
    evaluate(history)
    assert added(history) == repeated("xlm", "mass+sub")
    assert ("dev_nbest", "dev-lists/xlm") in inputs(history, "new/rerank/xlm")
    files = runs.inputs(history, runs.get(history, "new/rerank/xlm"))
    assert [given.path for given in files if given.path] == ["valid.zh"]


def test_additions_outlast_a_revision_unless_their_step_has_changed(history):
    trained(history)
    evaluate(history)
    outdated = {runs.get(history, f"new/rerank/{name}").id for name in ("xlm", "mass+sub")}
    plan = plan_recipe(history, "mini.toml", ["rerank.restarts=1"])
    foreseen = plan.superseding(history)
    submit_plan(history, plan)
    assert added(history) == repeated("xlm", "mass+sub", steps=("lists", "score"))
    assert superseded.active(history, "mini") == foreseen
    assert outdated < {run.id for run in foreseen} and len(foreseen) == 4


def test_other_text_under_the_same_name_supersedes_the_first(history, workspace):
    trained(history)
    first = {planned.source.digest for _, planned in evaluate(history).steps}
    workspace.write("new.zh", "我走了\n")
    assert "supersedes the earlier new" in evaluate(history).note
    assert {run.digest for run in superseded.active(history, "mini")} == first
    with pytest.raises(ConfigError, match="give this set another name"):
        plan_addition(history, EVALUATE, {"runs": "mini", "source": "test.ug"})


def test_other_text_for_one_model_leaves_no_rival_with_scores_on_the_first(history, workspace):
    trained(history)
    evaluate(history)
    evaluate(history, "finetune/xlm")
    assert added(history) == repeated("xlm", "mass+sub")
    workspace.write("new.ug", "مەن كەتتىم\n")
    evaluate(history, "finetune/xlm")
    assert added(history) == repeated("xlm")


def test_an_experiment_with_no_finished_model_is_refused(history):
    submit_plan(history, plan_recipe(history, "mini.toml"))
    with pytest.raises(ConfigError, match="no finished translation model in mini"):
        evaluate(history)
