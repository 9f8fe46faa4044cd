"""The connection to a workspace's database, and its locking.

The journal is the rollback kind, because WAL does not work on network file systems.
"""

import os
import random
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from workbench.errors import DataError, WorkbenchError

if TYPE_CHECKING:
    from sqlite_utils import Database

FORMAT = 4
"""The number of migrations. SQLite keeps it as `user_version`."""
FILE_NAME = "experiments.db"
_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
_UNUSABLE = (
    *(sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL),
    *(sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM),
)
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_jitter = random.Random()  # not the global generator, which a stage may have seeded


class Unavailable(WorkbenchError):
    """The database is locked or cannot be written just now. Trying later may work."""


def workspace_folder() -> Path:
    """`WORKBENCH_HOME`, or else the current folder."""
    return Path(os.environ.get("WORKBENCH_HOME") or ".").expanduser().resolve()


class History:
    """A workspace's records. Use one for each thread.

    `patience` is how many seconds to wait for a lock. A workspace with no database reads as empty;
    the file is made by the first `writing(create=True)`.
    """

    def __init__(self, workspace: Path, patience: float = 600) -> None:
        self.workspace = workspace
        self.path = workspace / FILE_NAME
        self.patience = patience
        self._connection: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    @property
    def exists(self) -> bool:
        return self._connection is not None or self.path.exists()

    def read(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Fetch all rows and let go of the lock."""
        if not self.exists:
            return []
        with self._explained():
            return self._patiently(self._connect(), sql, parameters)

    @contextmanager
    def writing(self, create: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction; an inner use joins the outer one."""
        if not (create or self.exists):
            raise DataError(f"{self.workspace} has no runs; set WORKBENCH_HOME to the workspace.")
        with self._explained():
            connection = self._connect()
            if connection.in_transaction:
                yield connection
            else:
                with self._transaction(connection):
                    yield connection

    @contextmanager
    def patient(self, seconds: float) -> Iterator[None]:
        """Wait for locks no longer than this, for a while."""
        usual, self.patience = self.patience, min(self.patience, seconds)
        try:
            yield
        finally:
            self.patience = usual

    def tables(self) -> Database:
        """The connection through sqlite-utils, which imports numpy and so is kept off reads."""
        from sqlite_utils import Database

        return Database(self._connect(), execute_plugins=False)

    @contextmanager
    def _transaction(self, connection: sqlite3.Connection) -> Iterator[None]:
        # With the whole lock taken first, neither the work nor the commit can meet another one.
        self._patiently(connection, "BEGIN EXCLUSIVE")
        with connection:
            yield

    def _patiently(
        self, connection: sqlite3.Connection, sql: str, parameters: Sequence[Any] = ()
    ) -> list[Any]:
        # A writer that waits inside SQLite shuts out new readers, so it waits here instead.
        deadline = time.monotonic() + self.patience
        pause = 0.005
        while True:
            try:
                return connection.execute(sql, parameters).fetchall()
            except sqlite3.OperationalError as error:
                if _code(error) not in _BUSY or time.monotonic() > deadline:
                    raise
            time.sleep(_jitter.uniform(0, pause))
            pause = min(2 * pause, 0.25)

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self.workspace.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(self.path, timeout=0, isolation_level=None)
            connection.execute("PRAGMA foreign_keys = ON")
            self._migrate(connection)
            self._connection = connection
        return self._connection

    def _migrate(self, connection: sqlite3.Connection) -> None:
        [(found,)] = self._patiently(connection, "PRAGMA user_version")
        if found > FORMAT:
            raise DataError(
                f"{self.path} has format {found}, but this release reads up to {FORMAT}; "
                "upgrade nmt-workbench."
            )
        if found < FORMAT:
            from sqlite_utils import Database

            from workbench.history.migrations import migrations

            with self._transaction(connection):
                migrations.apply(Database(connection, execute_plugins=False))
                connection.execute(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if _code(error) in _BUSY:
                remedy = "close the program that holds it open, or try again"
                raise Unavailable(f"{self.path} is locked; {remedy}.") from error
            if _code(error) in _UNUSABLE:
                self.close()  # a connection that opened read-only would stay so
                remedy = "check the free space and the permissions"
                raise Unavailable(f"{self.path}: {error}; {remedy}.") from error
            if _code(error) in _DAMAGED:
                remedy = "restore it from a copy, or try sqlite3's .recover"
                raise DataError(f"{self.path}: {error}; {remedy}.") from error
            raise


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
