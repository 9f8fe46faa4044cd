"""Revising, explaining, pinning, cloning and finishing experiments, on the command line."""

import staged
from driving import PROGRAM, on_terminal
from workbench.history import runs

RECIPE = """
[steps.start]
stage = "walk"
[steps.train]
stage = "walk"
init = "start"
steps = 24
gate = "gate"
[steps.after]
stage = "walk"
init = "train"
"""


def under_way(workspace):
    workspace.call("run", workspace.write("r.toml", RECIPE), "--detach")
    workspace.has_walked(2, 12)


def done(workspace):
    workspace.write("gate", "")
    workspace.call("run", workspace.write("r.toml", RECIPE))


def plan(workspace, *more):
    rows = workspace.json("run", "r.toml", "--dry-run", *more)
    return {row["step"]: (row["action"], row["run"], row["why"]) for row in rows}


def test_a_revision_keeps_what_is_unchanged_and_offers_to_stop_the_rest(workspace):
    under_way(workspace)
    workspace.write("r.toml", RECIPE.replace("steps = 24", "steps = 24\nstride = 2"))
    assert "would supersede 2 runs" in workspace.call("run", "r.toml", "--dry-run").stderr
    with on_terminal([*PROGRAM, "run", "r.toml"]) as terminal:
        terminal.sees("Stop them?")
        assert workspace.states()[:3] == ["done", "running", "queued"]
        terminal.type("y\n")
        workspace.reaches("done stopped stopped running queued")
    workspace.write("gate", "")
    undone = workspace.json("run", workspace.write("r.toml", RECIPE))
    assert (undone["revision"], [run["id"] for run in undone["runs"]]) == (3, [1, 2, 3])
    assert undone["runs"][1]["results"]["resumed_from_step"] == 13


def test_stopping_spares_what_other_work_needs(workspace):
    under_way(workspace)
    workspace.call("run", "r.toml", "--set", "name=other", "--set", "after.seed=2", "--detach")
    said = workspace.call("run", "r.toml", "--set", "train.stride=2", "--detach").stderr
    assert "supersedes 1 run" in said and "workbench stop r --superseded" in said
    assert workspace.call("runs").stdout.count("superseded") == 1
    assert "did you mean 'other'?" in workspace.refusal("stop", "others")
    workspace.call("stop", "r", "--superseded")
    assert workspace.states()[1:4] == ["running", "stopped", "queued"]
    workspace.call("run", "r.toml", "--stop-superseded", "--detach")
    assert "Other work needs these" in workspace.call("stop", "r").stderr
    workspace.reaches("done running stopped queued stopped stopped")
    workspace.call("stop", "other")
    assert set(workspace.states()[1:]) == {"stopped"}


def test_superseded_scores_are_left_out_of_tables(workspace):
    made = staged.paper(workspace.path)
    with made.history:
        old = runs.get(made.history, "score/xlm")
        made.members = [member for member in made.members if member.run_id != old.id]
        new = made.step("score", "xlm", inputs={"hypotheses": runs.get(made.history, 3)})
        new_bleu = made.score(new, staged.REFERENCES).metrics["bleu"]
        made.finish()
    old_bleu, new_bleu = f"{old.results['bleu']:.2f}", f"{new_bleu:.2f}"
    for asked in ("paper", "pretrain/xlm"):
        table = workspace.call("compare", asked).stdout
        assert new_bleu in table and old_bleu not in table
    assert old_bleu in workspace.call("compare", old.id).stdout


def test_a_table_says_which_system_finished_early(workspace):
    made = staged.paper(workspace.path)
    with made.history:
        made.update(3, results='{"finished_early": true}')
    assert "caveat=finished early" in " ".join(workspace.call("compare", "paper").stdout.split())


def test_a_clone_redoes_current_descendants_and_a_cascade_deletes_all(workspace):
    done(workspace)
    workspace.call("run", "r.toml", "--set", "after.seed=2")
    train, after = workspace.json("clone", "r/train", "--set", "stride=2", "--name", "far")["runs"]
    assert (train["name"], train["settings"]["stride"]) == ("far/train", 2)
    assert (after["name"], after["seed"], after["status"]) == ("far/after", 2, "done")
    assert workspace.json("show", "far/after")["inputs"]["init"][0]["run"] == train["id"]
    assert "another experiment" in workspace.refusal("clone", 2, "--set", "seed=3", "--name", "r")
    assert "did you mean" in workspace.refusal("clone", 2, "--set", "strid=3")

    workspace.call("shout", "--text", f"{after['folder']}/place.txt")
    assert "--cascade" in workspace.refusal("rm", "far/train")
    said = workspace.call("rm", "r/train", "--cascade", ok=False).stderr
    assert "deletes 3 runs" in said and "taken out of r." in said and len(workspace.states()) == 7
    assert [run["id"] for run in workspace.json("rm", "far/train", "--cascade", "--yes")] == [
        5,
        6,
        7,
    ]
    assert len(workspace.states()) == len(list(workspace.path.glob("runs/*-*"))) == 4


def test_a_clone_stands_at_the_swept_value_that_it_has(workspace):
    workspace.write("gate", "")
    workspace.call("run", workspace.write("r.toml", RECIPE), "--set", "train.sweep.stride=[2]")
    copies = workspace.json("clone", 2, "--set", "stride=0.5", "--name", "near")["runs"]
    assert [run["name"] for run in copies] == ["near/train/stride=0.5", "near/after/stride=0.5"]
    places = workspace.rows("SELECT DISTINCT coordinates FROM members WHERE run_id > 3")
    assert places == [('{"train.stride": 0.5}',)]
    again = workspace.json("report", "near")["command"]
    assert again == "workbench clone 2 --set stride=0.5 --name near"


def test_clones_whose_long_changes_begin_alike_are_two_experiments(workspace):
    workspace.call("shout", "--text", workspace.write("text", "a"))
    for end in "bc":
        assert workspace.json("clone", 1, "--set", f"suffix={'!' * 90}{end}")["revision"] == 1


def test_an_experiment_keeps_its_run_when_a_repeat_is_forced_elsewhere(workspace):
    done(workspace)
    workspace.call("walk", "--force")
    assert [run for _, run, _ in plan(workspace).values()] == [1, 2, 3]


def test_a_dry_run_says_what_changed_and_a_pin_overrules_it(workspace):
    workspace.write("origin.txt", "here")
    workspace.write("gate", "")
    recipe = RECIPE.replace("[steps.train]", "init = 'origin.txt'\n[steps.train]")
    workspace.call("run", workspace.write("r.toml", recipe))
    assert plan(workspace, "--set", "train.steps=30") == {
        "start": ("reuse", 1, ""),
        "train": ("new", None, "against run 2: steps 24 → 30"),
        "after": ("new", None, "against run 3: it reads the new train"),
    }
    workspace.write("origin.txt", "there")
    assert plan(workspace)["start"][2] == "against run 1: origin.txt was edited"
    workspace.call("label", "r/train", "--name", "renamed")
    assert plan(workspace, "--set", "train.pin=r")["train"] == ("reuse", 2, "pinned")
    pinned = workspace.json("run", "r.toml", "--set", "start.pin=1", "--set", "after.seed=2")
    assert [run["id"] for run in pinned["runs"]] == [1, 2, 4]
    several = ("--set", "after.pin=3", "--set", "after.seeds=[1, 2]")
    assert "several seeds" in workspace.refusal("run", "r.toml", *several)


def test_an_upgrade_redoes_no_training_without_consent(workspace, monkeypatch):
    done(workspace)
    monkeypatch.setenv("TOY_VERSION", "2")
    assert "upgraded from version 1 to 2" in plan(workspace)["start"][2]
    assert "--upgrade keep or --upgrade redo" in workspace.refusal("run", "r.toml")
    assert "--force" in workspace.refusal("walk")
    assert len(workspace.states()) == 3
    kept = workspace.json("run", "r.toml", "--upgrade", "keep", "--set", "after.seed=2")
    assert [run["id"] for run in kept["runs"]] == [1, 2, 4]
    redone = workspace.json("run", "r.toml", "--upgrade", "redo")
    assert [run["id"] for run in redone["runs"]] == [5, 6, 7]


def test_a_new_default_counts_as_an_upgrade_and_an_edit_does_not(workspace, monkeypatch):
    done(workspace)
    monkeypatch.setenv("TOY_STRIDE", "3")
    assert "run 1 (r/start) and 2 more" in workspace.refusal("run", "r.toml")
    assert {action for action, *_ in plan(workspace, "--upgrade", "keep").values()} == {"reuse"}
    assert len(workspace.json("run", "r.toml", "--set", "start.stride=3")["runs"]) == 3


def test_finishing_releases_what_waits_and_passes_for_no_whole_run(workspace):
    under_way(workspace)
    assert "saved nothing yet" in workspace.refusal("finish", "after")
    assert "Warning: r/train: finished early" in workspace.call("finish", "r").stderr
    assert workspace.states() == ["done"] * 3
    assert plan(workspace)["train"] == ("reuse", 2, "finished early")
    elsewhere = plan(workspace, "--set", "name=other")
    assert elsewhere["train"] == ("new", None, "run 2 matches, but finished early")
    assert elsewhere["after"][0] == "new"

    workspace.call("run", "r.toml", "--set", "train.gate=", "--set", "train.stride=2")
    assert plan(workspace)["train"] == ("reuse", 2, "finished early")
    workspace.call("run", "r.toml", "--set", "train.gate=", "--force")
    assert plan(workspace)["train"] == ("reuse", 7, "")


def test_a_stopped_run_is_finished_from_its_checkpoint(workspace):
    under_way(workspace)
    workspace.call("stop", "train")
    results = workspace.json("finish", "train")["results"]
    assert (results["resumed_from_step"], results["finished_early"]) == (13, True)
    workspace.reaches("done done done")


def test_a_runs_warnings_are_shown_by_its_command_and_by_a_recipe(workspace):
    recipe = workspace.write("r.toml", f"steps.shout.text = ['{workspace.write('none', '')}']")
    for command in (["run", recipe], ["shout", "--text", "none", "--force", "--output", "-"]):
        assert workspace.call(*command).stderr.count("there was no text.") == 1
