"""Facts about many runs at once, each from one query."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from workbench.history import superseded
from workbench.history.database import History
from workbench.history.model import Input, Member
from workbench.history.parts import suffix
from workbench.history.runs import IN_LIST

_CURRENT_MEMBERS = """members JOIN experiments ON experiments.id = experiment_id
    WHERE experiment_id IN (SELECT max(id) FROM experiments GROUP BY name)"""


class Stamp(NamedTuple):
    """Differs whenever a run or an experiment was added, changed or removed."""

    runs: int = 0
    last_run: int = 0
    changed: int = -1
    last_experiment: int = 0


class Place(NamedTuple):
    experiment: str
    member: Member


class Score(NamedTuple):
    run_id: int
    name: str
    direction: str
    test_set: str
    bleu: float | None
    chrf: float | None
    signature: str
    references_hash: str


def stamp(history: History) -> Stamp:
    rows = history.read(
        "SELECT (SELECT count(*) FROM runs), coalesce((SELECT max(id) FROM runs), 0), "
        "coalesce((SELECT max(changed) FROM runs), -1), "
        "coalesce((SELECT max(id) FROM experiments), 0)"
    )
    return Stamp(*rows[0]) if rows else Stamp()


def labels(history: History) -> dict[str, dict[int, str]]:
    """For each experiment's last revision, the label of each run, in the recipe's order.

    What its earlier revisions have left behind is under `NAME/superseded`.
    """
    found: dict[str, dict[int, str]] = defaultdict(dict)
    rows = history.read(
        f"SELECT name, run_id, label FROM {_CURRENT_MEMBERS} ORDER BY members.rowid"
    )
    for name, run_id, label in rows:
        found[name].setdefault(run_id, label)
    return found | {f"{name}/superseded": old for name, old in superseded.labels(history).items()}


def places(history: History, ids: Iterable[int]) -> dict[int, Place]:
    """Where these runs stand in the newest experiment that has them."""
    rows = history.read(
        f"SELECT name, run_id, step, label, coordinates, beside FROM {_CURRENT_MEMBERS} "
        f"AND run_id {IN_LIST} ORDER BY experiment_id, members.rowid DESC",
        [json.dumps(list(ids))],
    )
    return {
        run_id: Place(name, Member(run_id, step, label, json.loads(coordinates), beside))
        for name, run_id, step, label, coordinates, beside in rows
    }


def scores(history: History, ids: Iterable[int]) -> list[Score]:
    """The scores of those of the runs that are done."""
    rows = history.read(
        "SELECT run_id, scores.name, direction, test_set, bleu, chrf, signature, references_hash "
        f"FROM scores JOIN runs ON id = run_id WHERE status = 'done' AND run_id {IN_LIST}",
        [json.dumps(list(ids))],
    )
    return [Score(*row) for row in rows]


def inputs(history: History, ids: Iterable[int]) -> dict[int, list[Input]]:
    found: dict[int, list[Input]] = {run_id: [] for run_id in ids}
    rows = history.read(
        f"SELECT run_id, setting, input_run_id, path, digest FROM inputs WHERE run_id {IN_LIST} "
        "ORDER BY run_id, setting, position",
        [json.dumps(list(found))],
    )
    for run_id, *given in rows:
        found[run_id].append(Input(*given))
    return found


def input_files(history: History, ids: Iterable[int]) -> list[tuple[int, str, str, str]]:
    """The run, setting, path and digest of each input that is a file.

    A function's path ends in `:NAME`. A run's kept step has `@STEP` for its path and its digest.
    """
    rows = history.read(
        f"SELECT run_id, setting, path, digest FROM inputs WHERE run_id {IN_LIST} "
        "AND (path IS NOT NULL OR instr(digest, '@')) ORDER BY run_id, setting, position",
        [json.dumps(list(ids))],
    )
    return [
        (run_id, setting, (path or "") + suffix(digest), digest if path else suffix(digest))
        for run_id, setting, path, digest in rows
    ]


def synthetic(history: History, among: Iterable[int] | None = None) -> set[int]:
    """The runs with the setting `synthetic`, and all that were made from them.

    With `among`, the answer holds only for those runs, and costs only as much as their ancestry.
    """
    above = """above(member) AS (SELECT value FROM json_each(?)
        UNION SELECT input_run_id FROM inputs JOIN above ON run_id = member),"""
    within = "1" if among is None else "{} IN (SELECT member FROM above)"
    rows = history.read(
        f"""WITH RECURSIVE {above} family(member) AS (
               SELECT id FROM runs WHERE {within.format("id")}
               AND instr(settings, '"synthetic":') AND json_extract(settings, '$.synthetic')
               UNION SELECT run_id FROM inputs JOIN family ON input_run_id = member
               WHERE {within.format("+run_id")}
           ) SELECT member FROM family""",
        [json.dumps(list(among or ()))],
    )
    return {run_id for (run_id,) in rows}
