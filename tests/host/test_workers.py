import os
import signal
import socket
import sqlite3
import sys
import time
from contextlib import closing

import psutil
import pytest

from driving import wait_until
from miniature import write_experiment
from workbench.workers.liveness import SILENCE_SECONDS

CHAIN = """
[steps.a]
stage = "walk"
steps = 24
gate = "gate"
[steps.b]
stage = "walk"
init = "a"
"""


def halfway(workspace, run="a"):
    """Wait until a gated walk has reported its first half, and is held there."""
    wait_until(lambda: len(curve(workspace)) == 12)
    return workspace.json("show", run)


def curve(workspace):
    if not (workspace.path / "experiments.db").exists():
        return []
    return workspace.json("query", "SELECT step, value FROM metrics WHERE run_id = 1")


def edit_database(workspace, sql):
    with closing(sqlite3.connect(workspace.path / "experiments.db", timeout=30)) as db, db:
        db.execute(sql)


@pytest.fixture
def chain(workspace):
    workspace.call("run", workspace.write("chain.toml", CHAIN), "--detach")
    return halfway(workspace)


def finish(workspace):
    workspace.write("gate", "")
    a, b = workspace.json("resume", "chain")["runs"]
    assert a["status"] == b["status"] == "done"
    assert [point["step"] for point in curve(workspace)] == list(range(1, 25))
    return a


def test_a_recipe_runs_detached_and_its_worker_leaves(workspace, chain):
    assert workspace.json("show", "b")["status"] == "queued"
    workspace.write("gate", "")
    workspace.wait_for("b", "done")
    wait_until(lambda: not workspace.processes())
    assert "2 reused" in workspace.call("run", "chain.toml").stderr
    assert {row["action"] for row in workspace.json("run", "chain.toml", "--dry-run")} == {"reuse"}


def test_losing_the_terminal_stops_no_queued_work(workspace):
    follower = workspace.start("run", workspace.write("chain.toml", CHAIN))
    halfway(workspace)
    follower.send_signal(signal.SIGHUP)
    follower.communicate()
    workspace.write("gate", "")
    assert workspace.wait_for("b", "done") and workspace.json("show", "a")["attempt"] == 1


def test_stop_saves_and_resume_unblocks(workspace, chain):
    assert workspace.json("stop", "a")["status"] == "stopped"
    blocked = workspace.json("show", "b")
    assert (blocked["status"], "workbench resume 1" in blocked["cause"]) == ("blocked", True)
    assert finish(workspace)["results"]["resumed_from_step"] == 13


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_saves_a_stage_command(workspace, number):
    process = workspace.start("walk", "--steps", "24", "--gate", "gate")
    halfway(workspace, "1")
    process.send_signal(number)
    assert "workbench resume 1" in process.communicate()[1]
    assert workspace.json("show", "1")["status"] == "stopped"
    again = workspace.json("walk", "--steps", "24")
    assert (again["id"], again["results"]["resumed_from_step"]) == (1, 13)


@pytest.mark.parametrize("victim", ["run", "worker", "everything"])
def test_a_killed_process_shows_as_lost(workspace, chain, victim):
    process = psutil.Process(chain["pid"])
    if victim == "everything":
        workspace.kill_all()
    else:
        (process if victim == "run" else process.parent()).kill()
    assert "workbench resume 1" in workspace.wait_for("a", "lost")["cause"]
    assert workspace.json("show", "b")["status"] == "blocked"
    assert finish(workspace)["attempt"] == 2


def test_another_host_is_judged_by_its_heartbeat(workspace, chain):
    edit_database(workspace, "UPDATE runs SET host = 'far', claimed = '2000-01-01 00:00:00'")
    workspace.kill_all()
    assert workspace.json("show", "a")["status"] == "running"
    long_ago = time.time() - SILENCE_SECONDS - 1
    os.utime(workspace.path / chain["folder"] / ".state" / "heartbeat", (long_ago, long_ago))
    assert "on far went silent" in workspace.json("show", "a")["cause"]
    assert finish(workspace)["host"] == socket.gethostname()


def test_no_worker_is_started_while_another_host_has_a_standing_one(workspace):
    far = "import socket; socket.gethostname = lambda: 'far'; import workbench.__main__"
    worker = psutil.Popen([sys.executable, "-c", far, "worker"])
    try:
        [beat] = wait_until(lambda: list(workspace.path.glob("runs/.workers/far/*.beat")))
        workspace.call("walk", "--detach")
        assert workspace.wait_for("1", "done")["host"] == "far"
        assert not (beat.parent.parent / socket.gethostname()).exists()
    finally:
        worker.terminate()
        worker.wait()
    workspace.call("walk", "--seed", "2", "--detach")
    assert workspace.wait_for("2", "done")["host"] == socket.gethostname()


def test_a_run_wrongly_taken_for_lost_is_not_executed_twice(workspace, chain):
    edit_database(workspace, "UPDATE runs SET status = 'lost', threads = 1 WHERE id = 1")
    workspace.call("resume", "a", "--detach")
    workspace.call("walk", "--seed", "7", "--detach")
    workspace.wait_for("3", "done")  # so the worker has been past it
    assert finish(workspace)["attempt"] == 1


def test_stopping_signals_no_recorded_process(workspace, chain):
    bystander = psutil.Popen(["sleep", "60"])
    edit_database(workspace, f"UPDATE runs SET pid = {bystander.pid}")
    assert workspace.json("stop", "chain")["runs"][0]["status"] == "stopped"
    assert bystander.poll() is None
    bystander.kill()
    bystander.wait()


def test_half_written_output_is_not_reused(workspace):
    workspace.write("a.txt", "salam")
    run = workspace.json("shout", "--text", "a.txt", "--pause", "2", "--detach")
    output = workspace.path / run["folder"] / "loud.txt"
    wait_until(output.exists)
    workspace.kill_all()
    assert workspace.json("resume", "1")["status"] == "done"
    assert output.read_text() == "SALAM"


def test_a_worker_keeps_within_its_cores(workspace):
    worker = workspace.start("worker", "--cores", "3")
    wait_until(lambda: list(workspace.path.glob("runs/.workers/*/*.lock")))
    recipe = "[steps.walk]\ngate = 'gate'\nseeds = [1, 2, 3, 4, 5]"
    workspace.call("run", workspace.write("r.toml", recipe), "--detach")
    workspace.wait_for("3", "running", pid=bool)
    states = [(run["status"], run["threads"]) for run in workspace.json("runs")]
    assert states == [("running", 1)] * 3 + [("queued", None)] * 2
    assert psutil.Process(workspace.json("show", "3")["pid"]).environ()["OMP_NUM_THREADS"] == "1"
    worker.send_signal(signal.SIGINT)
    worker.communicate()
    assert [run["status"] for run in workspace.json("runs")] == ["stopped"] * 3 + ["queued"] * 2


def test_a_stage_command_waits_for_its_input(workspace, chain):
    process = workspace.start("walk", "--init", "a", "--seed", "9", "--name", "late")
    workspace.write("gate", "")
    process.communicate()
    assert workspace.json("show", "late")["status"] == "done"


def test_a_run_that_needs_another_hosts_gpus_says_so(workspace):
    changes = ("--set", "pretrain.device=cuda", "--set", "pretrain.devices=2")
    process = workspace.start("run", write_experiment(workspace), *changes)
    assert any("needs 2 GPU(s)" in line for line in process.stderr)
    process.kill()
    process.communicate()
