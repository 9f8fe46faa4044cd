"""Metric points."""

import math
from typing import NamedTuple

from workbench.history.database import History

_SELECT = "SELECT step, value, seconds FROM metrics WHERE run_id = ? AND name = ?"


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
    rows = rows_from(history, run_id, name, -math.inf)
    return [Point(step, math.nan if value is None else value, at) for step, value, at in rows]


def rows_from(
    history: History, run_id: int, name: str, step: float, limit: int = -1
) -> list[tuple[int, float | None, float]]:
    """Step, value and seconds, from `step` on. SQLite holds NaN as `None`."""
    return history.read(
        f"{_SELECT} AND step >= ? ORDER BY step LIMIT ?", [run_id, name, step, limit]
    )


def last_value(history: History, run_id: int, name: str) -> float | None:
    rows = history.read(f"{_SELECT} ORDER BY step DESC LIMIT 1", [run_id, name])
    return rows[0][1] if rows else None
