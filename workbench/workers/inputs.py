"""Proof that a run read what its fingerprint says."""

from collections.abc import Iterable
from pathlib import Path

from workbench.errors import DataError
from workbench.files import content_hash, members
from workbench.history.parts import require_kept, whole_digest
from workbench.settings import Source


class Inputs:
    """Verified before the work and after it; only a file that was touched is hashed again."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self._sources = list(sources)
        self._stamps: dict[Path, list[tuple[int, int]]] = {}

    def verify(self) -> None:
        remedy = "put it back and resume, or ask for the run anew"
        for source in self._sources:
            require_kept(source)
            if not source.path.exists():
                raise DataError(f"{source.path} is gone; {remedy}.")
            if source.run:
                continue
            stamp = [(s.st_size, s.st_ctime_ns) for s in map(Path.stat, members(source.path))]
            if stamp != self._stamps.get(source.path):
                if content_hash(source.path) != whole_digest(source.digest):
                    raise DataError(f"{source.path} changed after the run was queued; {remedy}.")
                self._stamps[source.path] = stamp
