"""Real workers, started and steered from the TUI."""

import shlex

from driving import wait_until
from piloting import opened
from staged import noisy_translations
from workbench.history.database import History
from workbench.plugins import registry
from workbench.recipes.plan import Planner, submit


async def choose(person, words):
    await person.press("n")
    await person.type(words)
    await person.press("enter")


async def test_an_outside_stage_is_launched_stopped_resumed_and_cloned(workspace):
    async with opened(workspace.path) as person:
        await choose(person, "walk stage")
        assert "How far to walk." in person.screen
        await person.fill(steps="20", gate=str(workspace.path / "gate"), name="first")
        command = person.app.screen.command
        await person.press("ctrl+s")
        await person.sees("▶ first")
        await person.sees("walking from step 0")
        await person.sees("● first")  # in the legend of its curve
        await person.press("s")
        await person.sees("■ first")
        workspace.write("gate", "")
        await person.press("r")
        await person.sees("✓ first")
        first = workspace.json("show", "first")
        assert (first["attempt"], first["results"]["resumed_from_step"]) == (2, 11)
        assert workspace.json(*shlex.split(command)[1:])["id"] == first["id"]

        await person.press("c")
        assert "matches and is reused" in person.app.screen.verdict
        await person.fill(stride="2")
        await person.press("ctrl+s")
        await person.sees("✓ 2 done")
        assert workspace.json("show", 2)["settings"] == first["settings"] | {"stride": 2}


async def test_a_recipe_outlives_the_tui_and_its_systems_are_compared(workspace):
    for name, rate in {"poor": 0.5, "good": 0.1}.items():
        references, lines = noisy_translations(60, rate, seed=1)
        workspace.write(f"{name}.txt", "\n".join(lines))
    workspace.write("references.txt", "\n".join(references))
    workspace.write(
        "duel.toml",
        """parameters.gold = ""
        steps.walk.gate = "gate"
        [steps.score]
        references = "{gold}"
        variants.poor.hypotheses = "poor.txt"
        variants.good.hypotheses = "good.txt"
        """,
    )
    async with opened(workspace.path) as person:
        await choose(person, "duel")
        assert person.app.screen.verdict == "Fill in gold."
        await person.type("refer")
        await person.press("tab")
        assert "3 runs: 3 new" in person.app.screen.verdict
        assert "workbench run duel.toml --set gold=references.txt --detach" in person.screen
        await person.press("ctrl+s")
        await person.sees("▶ walk")
    workspace.write("gate", "")
    wait_until(lambda: {run["status"] for run in workspace.json("runs")} == {"done"})

    poor, good = workspace.json("compare", "duel")
    assert good["p_value"] < 0.01
    async with opened(workspace.path) as person:
        assert f"*{good['difference']:+.2f}" in person.monitor.scores.text
        assert "hypotheses=good.txt" in person.monitor.scores.text
        await person.press("3", "b")
        assert f"*{poor['bleu'] - good['bleu']:+.2f}" in person.monitor.scores.text
        await person.press("enter")
        assert "poor wins" in person.screen
        await person.press("escape")
        await choose(person, "duel")
        await person.fill(**{"gold": "references.txt", "--set": "walk.steps=12"})
        assert "1 new, 2 reused" in person.app.screen.verdict


async def test_a_wrong_form_says_why_and_queues_nothing(workspace):
    async with opened(workspace.path) as person:
        await choose(person, "shout stage")
        lines = person.app.screen.fields.lines
        for name, text, error in (
            ("pause", "soon", "must be a number"),
            ("text", "'open", "open quote"),
            ("text", "missing.txt", "no run or file 'missing.txt'"),
        ):
            await person.fill(**{"pause": "", name: text})
            await person.press("ctrl+s")
            assert error in lines[name].error and error in person.screen
    assert not workspace.json("runs")


async def test_the_picker_offers_only_runs_of_the_right_kind(workspace):
    workspace.call("walk", "--name", "a-walk")
    workspace.call("shout", "--text", workspace.write("a.txt", "a"), "--name", "a-shout")
    async with opened(workspace.path) as person:
        await person.go_to(1)
        await choose(person, "shout stage")
        await person.press("enter")
        offered = [line.plain for line in person.app.screen.query_one("Lines").lines]
        assert offered == ["✓ a-shout  #2"]
        await person.press("enter")
        assert person.app.screen.command == "workbench shout --text 2 --detach"


async def test_runs_queued_without_a_worker_are_pointed_out(workspace):
    with History(workspace.path) as history:
        submit(history, Planner(history).add(registry().stage("walk"), {}))
    async with opened(workspace.path) as person:
        await person.sees("no worker here; r starts one")
        assert not workspace.processes()
        await person.press("r")
        await person.sees("✓ 1 done")


async def test_a_copy_keeps_values_that_cannot_be_typed(workspace):
    workspace.call("shout", "--text", workspace.write("a b.txt", "a"), "--suffix", " \n")
    async with opened(workspace.path) as person:
        await person.press("down", "c")
        assert "matches and is reused" in person.app.screen.verdict
