"""Picking and naming an experiment's runs."""

from collections import defaultdict
from collections.abc import Sequence

from workbench.exhibits import Entry
from workbench_mt.lineage import upstream

ABSENT = "–"


def count(number: int | None) -> str:
    return f"{number:,}" if number else ABSENT


def of_kind(entries: Sequence[Entry], kind: str) -> list[Entry]:
    """Each run once, even if two steps ask for it."""
    found: dict[str, Entry] = {}
    for entry in entries:
        if upstream(entry.source).kind == kind:
            found.setdefault(entry.source.digest, entry)
    return list(found.values())


def distinct_names(entries: Sequence[Entry]) -> list[str]:
    """The system, with the step where that says too little. Seeds share a name."""
    steps = defaultdict(set)
    for entry in entries:
        steps[entry.system].add(entry.step)
    return [
        e.system if e.system and len(steps[e.system]) == 1 else f"{e.system} {e.step}".strip()
        for e in entries
    ]
