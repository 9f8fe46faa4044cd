"""The users' code that runs were asked for with, so that editing a file disturbs no run."""

import hashlib
from pathlib import Path

from workbench.errors import DataError
from workbench.files import atomic_path
from workbench.history.database import History
from workbench.history.model import Run
from workbench.history.parts import whole_digest
from workbench.settings import Source

MAX_BYTES = 1 << 20


def is_code(source: Source) -> bool:
    return source.run is None and source.member is not None


def keep(history: History, run_id: int, source: Source) -> None:
    content, digest = source.path.read_bytes(), whole_digest(source.digest)
    if hashlib.sha256(content).hexdigest() != digest:
        raise DataError(f"{source.path} changed a moment ago; run the command again.")
    with history.writing() as db:
        db.execute("INSERT OR IGNORE INTO code VALUES (?, ?, ?)", [run_id, digest, content])


def write_copy(history: History, run: Run, source: Source) -> Path:
    """Put the kept version in the run's folder, beside any that earlier attempts had."""
    digest = whole_digest(source.digest)
    [(content,)] = history.read(
        "SELECT content FROM code WHERE run_id = ? AND digest = ?", [run.id, digest]
    )
    copy = run.folder / "code" / digest[:8] / source.path.name
    copy.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(copy) as partial:
        partial.write_bytes(content)
    return copy


def adopt(
    history: History, run: Run, edited: dict[str, Source], fingerprint: str, *, mixed: bool
) -> None:
    """Give a run new code in place of each digest. `mixed` says that the old has left its mark."""
    with history.writing() as db:
        for old, source in edited.items():
            keep(history, run.id, source)
            db.execute(
                "UPDATE inputs SET digest = ? WHERE run_id = ? AND digest = ?",
                [source.digest, run.id, old],
            )
        db.execute(
            "UPDATE runs SET fingerprint = ?, mixed_code = mixed_code OR ? WHERE id = ?",
            [fingerprint, mixed, run.id],
        )
