"""The names by which runs and experiments can be typed."""

import json
from collections.abc import Sequence

from workbench.history.database import History
from workbench.history.runs import IN_LIST


def of_runs(history: History, start: str, kinds: Sequence[str] = ()) -> list[str]:
    """Those that begin with `start`, of runs that make one of `kinds` if any is given.

    A run with no name has its id. The experiment is left off a name if that makes it match.
    """
    rows = history.read(
        "SELECT coalesce(names.name, CAST(id AS TEXT)) AS typed FROM runs "
        f"LEFT JOIN names ON run_id = id WHERE instr(typed, ?) AND (? OR kind {IN_LIST})",
        [start, not kinds, json.dumps(kinds)],
    )
    whole = [name for (name,) in rows if name.startswith(start)]
    short = (name.partition("/")[2] for (name,) in rows)
    return whole or [name for name in short if name.startswith(start)]


def of_experiments(history: History) -> list[str]:
    return [name for (name,) in history.read("SELECT DISTINCT name FROM experiments")]
