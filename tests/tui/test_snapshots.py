"""The main screens as text. After a wanted change: UPDATE_SNAPSHOTS=1 pytest tests/tui."""

import os
from pathlib import Path

import pytest

from piloting import SMALL, opened
from workbench.workers import liveness

SNAPSHOTS = Path(__file__).parent / "snapshots"


async def check(person, name):
    await person.until(lambda: "CPU  42%" in person.monitor.query_one("Machine").render().plain)
    path = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(person.screen + "\n", encoding="utf-8")
    assert person.screen + "\n" == path.read_text(encoding="utf-8")


async def test_empty(workspace):
    async with opened(workspace.path, SMALL) as person:
        await check(person, "empty")
    assert not list(workspace.path.iterdir())


async def test_everything_at_once(workspace, paper):
    async with opened(workspace.path, (200, 50)) as person:
        await check(person, "wide")


@pytest.mark.parametrize(
    ("name", "keys"),
    {
        "curves": "down down down space down down space",
        "scores": "3",
        "samples": "4",
        "sentences": "3 enter",
        "nbest": "3 enter c down n",
        "lexicon": "l",
        "query": "colon up enter",
        "help": "question_mark",
    }.items(),
)
async def test_small_screens(workspace, paper, name, keys):
    async with opened(workspace.path, SMALL) as person:
        await person.press(*keys.split())
        await check(person, name)


async def test_running_and_failed(workspace, paper):
    where = {"host": liveness.this_host(), "device": "cuda:0", "progress": 0.71}
    running = paper.add("pretrain", "mass", status="running", seconds_left=720, **where)
    lock = liveness.take_lock(running.state_file("lock"))
    paper.curve(running, "tokens_per_second", [31_400])
    failed = paper.add("finetune", "deep", status="failed", cause="out of memory; lower the batch.")
    failed.log.write_text("step 1  loss 9.1\nOutOfMemoryError\n")
    paper.add("finetune", "next", inputs={"init": running}, status="queued", started=None)
    paper.add("finetune", "slow", status="stopped", progress=0.4)
    async with opened(workspace.path, SMALL) as person:
        await check(person, "running")
        await person.go_to(failed.id)
        await check(person, "failed")
    os.close(lock)


async def test_forms(workspace):
    workspace.write(
        "walks.toml", "[parameters]\nn = 5\n[steps.walk]\nsteps = '{n}'\nseeds = [1, 2]"
    )
    async with opened(workspace.path, SMALL) as person:
        await person.press("n", "enter")
        await check(person, "recipe_form")
        await person.press("escape", "n", *"walk st", "enter")
        await person.fill(steps="0", seed="7")
        await check(person, "stage_form")
