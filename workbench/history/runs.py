"""Finding runs and their relatives; naming, tagging and deleting them."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from workbench.errors import ConfigError, suggest
from workbench.history.database import History
from workbench.history.model import JSON_KEYS, RUN_COLUMNS, SUMMARY_COLUMNS, Input, Run
from workbench.history.parts import whole_digest

IN_LIST = "IN (SELECT value FROM json_each(?))"
MAX_NAME = 500


def select(history: History, clauses: str, parameters: Sequence[Any] = ()) -> list[Run]:
    """Runs by the SQL that follows `FROM runs`. For this package only."""
    rows = history.read(f"SELECT {RUN_COLUMNS} FROM runs {clauses}", parameters)
    return [Run(history.workspace, *row) for row in rows]


def by_ids(history: History, ids: Iterable[int]) -> list[Run]:
    """Those of the runs that still exist, oldest first."""
    return select(history, f"WHERE id {IN_LIST} ORDER BY id", [json.dumps(list(ids))])


def _in_order(history: History, columns: str, ids: Iterable[int]) -> list[Any]:
    asked = "json_each(?) AS asked CROSS JOIN runs ON runs.id = asked.value"
    return history.read(f"SELECT {columns} FROM {asked}", [json.dumps(list(ids))])


def listed(history: History, ids: Iterable[int]) -> list[Run]:
    """As `by_ids`, but in the order given."""
    return [Run(history.workspace, *row) for row in _in_order(history, RUN_COLUMNS, ids)]


def summary_rows(history: History, ids: Iterable[int]) -> list[Any]:
    """Each run's values for `SUMMARY`, the nested ones as JSON text."""
    return _in_order(history, ", ".join(SUMMARY_COLUMNS.values()), ids)


def summaries_json(history: History, ids: Iterable[int]) -> str:
    """The runs as `--json` prints them. SQLite writes it, several times as fast as Python."""
    pairs = ", ".join(
        f"'{key}', {f'json({column})' if key in JSON_KEYS else column}"
        for key, column in SUMMARY_COLUMNS.items()
    )
    return f"[{','.join(text for (text,) in _in_order(history, f'json_object({pairs})', ids))}]"


def summaries(history: History, found: Iterable[Run]) -> list[dict[str, Any]]:
    return json.loads(summaries_json(history, (run.id for run in found)))


def with_status(history: History, status: str) -> list[Run]:
    return select(history, "WHERE status = ? ORDER BY id", [status])


def changed_since(history: History, changed: int = -1) -> list[Run]:
    """Runs whose `changed` is above a value seen earlier; by default, all. Oldest first."""
    found = select(history, "WHERE changed > ?", [changed])
    return sorted(found, key=lambda run: run.id)


def count(history: History) -> int:
    return sum(number for (number,) in history.read("SELECT count(*) FROM runs"))


def with_fingerprint(history: History, fingerprint: str) -> list[Run]:
    """Newest first."""
    return select(history, "WHERE fingerprint = ? ORDER BY id DESC", [fingerprint])


def with_digests(history: History, digests: Sequence[str]) -> list[Run]:
    """The runs behind these inputs."""
    wholes = json.dumps([whole_digest(digest) for digest in digests])
    return select(history, f"WHERE digest {IN_LIST} ORDER BY id", [wholes])


def find(history: History, reference: int | str) -> Run | None:
    """The run with this id or name. The experiment may be left off a name that only one has."""
    text = str(reference)
    if text.isascii() and text.isdigit():
        return next(iter(by_ids(history, [int(text)])), None)
    named = history.read("SELECT name, run_id FROM names WHERE name = ?", [text]) or history.read(
        "SELECT name, run_id FROM names WHERE substr(name, instr(name, '/') + 1) = ?", [text]
    )
    ids = {run_id for _, run_id in named}
    if len(ids) > 1:
        raise ConfigError(f"'{text}' could be {' or '.join(n for n, _ in named[:4])}; say which.")
    return next(iter(by_ids(history, ids)), None)


def get(history: History, reference: int | str) -> Run:
    """As `find`, but a missing run is an error."""
    if run := find(history, reference):
        return run
    names = history.read("SELECT name FROM names ORDER BY run_id DESC LIMIT 1000")
    guess = suggest(str(reference), (name for (name,) in names))
    remedy = guess if guess.endswith("?") else "`workbench runs` lists them."
    raise ConfigError(f"there is no run '{reference}' in {history.workspace}; {remedy}")


def inputs(history: History, run: Run) -> list[Input]:
    rows = history.read(
        "SELECT setting, input_run_id, path, digest FROM inputs WHERE run_id = ? "
        "ORDER BY setting, position",
        [run.id],
    )
    return [Input(*row) for row in rows]


def ancestors(history: History, ids: Iterable[int]) -> list[Run]:
    """These runs and all that they were made from, oldest first."""
    return _relatives(history, ids, "run_id", "input_run_id")


def descendants(history: History, ids: Iterable[int]) -> list[Run]:
    """These runs and all that were made from them, oldest first."""
    return _relatives(history, ids, "input_run_id", "run_id")


def _relatives(history: History, ids: Iterable[int], near: str, far: str) -> list[Run]:
    family = f"""WITH RECURSIVE family(member) AS (
        SELECT value FROM json_each(?) UNION SELECT {far} FROM inputs JOIN family ON {near} = member
    ) SELECT member FROM family"""
    return select(history, f"WHERE id IN ({family}) ORDER BY id", [json.dumps(list(ids))])


def dependents(history: History, run: Run) -> list[Run]:
    """The runs that read this one, or a file in its folder."""
    readers = "SELECT run_id FROM inputs WHERE input_run_id = ? OR instr(path || '/', ?) = 1"
    return select(history, f"WHERE id IN ({readers})", [run.id, f"{run.relative_folder}/"])


def with_dependents(history: History, ids: Iterable[int]) -> list[Run]:
    """As `descendants`, and also through files that a run read from another's folder."""
    found = {run.id: run for run in descendants(history, ids)}
    readers = {reader.id for run in found.values() for reader in dependents(history, run)}
    more = readers - found.keys()
    return with_dependents(history, [*found, *more]) if more else list(found.values())


def check_name(name: str) -> None:
    if not name.strip() or name.isdigit() or not name.isprintable() or len(name) > MAX_NAME:
        raise ConfigError(
            f"{name[:40]!r} cannot be a name; use up to {MAX_NAME} printable characters, "
            "and not digits alone."
        )


def give_name(history: History, run_id: int, name: str, *, shown: bool = True) -> None:
    """Point a name at a run. Unless `shown`, a run that has a name is still listed under that."""
    check_name(name)
    with history.writing() as db:
        db.execute("INSERT OR REPLACE INTO names VALUES (?, ?)", [name, run_id])
        db.execute(
            "UPDATE runs SET name = ? WHERE id = ? AND (? OR name IS NULL)", [name, run_id, shown]
        )


def rename(history: History, run: Run, name: str) -> None:
    with history.writing() as db:
        db.execute("DELETE FROM names WHERE name = ? AND run_id = ?", [run.name, run.id])
        give_name(history, run.id, name)


def set_tags(history: History, run: Run, tags: Iterable[str]) -> None:
    with history.writing() as db:
        db.execute("DELETE FROM tags WHERE run_id = ?", [run.id])
        db.executemany("INSERT INTO tags VALUES (?, ?)", [(run.id, tag) for tag in set(tags)])
        db.execute("UPDATE runs SET changed = changed WHERE id = ?", [run.id])  # for the trigger


def set_note(history: History, run: Run, note: str) -> None:
    with history.writing() as db:
        db.execute("UPDATE runs SET note = ? WHERE id = ?", [note or None, run.id])


def delete(history: History, run: Run) -> None:
    with history.writing() as db:
        db.execute("DELETE FROM runs WHERE id = ?", [run.id])
