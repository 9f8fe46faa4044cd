"""Completion of paths and choices, by a shell's rule: as far as all the candidates agree."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, takewhile

_MOST_ENTRIES = 5000


def paths(typed: str) -> list[str]:
    """The paths that begin so, spelt as they were begun. Folders end in a slash."""
    folder, slash, start = typed.rpartition("/")
    found = []
    with suppress(OSError, ValueError), os.scandir(os.path.expanduser(folder + slash or ".")) as it:  # noqa: PTH111
        for entry in islice(it, _MOST_ENTRIES):
            visible = entry.name.isprintable() and (start or not entry.name.startswith("."))
            if visible and entry.name.startswith(start):
                found.append(f"{folder}{slash}{entry.name}{'/' * entry.is_dir()}")
    return sorted(found)


def addition(typed: str, candidates: Sequence[str]) -> str:
    """What all the candidates have after the typed text."""
    agreed = takewhile(lambda column: len(set(column)) == 1, zip(*candidates, strict=False))
    return "".join(column[0] for column in agreed)[len(typed) :]
