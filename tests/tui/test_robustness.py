"""What must leave the TUI running. `opened` fails a test in which it ends or meets a bug."""

import math
import shutil
import sqlite3
from contextlib import closing

import pytest

from piloting import opened
from workbench import records
from workbench.history import runs
from workbench.records import Sample, Samples, Table, Token
from workbench.tui import app

HOSTILE = "[/s][bold]x\x1b]0;title\x07\x1b[2J\x9b\u202e"
TOUR = (
    "2 y w f m x 3 b enter n d escape 4 d a 5 up pageup z z 1 enter t escape escape "
    "l down escape escape colon up up up enter escape question_mark escape R escape ctrl+d escape"
)


async def test_numbers_that_are_not_finite(workspace, paper):
    run = paper.add("walk", "wild", results={"bleu": math.nan, "place": math.inf})
    paper.curve(run, "valid_ppl/a", [5, math.nan, math.inf, 0, -3, -math.inf, 1e308, -1e308])
    paper.curve(run, "valid_ppl/b", [math.nan])
    paper.curve(run, "valid_ppl/c", [0.0])
    async with opened(workspace.path) as person:
        assert "4 not finite" in person.screen
        await person.press(*"2ywfyxx")
        assert "nothing to draw" in person.screen


async def test_markup_and_escape_codes_stay_text(workspace, paper):
    run = paper.add(
        "lexicon", results={HOSTILE: HOSTILE}, settings={HOSTILE: HOSTILE}, note=HOSTILE
    )
    paper.update(run.id, name=HOSTILE, cause=HOSTILE)
    runs.set_tags(paper.history, run, [HOSTILE])
    run.log.write_bytes(HOSTILE.encode() + b"\xff\n" + b"y" * 300_000)
    paper.curve(run, f"{HOSTILE}/{HOSTILE}", [1, 2])
    paper.score(run, [HOSTILE], [HOSTILE + "a"], direction=HOSTILE)
    rows = {"a": [Token(HOSTILE)], HOSTILE: [Token(HOSTILE, "substituted", HOSTILE, HOSTILE)]}
    records.save(run.folder, HOSTILE, Samples([Sample(HOSTILE, rows)], {HOSTILE: HOSTILE}))
    records.save(run.folder, HOSTILE, Table([HOSTILE], [[HOSTILE]]))
    async with opened(workspace.path) as person:
        await person.go_to(run.id)
        assert person.screen.count("[/s][bold]x") > 8
        for key in [*TOUR.split(), "t", "enter", "N", "enter"]:
            await person.press(key)
            assert person.screen.replace("\n", "").replace("\u3000", "").isprintable(), key


async def test_a_locked_database(workspace, paper, monkeypatch):
    monkeypatch.setattr(app, "CONTENTION_SECONDS", 0)
    with closing(sqlite3.connect(paper.history.path, timeout=60)) as other:
        other.execute("BEGIN EXCLUSIVE")
        async with opened(workspace.path) as person:
            await person.sees("experiments.db is locked")
            other.rollback()
            await person.sees("xlm+sub")
            other.execute("BEGIN EXCLUSIVE")
            await person.pilot.press("down", "down", "down", "space")
            await person.sees("experiments.db is locked")
            assert list(person.monitor.runs.marks) == [3]
            other.rollback()
            await person.until(lambda: "xlm+sub" not in person.monitor.curves.text)
            await person.sees("7 done")


async def test_deleted_folders_and_damaged_records(workspace, paper):
    async with opened(workspace.path) as person:
        await person.go_to(5)
        for path in runs.get(paper.history, 3).folder.rglob("*.json"):
            path.write_text("{")
        for run_id in (2, 4, 5, 6, 7):
            shutil.rmtree(runs.get(paper.history, run_id).folder)
        await person.press("up", "down")
        assert "is gone" in person.monitor.logs.text
        await person.press("up", "up", *TOUR.split())
        paper.history.close()
        paper.history.path.unlink()
        await person.sees("No runs yet")


@pytest.mark.parametrize("size", [(20, 5), (1, 1)])
async def test_a_tiny_terminal(workspace, paper, size):
    async with opened(workspace.path) as person:
        await person.go_to(5)
        await person.pilot.resize_terminal(*size)
        await person.press(*TOUR.split(), "n", "enter", "escape")
        await person.pilot.resize_terminal(160, 44)
        await person.sees("5 Log")
        assert "1 Runs" in person.screen
