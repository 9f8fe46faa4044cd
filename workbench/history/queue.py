"""The queue: every change of a run's state, except those that the run reports itself."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.errors import ConfigError
from workbench.history import code, parts, runs
from workbench.history.database import History
from workbench.history.model import INTERRUPTED, Run
from workbench.settings import Source
from workbench.stage import Stage

READY_AT_ONCE = 256


@dataclass(frozen=True)
class Slot:
    """Where a run executes. Runs with the same `host` and `core_set` compete for cores."""

    host: str
    core_set: str
    threads: int
    device: str = "cpu"
    gpu: str | None = None
    """The UUIDs of its GPUs, with commas between."""


def _id_of(history: History, digest: str) -> int | None:
    rows = history.read("SELECT id FROM runs WHERE digest = ?", [digest])
    return rows[0][0] if rows else None


def add(
    history: History,
    stage: Stage,
    *,
    settings: Mapping[str, Any],
    inputs: Mapping[str, tuple[Source, ...]],
    fingerprint: str,
    digest: str,
) -> int:
    """Queue a run and return its id, or that of the same run if another process was first."""
    with history.writing(create=True) as db:
        if existing := _id_of(history, digest):
            return existing
        row = [stage.name, stage.makes, stage.version, json.dumps(settings, ensure_ascii=False)]
        run_id = db.execute(
            "INSERT INTO runs (stage, kind, stage_version, settings, seed, fingerprint, digest) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            [*row, settings.get("seed"), fingerprint, digest],
        ).lastrowid
        assert run_id is not None
        # The digest keeps the folder apart from any left by a database that was deleted.
        folder = f"runs/{run_id}-{stage.name}-{digest[:6]}"
        db.execute("UPDATE runs SET folder = ? WHERE id = ?", [folder, run_id])
        for setting, sources in inputs.items():
            for position, source in enumerate(sources):
                db.execute(
                    "INSERT INTO inputs VALUES (?, ?, ?, ?, ?, ?)",
                    [run_id, setting, position, *_origin(history, source), source.digest],
                )
                if code.is_code(source):
                    code.keep(history, run_id, source)
        return run_id


def _origin(history: History, source: Source) -> tuple[int | None, str | None]:
    if source.run is None:
        return None, _stored_path(history, source.path)
    if run_id := _id_of(history, parts.whole_digest(source.digest)):
        return run_id, None
    raise ConfigError(f"{source.run.name} was removed a moment ago; run the command again.")


def _stored_path(history: History, path: Path) -> str:
    inside = path.is_relative_to(history.workspace)
    return str(path.relative_to(history.workspace) if inside else path)


def ask_again(
    history: History,
    run_id: int,
    *,
    settings: Mapping[str, Any],
    inputs: Mapping[str, tuple[Source, ...]],
    device: str,
    threads: int | None,
) -> None:
    """Give a waiting run what its fingerprint leaves open: its device, and where its files are."""
    with history.writing() as db:
        waiting = db.execute(
            "UPDATE runs SET settings = ?, wanted_device = ?, threads = coalesce(?, threads) "
            "WHERE id = ? AND status NOT IN ('done', 'running')",
            [json.dumps(settings, ensure_ascii=False), device, threads, run_id],
        ).rowcount
        files = (s for sources in inputs.values() for s in sources if waiting and not s.run)
        db.executemany(
            "UPDATE inputs SET path = ? WHERE run_id = ? AND digest = ?",
            [(_stored_path(history, file.path), run_id, file.digest) for file in files],
        )


def ready(history: History) -> list[Run]:
    """The first queued runs whose inputs are all done."""
    unfinished = (
        "SELECT 1 FROM inputs JOIN runs AS earlier ON earlier.id = input_run_id "
        "WHERE run_id = runs.id AND earlier.status != 'done'"
    )
    where = f"WHERE status = 'queued' AND NOT EXISTS ({unfinished})"
    return runs.select(history, f"{where} ORDER BY priority DESC, id LIMIT ?", [READY_AT_ONCE])


def move_to_front(history: History, ids: Iterable[int]) -> None:
    """Put these runs, and the unfinished ones that they need, before all others."""
    with history.writing() as db:
        needed = [run.id for run in runs.ancestors(history, ids) if run.status != "done"]
        [(highest,)] = db.execute("SELECT max(priority) FROM runs")
        db.execute(
            f"UPDATE runs SET priority = ? + 1 WHERE id {runs.IN_LIST}",
            [highest, json.dumps(needed)],
        )


def want_alone(history: History, ids: Iterable[int]) -> None:
    """Record that a lone command asked for these runs, so that no revision supersedes them."""
    with history.writing() as db:
        db.execute(
            f"UPDATE runs SET alone = 1 WHERE NOT alone AND id {runs.IN_LIST}",
            [json.dumps(list(ids))],
        )


def has(history: History, status: str) -> bool:
    return bool(history.read("SELECT 1 FROM runs WHERE status = ? LIMIT 1", [status]))


def claim(history: History, run: Run, slot: Slot) -> Run | None:
    """Begin the next attempt, unless the run is no longer queued."""
    with history.writing() as db:
        claimed = db.execute(
            "UPDATE runs SET status = 'running', attempt = attempt + 1, events_read = 0, "
            "cause = NULL, finished = NULL, pid = NULL, seconds_left = NULL, "
            "claimed = CURRENT_TIMESTAMP, "
            "started = coalesce(started, CURRENT_TIMESTAMP), host = :host, core_set = :core_set, "
            "threads = :threads, device = :device, gpu = :gpu WHERE id = :id AND status = 'queued'",
            {"id": run.id, **vars(slot)},
        ).rowcount
        return runs.get(history, run.id) if claimed else None


def interrupt(history: History, run: Run, status: str, cause: str | None) -> None:
    """End a run from outside, unless it has moved on since it was read."""
    with history.writing() as db:
        db.execute(
            "UPDATE runs SET status = ?, cause = ?, finished = CURRENT_TIMESTAMP, "
            "seconds_left = NULL WHERE id = ? AND attempt = ? AND status = ?",
            [status, cause, run.id, run.attempt, run.status],
        )


def put_back(history: History, run: Run) -> None:
    """Queue a run whose attempt has ended, however it did, unless it is done."""
    with history.writing() as db:
        db.execute(
            "UPDATE runs SET status = 'queued', cause = NULL, finished = NULL, seconds_left = NULL "
            "WHERE id = ? AND attempt = ? AND status != 'done'",
            [run.id, run.attempt],
        )


def requeue(history: History, ids: Iterable[int]) -> None:
    """Queue those of the runs, and of the runs that they need, that were interrupted."""
    with history.writing() as db:
        needed = [run.id for run in runs.ancestors(history, ids) if run.status in INTERRUPTED]
        db.execute(
            "UPDATE runs SET status = 'queued', cause = NULL, finished = NULL, collisions = 0 "
            f"WHERE id {runs.IN_LIST}",
            [json.dumps(needed)],
        )
        db.execute(
            "UPDATE experiments SET announced = NULL "
            f"WHERE id IN (SELECT experiment_id FROM members WHERE run_id {runs.IN_LIST})",
            [json.dumps(needed)],
        )
        settle(history)


def settle(history: History) -> None:
    """Make `blocked` exactly the waiting runs that depend on an interrupted one."""
    with history.writing() as db:
        blocked = dict(
            db.execute(
                """WITH RECURSIVE held(id, culprit) AS (
                       SELECT id, id FROM runs WHERE status IN ('failed', 'stopped', 'lost')
                       UNION
                       SELECT run_id, culprit FROM inputs JOIN held ON input_run_id = held.id
                   )
                   SELECT id, min(culprit) FROM held WHERE id != culprit GROUP BY id"""
            )
        )
        waiting = db.execute("SELECT id, cause FROM runs WHERE status IN ('queued', 'blocked')")
        for run_id, old_cause in waiting.fetchall():
            culprit = blocked.get(run_id)
            cause = culprit and f"needs run {culprit}; go on with `workbench resume {culprit}`."
            if cause != old_cause:
                db.execute(
                    "UPDATE runs SET status = ?, cause = ? WHERE id = ?",
                    ["blocked" if cause else "queued", cause, run_id],
                )
