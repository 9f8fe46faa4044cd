"""Whether a run's process is alive: a file lock on its own host, a heartbeat from any other.

Process ids play no part, so a reused one can mislead nobody.
"""

import fcntl
import os
import socket
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from workbench.history import events, queue, runs
from workbench.history.database import History, Unavailable
from workbench.history.model import Run

HEARTBEAT_SECONDS = 5
SILENCE_SECONDS = 180
"""Well above the minute for which NFS may cache a file's times."""


def this_host() -> str:
    return socket.gethostname()


def take_lock(path: Path) -> int | None:
    """An open descriptor that holds the lock until it is closed, or None if another has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def beat(path: Path) -> None:
    with suppress(OSError):
        path.touch()


def is_beating(path: Path) -> bool:
    try:
        return time.time() - path.stat().st_mtime < SILENCE_SECONDS
    except FileNotFoundError:
        return False


def is_alive(run: Run) -> bool:
    if run.host == this_host():
        return is_locked(run.state_file("lock"))
    # The claim counts as the first beat: the file may be too new for this host to see.
    claimed = datetime.fromisoformat(f"{run.claimed}Z").timestamp()
    return time.time() - claimed < SILENCE_SECONDS or is_beating(run.state_file("heartbeat"))


def conclude(history: History, run: Run, cause: str, status: str = "lost") -> None:
    """Record the last words of a process that is gone; if it had none, record the cause."""
    events.ingest(history, run)
    with history.writing():
        if run.gives_way:
            queue.put_back(history, run)
        else:
            queue.interrupt(history, run, status, cause)
        queue.settle(history)


def reconcile(history: History) -> list[Run]:
    """Conclude and return the runs whose process has vanished. Under a lock, wait for next time."""
    gone = []
    with history.patient(0.3), suppress(Unavailable, PermissionError):
        for run in runs.with_status(history, "running"):
            if not is_alive(run):
                how = "vanished" if run.host == this_host() else f"on {run.host} went silent"
                conclude(
                    history, run, f"its process {how}; go on with `workbench resume {run.id}`."
                )
                gone.append(run)
    return gone
