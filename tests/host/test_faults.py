import sqlite3
from contextlib import closing

import pytest

from driving import wait_until
from workbench.history import events, runs
from workbench.history.database import History


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("error", "the path is blocked; go round."),
        ("bug", "the traceback is in `workbench logs 1`"),
        ("exit", "SystemExit"),
        ("segfault", "crashed (Aborted)"),
        ("memory", "out of memory"),
        ("disk", "the disk is full"),
    ],
)
def test_a_fault_ends_in_a_cause_and_keeps_the_checkpoint(workspace, fault, cause):
    recipe = workspace.write("r.toml", "[steps.walk]\n[steps.next]\nstage = 'walk'\ninit = 'walk'")
    failure = workspace.call("run", recipe, "--set", f"walk.fault={fault}", ok=False).stderr
    assert cause in failure.splitlines()[-1]
    assert "\x1b" not in failure + workspace.call("logs", "1").stdout
    assert [run["status"] for run in workspace.json("runs")] == ["failed", "blocked"]
    mended, waiting = workspace.json("run", recipe)["runs"]
    assert (mended["id"], mended["results"]["resumed_from_step"]) == (1, 5)
    assert waiting["status"] == "done"


@pytest.mark.parametrize(("change", "cause"), [("edit", "changed after"), ("remove", "is gone")])
def test_an_input_that_changes_after_queueing_fails_the_run(workspace, change, cause):
    workspace.write("a.txt", "old")
    queued = workspace.json("walk", "--init", "a.txt", "--gate", "gate", "--detach")
    wait_until((workspace.path / queued["folder"] / "checkpoints" / "last.json").exists)
    if change == "edit":
        workspace.write("a.txt", "new")
    else:
        (workspace.path / "a.txt").unlink()
    workspace.write("gate", "")
    assert cause in workspace.wait_for("1", "failed")["cause"]
    assert cause in workspace.call("resume", "1", ok=False).stderr
    workspace.write("a.txt", "old")
    assert workspace.json("resume", "1")["status"] == "done"


@pytest.mark.parametrize("hold", ["BEGIN EXCLUSIVE", "BEGIN; SELECT * FROM runs"])
def test_a_locked_database_stalls_nothing_and_loses_nothing(workspace, hold):
    queued = workspace.json("walk", "--steps", "500", "--gate", "gate", "--detach")
    pid = workspace.wait_for("1", "running", progress=bool)["pid"]
    with closing(sqlite3.connect(workspace.path / "experiments.db", timeout=30)) as holder:
        for statement in hold.split(";"):
            holder.execute(statement).fetchall()
        workspace.write("gate", "")
        wait_until(lambda: pid not in [process.pid for process in workspace.processes()])
        assert (workspace.path / queued["folder"] / "place.txt").exists()
    assert workspace.wait_for("1", "done")["attempt"] == 1
    assert workspace.json("query", "SELECT count(*) AS n FROM metrics") == [{"n": 500}]


def test_processes_that_start_together_share_one_new_database(workspace):
    processes = [workspace.start("walk", "--seed", seed % 6, "--steps", 50) for seed in range(8)]
    errors = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 8, errors
    assert [(run["status"], run["attempt"]) for run in workspace.json("runs")] == [("done", 1)] * 6
    assert workspace.json("query", "SELECT count(*) AS n FROM metrics") == [{"n": 300}]


def test_events_torn_by_a_power_cut_are_passed_over(workspace):
    workspace.json("walk")
    with History(workspace.path) as history:
        run = runs.get(history, 1)
        with run.state_file("events-1.jsonl").open("ab") as file:
            file.write(b'\0\0\0\n{"kind": "metric", "name": "m", "step": 1, "value": NaN, ')
            file.write(b'"seconds": 1}\n{"kind": "met')
        assert events.ingest(history, run) and events.ingest(history, run)
        assert history.read("SELECT step, value FROM metrics WHERE name = 'm'") == [(1, None)]
