"""Users' own SQL, which can only read."""

import sqlite3
import time
from contextlib import closing
from itertools import islice

from workbench.errors import ConfigError, DataError
from workbench.history.database import History
from workbench.records import Table

MAX_ROWS = 1_000_000


def _authorize(action: int, *details: str | None) -> int:
    # The connection is read-only, but ATTACH and VACUUM INTO could still make other files.
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


def query(
    history: History, sql: str, *, first: int | None = None, seconds: float | None = None
) -> Table:
    """Run one statement. Keep only the `first` rows, and give up after `seconds`, if given."""
    if not history.read("PRAGMA user_version"):  # this also brings the schema up to date
        raise DataError(f"{history.workspace} has no runs yet; try `workbench demo`.")
    address = f"{history.path.as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, uri=True, timeout=history.patience)) as connection:
        connection.set_authorizer(_authorize)
        deadline = time.monotonic() + (seconds or float("inf"))
        # Calling into Python also lets Ctrl-C end a long query.
        connection.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        try:
            cursor = connection.execute(sql)
            rows = list(islice(cursor, first or MAX_ROWS + 1))
        except (sqlite3.Error, ValueError) as error:
            raise ConfigError(_explain(error)) from error
    if len(rows) > MAX_ROWS:
        raise ConfigError(f"the query gives over {MAX_ROWS:,} rows; add a WHERE or a LIMIT.")
    columns: list[str] = []
    for name, *_ in cursor.description or ():
        while name in columns:
            name += "_"
        columns.append(name)
    return Table(columns, [[v.hex() if isinstance(v, bytes) else v for v in row] for row in rows])


def _explain(error: Exception) -> str:
    code = getattr(error, "sqlite_errorcode", None)
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_AUTH):
        return "queries can only read; change runs with `workbench label` and `workbench rm`."
    if code == sqlite3.SQLITE_INTERRUPT:
        return "the query was interrupted; narrow it with a WHERE or a LIMIT."
    return f"{str(error).rstrip('.')}; `SELECT sql FROM sqlite_schema` shows the tables and views."
