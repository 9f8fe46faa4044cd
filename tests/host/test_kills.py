"""Workers and runs are killed at random moments, and the experiment still ends the same.

The long form: WORKBENCH_KILLS=200 pytest -s tests/host/test_kills.py
"""

import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from driving import Workspace, wait_until
from miniature import write_experiment
from workbench.files import content_hash, members
from workbench.history import runs
from workbench.history.database import History

KILLS = int(os.environ.get("WORKBENCH_KILLS", "16"))
STEPS = "steps=150"
SIGNALS = (*[signal.SIGKILL] * 6, signal.SIGTERM, signal.SIGHUP)
OF_THE_ATTEMPT = {"tokens_per_second", "lines_per_second", "resumed_from_step"}
OF_THE_ATTEMPT |= {"log.txt", ".state", "checkpoints"}


def outcome(workspace):
    """Every result, curve, score and output file, but for speeds and the traces of resuming."""
    found = {}
    with History(workspace.path) as history:
        assert history.read("PRAGMA integrity_check") == [("ok",)]
        assert not history.read("PRAGMA foreign_key_check")
        for run in runs.changed_since(history):
            assert run.status == "done", run.cause
            files = (path.relative_to(run.folder) for path in members(run.folder))
            points = history.read(
                "SELECT name, step, value FROM metrics WHERE run_id = ?", [run.id]
            )
            found[run.name] = {
                "results": {k: v for k, v in run.results.items() if k not in OF_THE_ATTEMPT},
                "points": [point for point in points if point[0] not in OF_THE_ATTEMPT],
                "scores": history.read("SELECT * FROM scores WHERE run_id = ?", [run.id]),
                "files": {
                    str(path): content_hash(run.folder / path)
                    for path in files
                    if path.parts[0] not in OF_THE_ATTEMPT
                },
            }
    return found


def strike(workspace, rng):
    """Signal a run or the worker, or kill everything as a reboot does. Says what was hit."""
    kind = rng.choice(["run", "run", "run", "worker", "everything"])
    number = signal.SIGKILL if kind == "everything" else rng.choice(SIGNALS)
    with suppress(psutil.Error):
        processes = workspace.processes()
        if kind != "everything":
            of_kind = [p for p in processes if ("--drain" in p.cmdline()) == (kind == "worker")]
            processes = rng.sample(of_kind, min(1, len(of_kind)))
        for process in processes:
            process.send_signal(number)
        return f"{kind} {number.name}" if processes else None
    return None


def is_done(workspace, *arguments):
    states = {run["status"]: run["cause"] for run in workspace.json(*arguments)["runs"]}
    assert "failed" not in states, states["failed"]
    return set(states) == {"done"}


def disturb(workspace, rng, struck, pace):
    """Run the experiment to its end, striking at it for as long as kills are left."""
    workspace.call("run", write_experiment(workspace), "--set", STEPS, "--detach")
    while struck.total() < KILLS:
        time.sleep(rng.uniform(0, pace))
        if hit := strike(workspace, rng):
            struck[hit] += 1
        assert not workspace.json("runs", "--status", "failed")
        if is_done(workspace, "resume", "mini", "--detach"):
            return
    wait_until(lambda: not workspace.processes(), seconds=600)
    assert is_done(workspace, "resume", "mini")


@pytest.mark.long
@pytest.mark.timeout(600 + 30 * KILLS)
def test_random_kills_change_no_result(workspace):
    workspace.call("run", write_experiment(workspace), "--set", STEPS)
    undisturbed = outcome(workspace)
    # By this machine's speed, or on a slow one no run would get past its start.
    training = workspace.json("runs", "--stage", "finetune")
    pace = 0.7 * min(run["seconds"] for run in training)
    rng, struck, resumed = random.Random(1), Counter(), Counter()
    while struck.total() < KILLS:
        disturbed = Workspace(workspace.path.with_name(f"after-{struck.total()}"))
        disturbed.path.mkdir()
        try:
            disturb(disturbed, rng, struck, pace)
        finally:
            disturbed.kill_all()
        assert outcome(disturbed) == undisturbed
        for run in disturbed.json("runs"):
            resumed[run["stage"]] += run["attempt"] - 1
    print(f"struck: {dict(struck)}\nresumed: {dict(resumed)}")
    assert resumed.total()
