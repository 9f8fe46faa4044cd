"""Standard input as a run's input: a file in the workspace, for as long as a run reads it."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from workbench.files import content_hash
from workbench.history.database import History

FOLDER = Path("runs", "stdin")


def save(history: History, stream: BinaryIO) -> Path:
    folder = history.workspace / FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".{os.getpid()}.partial.stdin"
    try:
        with partial.open("wb") as file:
            shutil.copyfileobj(stream, file)
        return partial.replace(folder / content_hash(partial)[:16])
    finally:
        partial.unlink(missing_ok=True)


def release(history: History, paths: Iterable[Path]) -> None:
    """Delete those of the files that were saved here and that no run reads."""
    for name in (path.name for path in paths if path.parent == history.workspace / FOLDER):
        if not history.read("SELECT 1 FROM inputs WHERE path = ?", [str(FOLDER / name)]):
            (history.workspace / FOLDER / name).unlink(missing_ok=True)
