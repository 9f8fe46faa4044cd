"""Many processes in one new workspace, beside a TUI and a reader that holds its lock.

The long form: WORKBENCH_LOCK_SECONDS=60 pytest tests/host/test_crowd.py
"""

import os
import re
import sqlite3
import time
from contextlib import closing

import pytest

from driving import on_terminal, wait_until
from workbench.history import runs
from workbench.history.database import History

PROCESSES, STEPS = 32, 200
LOCK_SECONDS = float(os.environ.get("WORKBENCH_LOCK_SECONDS", "3"))


@pytest.fixture
def tui(workspace):
    with on_terminal() as terminal:
        yield terminal


@pytest.mark.parametrize("started", [1, PROCESSES], ids=["locked early", "locked midway"])
def test_a_crowd_loses_no_event_and_no_run(workspace, tui, started):
    walk = ("walk", "--steps", STEPS, "--gate", "gate", "--pause", 0.5 * LOCK_SECONDS / STEPS)
    processes = [workspace.start(*walk, "--seed", seed) for seed in range(PROCESSES)]
    with History(workspace.path) as history:
        wait_until(lambda: len(runs.with_status(history, "running")) >= started)
        with history.writing() as db:  # to catch a run that is lost for only a moment
            db.execute("CREATE TABLE states (status TEXT)")
            db.execute(
                "CREATE TRIGGER witness AFTER UPDATE OF status ON runs "
                "BEGIN INSERT INTO states VALUES (new.status); END"
            )
        with closing(sqlite3.connect(history.path, timeout=60)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM runs").fetchall()
            workspace.write("gate", "")
            time.sleep(LOCK_SECONDS)
        errors = [process.communicate()[1] for process in processes]
        assert [process.returncode for process in processes] == [0] * PROCESSES, errors
        assert "locked" not in "".join(errors)
        assert history.read("SELECT status, attempt FROM runs") == [("done", 1)] * PROCESSES
        assert history.read("SELECT count(*) FROM metrics") == [(PROCESSES * STEPS,)]
        assert {status for (status,) in history.read("SELECT * FROM states")} <= {"running", "done"}
    tui.sees(f"{PROCESSES} done")
    assert not re.findall(rb".{0,40}\blocked", tui.drawn)
