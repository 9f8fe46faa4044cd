"""Metric points."""

import math
from typing import NamedTuple

from workbench.history.database import History


class Point(NamedTuple):
    step: int
    value: float
    seconds: float


def names(history: History, run_id: int) -> list[str]:
    """The run's metrics, found by one index seek each, however many points they have."""
    found: list[str] = []
    following = "SELECT name FROM metrics WHERE run_id = ? AND name > ? ORDER BY name LIMIT 1"
    while rows := history.read(following, [run_id, found[-1] if found else ""]):
        found.append(rows[0][0])
    return found


def points(history: History, run_id: int, name: str) -> list[Point]:
    rows = history.read(
        "SELECT step, value, seconds FROM metrics WHERE run_id = ? AND name = ? ORDER BY step",
        [run_id, name],
    )
    return [Point(step, math.nan if value is None else value, at) for step, value, at in rows]
