import csv
import io
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from workbench.history.database import FORMAT
from workbench.history.migrations import migrations

RECIPE = """
[steps.shout]
text = "a.txt"
[steps.walk]
init = "shout"
sweep.stride = [1, 2, 3]
"""


@pytest.fixture
def filled(workspace):
    workspace.write("a.txt", "salam")
    workspace.call("run", workspace.write("grid.toml", RECIPE))
    return workspace


def test_runs_are_filtered_sorted_and_cut_to_columns(filled):
    filled.call("walk", "--steps", "3", "--name", "alone")
    filled.call("label", "alone", "--tag", "keep", "paper", "--note", "the best")

    def ids(*arguments):
        return [run["id"] for run in filled.json("runs", *arguments)]

    assert ids("--stage", "shout") == [1]
    assert ids("--status", "failed", "lost") == []
    assert ids("--experiment", "grid", "--where", "stride>=2") == [3, 4]
    assert ids("--where", "results.characters=5") == [1]
    assert (
        ids("--tag", "paper", "keep") == ids("--where", "name=alone") == ids("--limit", "1") == [5]
    )
    assert ids("--since", "1h") == [1, 2, 3, 4, 5] and ids("--until", "2001-01-01") == []
    best = filled.json(
        "runs", "--sort", "stride", "--reverse", "--limit", "2", "--columns", "stride"
    )
    assert best == [{"stride": 3}, {"stride": 2}]
    assert "did you mean 'stride'" in filled.refusal("runs", "--where", "strid=1")
    assert "not a time" in filled.refusal("runs", "--since", "01/02/2027")
    assert ids("--where", "name=x' OR '1'='1") == []
    assert "grid/walk/stride=2.0" not in filled.call("runs", "--stage", "shout").stdout


def test_the_views_answer_their_questions(filled):
    differences = "SELECT setting, value_a, value_b FROM setting_differences WHERE "
    assert filled.json("query", differences + "run_a = 2 AND run_b = 4") == [
        {"setting": "stride", "value_a": 1, "value_b": 3}
    ]
    filled.call("walk")
    assert filled.json("query", differences + "run_a = 5 AND run_b = 2") == [
        {"setting": "init", "value_a": None, "value_b": "run 1"}
    ]
    files = "SELECT path FROM lineage WHERE run_id = 4 AND path IS NOT NULL"
    assert filled.json("query", files) == [{"path": "a.txt"}]
    [hours] = filled.json("query", "SELECT * FROM experiment_hours")
    assert (hours["experiment"], hours["runs"], hours["gpu_hours"]) == ("grid", 4, 0)
    assert hours["core_hours"] > 0


def test_a_query_cannot_write(filled):
    for sql in ("DELETE FROM runs", "VACUUM INTO 'copy.db'", "ATTACH 'copy.db' AS other"):
        assert "can only read" in filled.refusal("query", sql)
    assert "no such table" in filled.refusal("query", "SELECT * FROM run")
    assert len(filled.json("runs")) == 4 and not (filled.path / "copy.db").exists()


def test_text_stays_text_in_a_spreadsheet_and_on_a_screen(workspace):
    workspace.call("walk", "--name", "=1+1 [/bold]", "--stride", "-2")
    workspace.call("label", "1", "--note", "\x1b[2J")
    printed = workspace.call("runs", "--csv", "--columns", "name", "stride").stdout
    assert list(csv.reader(io.StringIO(printed)))[1] == ["'=1+1 [/bold]", "-2.0"]
    shown = workspace.call("show", "1").stdout
    assert "=1+1 [/bold]" in shown and "\x1b" not in shown


def test_rm_keeps_what_others_need_and_all_outside_runs(filled):
    assert "is an input of 2" in filled.refusal("rm", "shout")
    assert "is an input of" in filled.refusal("rm", "1", "2")
    precious = filled.path / "precious"
    precious.mkdir()
    (precious / "thesis.tex").touch()
    (filled.path / filled.json("show", "2")["folder"] / "link").symlink_to(precious)
    filled.call("rm", "1", "2", "3", "4")
    assert not list(filled.path.glob("runs/[0-9]*")) and filled.json("runs") == []
    assert filled.json("query", "SELECT * FROM metrics") == []
    assert filled.json("walk")["id"] == 5
    with closing(sqlite3.connect(filled.path / "experiments.db")) as db, db:
        db.execute("UPDATE runs SET folder = 'precious'")
    assert "not its own" in filled.refusal("rm", "5")
    assert (precious / "thesis.tex").exists() and (filled.path / "a.txt").exists()


def test_gc_shows_what_goes_and_spares_unfinished_runs(workspace):
    workspace.call("walk")
    workspace.call("walk", "--seed", "2", "--fault", "error", ok=False)
    assert "checkpoints" in workspace.call("gc").stdout
    assert len(list(workspace.path.glob("runs/*/checkpoints"))) == 2
    workspace.call("gc", "--yes")
    assert [path.parent.name[0] for path in workspace.path.glob("runs/*/checkpoints")] == ["2"]
    assert workspace.json("walk", "--init", "1")["status"] == "done"


def test_a_moved_workspace_goes_on(filled, tmp_path):
    filled.call("walk", "--init", "a.txt", "--fault", "error", ok=False)
    filled.kill_all()
    filled.path = shutil.move(filled.path, tmp_path / "moved")
    os.chdir(filled.path)
    assert str(tmp_path).encode() not in (filled.path / "experiments.db").read_bytes()
    assert "4 reused" in filled.call("run", "grid.toml").stderr
    assert filled.json("walk", "--init", "a.txt")["results"]["resumed_from_step"] == 5


def test_a_newer_or_damaged_database_is_refused(workspace):
    assert len(migrations._migrations) == FORMAT
    with closing(sqlite3.connect(workspace.path / "experiments.db")) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    assert "upgrade nmt-workbench" in workspace.refusal("runs")
    workspace.write("experiments.db", "not a database, but long enough to be read as one " * 5)
    assert "restore it" in workspace.refusal("runs")
