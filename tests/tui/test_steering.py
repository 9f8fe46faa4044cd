"""Changing an experiment's course from the TUI, with real workers."""

from piloting import opened
from workbench.views.catalog import Row

RECIPE = """
[steps.train]
stage = "walk"
steps = 24
gate = "gate"
[steps.after]
stage = "walk"
init = "train"
"""


async def pick(person, key, words):
    await person.press(key)
    await person.type(words)
    await person.press("enter")


async def set_up(person, key, value):
    await pick(person, "W", key)
    await person.type(value)
    await person.press("enter")


async def reaches(person, workspace, states):
    await person.until(lambda: workspace.states() == states.split())
    await person.refresh()


def under_way(workspace, recipe=RECIPE):
    workspace.call("run", workspace.write("r.toml", recipe), "--detach")
    workspace.has_walked(1, 12)


async def test_a_recipe_is_revised_and_stopped_and_the_old_runs_are_deleted(workspace):
    under_way(workspace)
    workspace.write("r.toml", RECIPE.replace("24", "26"))
    async with opened(workspace.path) as person:
        await pick(person, "n", "r.toml")
        await person.sees("against run 1: steps 24 → 26")
        await person.press("ctrl+s")
        await person.sees("Stop the runs that this supersedes?")
        await person.press("y")
        await reaches(person, workspace, "stopped stopped running queued")
        assert "r/superseded" in person.screen
        await person.go_to(1)
        await person.press("ctrl+d", "y")
        await reaches(person, workspace, "running queued")
        person.monitor.runs.reveal(Row("r"))
        await person.press("s", "y")
        await reaches(person, workspace, "stopped stopped")


async def test_a_run_is_finished_early_and_cloned_with_its_descendants(workspace):
    under_way(workspace)
    async with opened(workspace.path) as person:
        await person.go_to(1)
        await person.press("F", "y")
        await reaches(person, workspace, "done done")
        assert "finished early" in person.screen
        workspace.write("gate", "")
        await person.press("C")
        await person.fill(stride="2", name="far")
        await person.sees("workbench clone 1 --set stride=2 --name far --detach")
        await person.press("ctrl+s")
        await reaches(person, workspace, "done done done done")
    assert workspace.json("show", 1)["caveat"] == "finished early"
    assert workspace.json("show", "far/after")["inputs"]["init"][0]["run"] == 3


async def test_the_form_wants_consent_after_an_upgrade(workspace, monkeypatch):
    workspace.write("gate", "")
    workspace.call("run", workspace.write("r.toml", RECIPE))
    monkeypatch.setenv("TOY_VERSION", "2")
    async with opened(workspace.path) as person:
        await pick(person, "n", "r.toml")
        await person.sees("an upgrade would redo")
        await person.press("ctrl+s")
        assert workspace.states() == ["done", "done"]
        await person.fill(**{"--upgrade": "keep", "--set": "after.seed=2"})
        await person.sees("2 runs: 1 new, 1 reused")
        await person.press("ctrl+s")
        await reaches(person, workspace, "done done done")


async def test_gpus_are_given_up_and_a_run_is_moved_to_the_front(workspace, two_gpus):
    workspace.call("gpus", "0")
    under_way(workspace, "[steps.walk]\nsteps = 24\ngate = 'gate'\nseeds = [1, 2]")
    async with opened(workspace.path) as person:
        await person.go_to(2)
        await person.press("U")
        await set_up(person, "gpus", "1")
        await reaches(person, workspace, "queued running")
    assert workspace.json("show", 2)["device"] == "cuda:1"


async def test_local_workers_are_forbidden_and_the_end_is_told(workspace):
    workspace.write("r.toml", "steps.walk.steps = 4")
    async with opened(workspace.path) as person:
        await set_up(person, "local", "off")
        await set_up(person, "notify", 'touch "$WORKBENCH_STATE"')
        await pick(person, "n", "r.toml")
        await person.press("ctrl+s")
        await person.sees("waiting for a worker")
        assert not workspace.processes()
        workspace.call("worker", "--drain")
        await person.sees("✓ 1 done")
    assert (workspace.path / "done").exists()


async def test_resuming_under_edited_code_asks_which(workspace):
    workspace.write("my.py", "def gait(step): return 0")
    under_way(workspace, RECIPE.replace("steps = 24", "steps = 24\ngait = 'my.py:gait'"))
    workspace.call("stop", 1)
    workspace.write("my.py", "def gait(step): return 1")
    workspace.write("gate", "")
    async with opened(workspace.path) as person:
        await person.go_to(1)
        await person.press("r")
        await person.sees("my.py has changed since run 1")
        await person.press("escape")
        assert workspace.states() == ["stopped", "blocked"]
        await pick(person, "r", "now")
        await reaches(person, workspace, "done done")
    run = workspace.json("show", 1)
    assert (run["caveat"], run["results"]["place"]) == ("resumed under changed code", 24 - 13)
