"""Files that are never seen half-written, and hashes of their content."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or a folder; it replaces `path` once safely on disk."""
    partial = path.with_name(f".{os.getpid()}.partial.{path.name}")
    try:
        yield partial
        for file in members(partial):
            with file.open("rb") as written:
                os.fsync(written.fileno())
        partial.replace(path)
    finally:
        remove_tree(partial)


def remove_partials(folder: Path) -> None:
    """Delete what killed processes left of their `atomic_path` writes under a folder."""
    for path in folder.rglob(".*.partial.*"):
        remove_tree(path)


def members(path: Path) -> list[Path]:
    """A file alone, or every file under a folder, in a fixed order."""
    return sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]


def content_hash(path: Path) -> str:
    """SHA-256 of a file, or of the names and content of a folder's files."""
    if path.is_dir():
        listing = (f"{p.relative_to(path)}\0{content_hash(p)}\n" for p in members(path))
        return hashlib.sha256(os.fsencode("".join(listing))).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remove_tree(path: Path) -> None:
    """Delete a file or folder. Links are removed, never followed."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
