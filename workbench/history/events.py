"""A run's reports: appended to a file of its attempt, then copied into the database.

The position read so far moves in the same transaction as the rows, so any process can repeat or
finish the copying, and a locked database loses nothing.
"""

import json
import os
import sqlite3
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from workbench.history import queue
from workbench.history.database import History
from workbench.history.model import Run

_BATCH_BYTES = 1 << 20


def _file(run: Run) -> Path:
    return run.state_file(f"events-{run.attempt}.jsonl")


class EventLog:
    """The writing end. Events that the disk refuses wait in memory for the next write."""

    def __init__(self, run: Run) -> None:
        self._file = _file(run).open("ab", buffering=0)
        self._zero = time.monotonic() - run.seconds
        self._waiting = bytearray()
        self._lock = threading.RLock()

    def add(self, kind: str, **fields: Any) -> None:
        event = {"kind": kind, "seconds": round(time.monotonic() - self._zero, 3), **fields}
        line = json.dumps(event).encode() + b"\n"
        with self._lock, suppress(OSError):
            self._waiting += line
            while self._waiting:
                del self._waiting[: self._file.write(self._waiting)]

    def sync(self) -> None:
        with suppress(OSError):
            os.fsync(self._file.fileno())

    def close(self) -> None:
        self.sync()
        self._file.close()


def begin(run: Run) -> None:
    """Give a new attempt an empty file."""
    _file(run).write_bytes(b"")


def ingest(history: History, run: Run) -> bool:
    """Copy what is new. False means that the run was removed, or that a later attempt has it."""
    position = "SELECT events_read FROM runs WHERE id = ? AND attempt = ?"
    while found := history.read(position, [run.id, run.attempt]):
        [(start,)] = found
        lines = _whole_lines(_file(run), start)
        if not lines:
            return True
        with history.writing() as db:
            if history.read(position, [run.id, run.attempt]) == found:
                _apply(history, db, run.id, lines)
                end = start + sum(map(len, lines))
                db.execute("UPDATE runs SET events_read = ? WHERE id = ?", [end, run.id])
        if sum(map(len, lines)) < _BATCH_BYTES // 2:
            return True
    return False


def _whole_lines(path: Path, start: int) -> list[bytes]:
    try:
        with path.open("rb") as file:
            file.seek(start)
            return [line for line in file.readlines(_BATCH_BYTES) if line.endswith(b"\n")]
    except FileNotFoundError:
        return []


def _apply(history: History, db: sqlite3.Connection, run_id: int, lines: list[bytes]) -> None:
    columns: dict[str, Any] = {}
    for line in lines:
        try:
            event = json.loads(line)
        except ValueError:  # torn by a power cut
            continue
        event["run_id"] = run_id
        columns["seconds"] = event["seconds"]
        match event["kind"]:
            case "metric":
                db.execute(
                    "REPLACE INTO metrics VALUES (:run_id, :name, :step, :value, :seconds)", event
                )
            case "rewind":
                db.execute("DELETE FROM metrics WHERE run_id = :run_id AND step > :step", event)
            case "score":
                db.execute(
                    "REPLACE INTO scores VALUES (:run_id, :name, :direction, :test_set, :bleu, "
                    ":chrf, :signature, :references_hash)",
                    event,
                )
            case "columns":
                columns |= {name: event[name] for name in _REPORTED if name in event}
    if columns:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        db.execute(f"UPDATE runs SET {assignments} WHERE id = ?", [*columns.values(), run_id])
    if "status" in columns:
        queue.settle(history)


_REPORTED = (
    *("pid", "versions", "main_file", "progress", "progress_note", "seconds_left"),
    *("status", "cause", "results", "finished", "collisions"),
)
"""The columns of `runs` that a `columns` event may set."""
