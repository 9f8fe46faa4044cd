"""What people do to runs: start a worker for them, stop, finish and hasten them."""

import os
import subprocess
import time
from collections.abc import Sequence
from typing import Literal

from workbench.errors import ConfigError
from workbench.history import preferences, queue, runs
from workbench.history.database import History
from workbench.history.model import ACTIVE, Run
from workbench.plugins import registry
from workbench.workers import liveness
from workbench.workers.worker import has_work, presence_folder, python_module


def worker_is_alive(history: History) -> bool:
    """Any worker on this host, or a standing one on another, so that a login node runs nothing."""
    here = presence_folder(history)
    for path in here.glob("*.lock"):
        if liveness.is_locked(path):
            return True
        for trace in (path, path.with_suffix(".beat")):
            trace.unlink(missing_ok=True)
    beats = (path for path in here.parent.glob("*/*.beat") if path.parent != here)
    return any(map(liveness.is_beating, beats))


def ensure_worker(history: History) -> Literal["forbidden", "alive", "no work", "started"]:
    """Start a detached worker, which leaves when the work ends, or say why none was started."""
    if not preferences.works_locally(history):
        return "forbidden"
    if worker_is_alive(history):
        return "alive"
    if not has_work(history):
        return "no work"
    _start_worker(history)
    return "started"


def _start_worker(history: History) -> None:
    folder = presence_folder(history)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "log.txt").open("ab") as log:
        process = subprocess.Popen(
            [*python_module("workbench"), "worker", "--drain"],
            cwd=history.workspace,
            env=os.environ | {"WORKBENCH_HOME": str(history.workspace)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    deadline = time.monotonic() + 10
    while process.poll() is None and not worker_is_alive(history) and time.monotonic() < deadline:
        time.sleep(0.02)


def stop(history: History, targets: Sequence[Run]) -> None:
    """Take queued runs off the queue, and ask running ones to save and stop."""
    with history.writing():
        for run in runs.by_ids(history, (target.id for target in targets)):
            if run.status in ACTIVE:
                run.request("stop")
                run.state_file("finish").unlink(missing_ok=True)
            if run.status == "queued":
                queue.interrupt(history, run, "stopped", None)
        queue.settle(history)


def _cannot_finish(run: Run) -> str | None:
    stage = registry().stages.get(run.stage)
    if run.status == "done":
        return f"{run.label} is done already."
    if not (stage and stage.finishes_early):
        return f"{run.stage} has no result before its end; let it run, or stop it."
    if run.status != "running" and not run.has_checkpoint:
        return f"{run.label} has saved nothing yet; let it run first."
    return None


def finishable(targets: Sequence[Run]) -> list[Run]:
    """Those that can end now with their best so far. It is an error if none can."""
    if able := [run for run in targets if not _cannot_finish(run)]:
        return able
    if len(targets) == 1:
        raise ConfigError(_cannot_finish(targets[0]))
    raise ConfigError("none of these runs is training or has a checkpoint to finish from.")


def finish(history: History, targets: Sequence[Run]) -> None:
    """Ask runs to wrap up. One that is not running goes first in the queue, to do only that."""
    with history.writing():
        able = finishable(runs.by_ids(history, (target.id for target in targets)))
        for run in able:
            run.request("finish")
        queue.requeue(history, (run.id for run in able))
        queue.move_to_front(history, (run.id for run in able))


def move_to_front(history: History, targets: Sequence[Run]) -> list[Run]:
    """Returns those of the runs that are queued. It is an error if none is."""
    if not (queued := [run for run in targets if run.status == "queued"]):
        raise ConfigError("only a queued run can move to the front; resume a stopped one first.")
    queue.move_to_front(history, (run.id for run in queued))
    return queued
