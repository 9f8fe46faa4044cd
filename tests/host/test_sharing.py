"""Sharing GPUs with other people, and working under a scheduler."""

import signal

import pytest

from driving import wait_until
from workbench.workers.attempt import MAX_COLLISIONS

GATED = ("walk", "--steps", 24, "--gate", "gate")
NOTIFY = 'echo "$WORKBENCH_EXPERIMENT $WORKBENCH_STATE" >> news.txt'


def test_an_evicted_run_saves_and_waits_for_an_allowed_gpu(workspace, two_gpus):
    assert "no GPU '2'" in workspace.refusal("gpus", "0,2")
    workspace.call("gpus", "1")
    workspace.call(*GATED, "--detach")
    workspace.has_walked(1, 12)
    cards = workspace.json("gpus")
    assert [(card["allowed"], card["run"]) for card in cards] == [(False, None), (True, 1)]
    assert "leaves cuda:1" in workspace.call("gpus", "none").stderr
    workspace.reaches("queued")
    workspace.write("gate", "")
    workspace.call("gpus", "0")
    run = workspace.wait_for(1, "done")
    assert (run["device"], run["attempt"], run["results"]["resumed_from_step"]) == ("cuda:0", 2, 13)


def test_an_evicted_command_ends_so_as_to_free_its_gpu(workspace, two_gpus):
    process = workspace.start(*GATED)
    workspace.has_walked(1, 12)
    workspace.call("gpus", "1")
    assert "queued again; `workbench resume 1`" in process.communicate()[1]
    assert process.returncode
    workspace.write("gate", "")
    assert workspace.json("resume", 1)["device"] == "cuda:1"


def test_collisions_are_retried_a_few_times_and_the_end_is_told(workspace, two_gpus):
    workspace.call("config", "notify", NOTIFY)
    workspace.write("r.toml", "steps.walk.fault = 'busy'")
    assert "after 4 tries" in workspace.call("run", "r.toml", ok=False).stderr
    assert workspace.json("show", 1)["attempt"] == MAX_COLLISIONS + 1
    workspace.call("run", "r.toml", "--set", "walk.fault=")
    wait_until(lambda: not workspace.processes())
    assert (workspace.path / "news.txt").read_text() == "r failed\nr done\n"


def test_a_login_node_runs_nothing_and_the_front_goes_first(workspace):
    assert "choose on or off" in workspace.refusal("config", "local-workers", "no")
    workspace.call("config", "local-workers", "off")
    recipe = "steps.walk.seeds = [1, 2]\n[steps.after]\nstage = 'walk'\ninit = 'walk'"
    queued = workspace.call("run", workspace.write("r.toml", recipe), "--detach")
    assert "waits for a `workbench worker`" in queued.stderr
    command = workspace.start("walk", "--seed", 5)
    assert "local-workers is off" in command.stderr.readline()
    workspace.call("front", "after/seed=2")
    assert workspace.states() == ["queued"] * 5
    log = workspace.call("worker", "--drain", "--cores", 1).stderr
    assert [line.split()[2] for line in log.splitlines() if "started" in line] == list("24135")
    command.communicate()
    assert command.returncode == 0


@pytest.mark.parametrize("manner", ["warned", "all at once", "killed before saving"])
def test_three_time_limited_jobs_finish_one_run(workspace, manner):
    workspace.call("config", "local-workers", "off")
    recipe = "[steps.walk]\nsteps = 50\npause = 0.06\n[steps.after]\nstage = 'walk'\ninit = 'walk'"
    workspace.call("run", workspace.write("r.toml", recipe), "--detach")
    checkpoint = workspace.path / workspace.json("show", 1)["folder"] / "checkpoints" / "last.json"

    def saved():
        return checkpoint.exists() and checkpoint.read_text()

    for _ in range(2):
        before, job = saved(), workspace.start("worker", "--drain")
        wait_until(lambda before=before: saved() != before)
        [run] = [process for process in workspace.processes() if process.pid != job.pid]
        if manner == "killed before saving":
            run.send_signal(signal.SIGSTOP)
        job.terminate()
        if manner == "all at once":
            run.terminate()
        if manner == "killed before saving":
            wait_until((checkpoint.parents[1] / ".state" / "requeue").exists)
            workspace.kill_all()
        job.communicate()
    workspace.call("worker", "--drain")
    assert workspace.states() == ["done", "done"]
    run = workspace.json("show", 1)
    assert run["attempt"] == 3 and run["results"]["resumed_from_step"] >= 10
    workspace.call("config", "local-workers", "on")
    whole = workspace.json("walk", "--steps", 50, "--force")
    assert run["results"]["place"] == whole["results"]["place"]
