"""Runs that an experiment has left behind, and runs that others still need."""

import json
from collections import defaultdict
from collections.abc import Iterable

from workbench.history import experiments, runs
from workbench.history.database import History
from workbench.history.model import ACTIVE, Experiment, Run

_LAST_OF_OTHERS = "SELECT max(id) FROM experiments WHERE name IS NOT ? GROUP BY name"


def labels(
    history: History, revised: str | None = None, keeping: Iterable[int] = ()
) -> dict[str, dict[int, str]]:
    """By experiment, the runs that only its earlier revisions want, with the labels they had.

    With `revised`, answer as if that experiment had a new revision, which used only `keeping`.
    """
    rows = history.read(
        f"""WITH RECURSIVE dropped(id) AS (
                SELECT run_id FROM members JOIN runs ON runs.id = run_id
                WHERE experiment_id NOT IN ({_LAST_OF_OTHERS}) AND NOT alone
                EXCEPT SELECT run_id FROM members WHERE experiment_id IN ({_LAST_OF_OTHERS})
            ), needed(id) AS (
                SELECT value FROM json_each(?)
                UNION SELECT input_run_id FROM inputs
                WHERE input_run_id IN dropped AND run_id NOT IN dropped
                UNION SELECT input_run_id FROM inputs JOIN needed ON run_id = needed.id
            )
            SELECT name, run_id, label FROM members JOIN experiments ON id = experiment_id
            WHERE run_id IN (SELECT id FROM dropped EXCEPT SELECT id FROM needed)
            ORDER BY run_id""",
        [revised, revised, json.dumps(list(keeping))],
    )
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for name, run_id, label in rows:
        found[name][run_id] = label
    return dict(found)


def ids(history: History) -> set[int]:
    return {run_id for group in labels(history).values() for run_id in group}


def active(history: History, name: str, keeping: Iterable[int] | None = None) -> list[Run]:
    """The experiment's superseded runs that are queued or running; with `keeping`, as above."""
    found = labels(history) if keeping is None else labels(history, name, keeping)
    return [run for run in runs.by_ids(history, found.get(name, ())) if run.status in ACTIVE]


def current_descendants(history: History, origins: Iterable[Run]) -> dict[int, list[Run]]:
    """Each run and those made from it, less the superseded unless it is so itself."""
    gone = ids(history)
    return {
        origin.id: [
            run
            for run in runs.descendants(history, [origin.id])
            if origin.id in gone or run.id not in gone
        ]
        for origin in origins
    }


def to_stop(history: History, experiment: Experiment) -> tuple[list[Run], list[Run]]:
    """The experiment's active runs: those that only it needs, and those that others do.

    Another experiment has no such claim once some of it has been stopped.
    """
    rows = history.read(
        f"""SELECT id FROM runs WHERE alone AND status IN ('queued', 'running')
            UNION SELECT run_id FROM members WHERE experiment_id IN (
                SELECT experiment_id FROM members JOIN runs ON runs.id = run_id
                WHERE experiment_id IN ({_LAST_OF_OTHERS})
                GROUP BY experiment_id HAVING NOT max(status = 'stopped'))""",
        [experiment.name],
    )
    needed = {run.id for run in runs.ancestors(history, (run_id for (run_id,) in rows))}
    own = [run for run in experiments.runs_of(history, experiment) if run.status in ACTIVE]
    free = [run for run in own if run.id not in needed] + active(history, experiment.name)
    return free, [run for run in own if run.id in needed]
