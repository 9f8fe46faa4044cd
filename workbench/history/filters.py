"""Choosing and ordering runs by their columns, settings and results."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from workbench.errors import ConfigError, suggest
from workbench.history import experiments, runs
from workbench.history.database import History
from workbench.history.model import SUMMARY, Run

_CONDITION = re.compile(r"\s*([^<>=!]+?)\s*(<=|>=|!=|==|=|<|>)\s*(.*?)\s*", re.DOTALL)
_AGE = re.compile(r"(\d{1,4})([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_COLUMNS = [name for name in SUMMARY if name != "tags"]


@dataclass(frozen=True, kw_only=True)
class Filter:
    """Every part that is given must hold. A key is a column, or a setting or result such as
    `bleu` or `valid_ppl.ug`; `settings.` or `results.` before it says which."""

    stage: Sequence[str] = ()
    status: Sequence[str] = ()
    experiment: str | None = None
    tag: Sequence[str] = ()
    since: str | None = None
    until: str | None = None
    where: Sequence[str] = ()


def _json_paths(key: str) -> list[tuple[str, list[str]]]:
    first, *rest = parts = key.replace('"', "").split(".")
    if rest and first in ("settings", "results"):
        return [(first, rest)]
    return [("results", parts), ("settings", parts)]


def value_of(run: Run, key: str) -> Any:
    """What a key stands for in one run, or None."""
    if key in SUMMARY:
        return run.relative_folder if key == "folder" else getattr(run, key)
    for column, parts in _json_paths(key):
        value = getattr(run, column)
        for part in parts:
            value = value.get(part) if isinstance(value, dict) else None
        if value is not None:
            return value
    return None


def expression(history: History, key: str) -> tuple[str, list[str]]:
    """The SQL for a key. One that no run has is refused, as it is most likely misspelt."""
    if key in _COLUMNS:
        return f"runs.{key}", []
    paths = _json_paths(key)
    parameters = ["$" + "".join(f'."{part}"' for part in parts) for _, parts in paths]
    present = " OR ".join(f"json_type({column}, ?) IS NOT NULL" for column, _ in paths)
    if history.exists and not history.read(
        f"SELECT 1 FROM runs WHERE {present} LIMIT 1", parameters
    ):
        known = history.read(
            "SELECT key FROM runs, json_each(settings) "
            "UNION SELECT key FROM runs, json_each(results)"
        )
        remedy = suggest(key, [*_COLUMNS, *(name for (name,) in known)])
        raise ConfigError(f"no run has a column, setting or result '{key}'; {remedy}")
    return f"coalesce({''.join(f'json_extract({c}, ?), ' for c, _ in paths)}NULL)", parameters


def _condition(history: History, text: str) -> tuple[str, list[Any]]:
    match = _CONDITION.fullmatch(text)
    if not match:
        raise ConfigError(f"'{text}' is not a condition; write one as 'bleu>20' or objective=xlm.")
    key, operator, typed = match.groups()
    sql, parameters = expression(history, key)
    value: Any = {"true": 1, "false": 0, "null": None}.get(typed.lower(), typed.strip("'\""))
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", typed):
        value = float(typed)
    operator = {"=": "IS", "==": "IS", "!=": "IS NOT"}.get(operator, operator)
    return f"{sql} {operator} ?", [*parameters, value]


def _moment(text: str, *, end_of_day: bool) -> str:
    """A local date or time, or an age such as `3d`, as the history stores times."""
    try:
        if age := _AGE.fullmatch(text):
            moment = datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        else:
            moment = datetime.fromisoformat(text)
            moment += timedelta(days=end_of_day and len(text) <= len("YYYY-MM-DD"))
        return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S")
    except ValueError, OverflowError:
        examples = "2027-01-31, '2027-01-31 14:00' or an age such as 12h or 3d"
        raise ConfigError(f"'{text}' is not a time; write {examples}.") from None


def matching(
    history: History, wanted: Filter, *, sort: str = "id", reverse: bool = False, limit: int = -1
) -> list[int]:
    """The ids of the first `limit` in order. Runs without the sort key come last either way."""
    conditions = [_condition(history, text) for text in wanted.where]
    for column, values in (("stage", wanted.stage), ("status", wanted.status)):
        if values:
            conditions.append((f"{column} {runs.IN_LIST}", [json.dumps(values)]))
    if wanted.experiment is not None:
        experiment = experiments.get(history, wanted.experiment)
        members = "id IN (SELECT run_id FROM members WHERE experiment_id = ?)"
        conditions.append((members, [experiment.id]))
    conditions += [("id IN (SELECT run_id FROM tags WHERE tag = ?)", [tag]) for tag in wanted.tag]
    if wanted.since:
        conditions.append(("created >= ?", [_moment(wanted.since, end_of_day=False)]))
    if wanted.until:
        conditions.append(("created < ?", [_moment(wanted.until, end_of_day=True)]))
    order, order_parameters = expression(history, sort)
    where = " AND ".join(sql for sql, _ in conditions) or "1"
    rows = history.read(
        f"SELECT id FROM runs WHERE {where} "
        f"ORDER BY {order} {'DESC' if reverse else 'ASC'} NULLS LAST LIMIT ?",
        [*(value for _, values in conditions for value in values), *order_parameters, limit],
    )
    return [run_id for (run_id,) in rows]
