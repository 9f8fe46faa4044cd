"""What people do to runs: start a worker for them, stop, finish, remove, and free their space."""

import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from workbench.errors import ConfigError
from workbench.files import members, remove_tree
from workbench.history import piped, preferences, queue, runs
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


def ensure_worker(history: History) -> None:
    """Start a detached worker if there is work and none is alive. It leaves when the work ends."""
    if not preferences.works_locally(history) or worker_is_alive(history) or not has_work(history):
        return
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


def remove(history: History, *targets: Run) -> None:
    """Delete the records and folders of all of these runs, or of none."""
    folders: list[Path] = []
    files: list[Path] = []
    with history.writing():
        for run in reversed(runs.by_ids(history, (target.id for target in targets))):
            folders.append(_own_folder(run))
            if run.status == "running":
                raise ConfigError(f"{run.label} is running; `workbench stop {run.id}` first.")
            if readers := runs.dependents(history, run):
                listed = ", ".join(f"{reader.id} ({reader.label})" for reader in readers[:5])
                more = f" and {len(readers) - 5} more" if len(readers) > 5 else ""
                remedy = "remove those too, as --cascade does"
                raise ConfigError(f"{run.label} is an input of {listed}{more}; {remedy}.")
            files += [history.workspace / i.path for i in runs.inputs(history, run) if i.path]
            runs.delete(history, run)
    piped.release(history, files)
    for folder in folders:
        remove_tree(folder)


def _own_folder(run: Run) -> Path:
    """The database is open to other tools, so a path from it is checked before any deletion."""
    folder = run.folder
    if folder.parent != run.workspace / "runs" or not folder.name.startswith(f"{run.id}-"):
        raise ConfigError(f"run {run.id} names {folder} as its folder, which is not its own.")
    return folder


def spare_checkpoints(history: History) -> list[tuple[Run, Path, int]]:
    """The `checkpoints` folders of finished runs, which only resuming needed, with their sizes."""
    spare = []
    for run in runs.with_status(history, "done"):
        folder = _own_folder(run) / "checkpoints"
        linked = folder.is_symlink() or folder.parent.is_symlink()
        if folder.is_dir() and not linked and not run.output.is_relative_to(folder):
            spare.append((run, folder, sum(path.lstat().st_size for path in members(folder))))
    return spare
