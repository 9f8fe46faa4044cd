"""Experiments: the revisions of a recipe, and the runs that each is made of."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from workbench.errors import ConfigError, suggest
from workbench.history import runs
from workbench.history.database import History
from workbench.history.model import Experiment, Member, Run


def latest(history: History) -> list[Experiment]:
    """The last revision of each experiment, oldest first."""
    rows = history.read(
        "SELECT id, name, max(revision), recipe, overrides, created FROM experiments "
        "GROUP BY name ORDER BY id"
    )
    return [
        Experiment(number, name, revision, recipe, json.loads(overrides), created)
        for number, name, revision, recipe, overrides, created in rows
    ]


def find(history: History, name: str) -> Experiment | None:
    return next((experiment for experiment in latest(history) if experiment.name == name), None)


def get(history: History, name: str) -> Experiment:
    if experiment := find(history, name):
        return experiment
    remedy = suggest(name, (experiment.name for experiment in latest(history)))
    raise ConfigError(f"there is no experiment '{name}'; {remedy}")


def members(history: History, experiment: Experiment) -> list[Member]:
    """In the recipe's order, inputs first."""
    rows = history.read(
        "SELECT run_id, step, label, coordinates, beside FROM members WHERE experiment_id = ? "
        "ORDER BY rowid",
        [experiment.id],
    )
    return [Member(run, step, label, json.loads(at), by) for run, step, label, at, by in rows]


def runs_of(history: History, experiment: Experiment) -> list[Run]:
    return runs.by_ids(history, (member.run_id for member in members(history, experiment)))


def placed(history: History, name: str) -> list[tuple[Member, Run]]:
    """Each member of the last revision with its run; none if there is no such experiment."""
    last = find(history, name)
    found = members(history, last) if last else []
    by_id = {run.id: run for run in runs.by_ids(history, (member.run_id for member in found))}
    return [(member, by_id[member.run_id]) for member in found if member.run_id in by_id]


def last_held(history: History, name: str) -> dict[int, int]:
    """For each run that the experiment has ever had, the last revision that had it."""
    rows = history.read(
        "SELECT run_id, max(revision) FROM members JOIN experiments ON id = experiment_id "
        "WHERE name = ? GROUP BY run_id",
        [name],
    )
    return dict(rows)


def named_runs(history: History, reference: str) -> list[Run]:
    """What a command's argument stands for: the runs of an experiment, or else one run."""
    if experiment := find(history, reference):
        return runs_of(history, experiment)
    if "/" not in reference and not runs.find(history, reference):
        guess = suggest(reference, (experiment.name for experiment in latest(history)))
        if guess.endswith("?"):
            raise ConfigError(f"there is no run or experiment '{reference}'; {guess}")
    return [runs.get(history, reference)]


def having(history: History, ids: Iterable[int]) -> list[Experiment]:
    """The experiments whose last revision has any of these runs."""
    rows = history.read(
        f"SELECT experiment_id FROM members WHERE run_id {runs.IN_LIST}", [json.dumps(list(ids))]
    )
    numbers = {number for (number,) in rows}
    return [experiment for experiment in latest(history) if experiment.id in numbers]


def mark_announced(history: History, experiment: Experiment, state: str) -> bool:
    """Whether this is news. Of several processes, only one is told so."""
    with history.writing() as db:
        changed = db.execute(
            "UPDATE experiments SET announced = ? WHERE id = ? AND announced IS NOT ?",
            [state, experiment.id, state],
        )
        return changed.rowcount > 0


def additions(history: History, name: str) -> list[Member]:
    """The members that commands have added to the last revision, if there is one."""
    last = find(history, name)
    return [member for member in (members(history, last) if last else ()) if member.beside]


def replaced(earlier: Iterable[Member], holders: Mapping[str, int | None]) -> set[int]:
    """The members' runs whose label goes to another. `None` stands for a run still to be made."""
    return {m.run_id for m in earlier if holders.get(m.label, m.run_id) != m.run_id}


def _still_current(history: History, earlier: list[Member], new: Sequence[Member]) -> list[Member]:
    """Additions less those that new ones replace, and those that were made from them."""
    holders = {member.label: member.run_id for member in new}
    outdated = {run.id for run in runs.descendants(history, replaced(earlier, holders))}
    return [member for member in earlier if member.run_id not in outdated]


def _with_additions(
    own: list[Member], earlier: list[Member], new: Sequence[Member]
) -> list[Member]:
    """Earlier additions follow the runs that they stand beside. A label has only one holder."""
    places = defaultdict(list)
    for member in own:
        places[member.run_id].append(member)
    kept = [at.companion(m.run_id, m.step) for m in earlier for at in places[m.beside or 0]]
    return list({member.label: member for member in (*own, *kept, *new, *own)}.values())


def revise(
    history: History,
    name: str,
    recipe: str,
    overrides: Sequence[str],
    own: list[Member],
    added: Sequence[Member] = (),
) -> Experiment:
    """Record the next revision, unless the last is made of the same runs. `own` is the recipe's."""
    with history.writing():
        last = find(history, name)
        earlier = _still_current(history, additions(history, name), added)
        made_of = _with_additions(own, earlier, added)
        if last and members(history, last) == made_of:
            return last
        tables = history.tables()
        revision = last.revision + 1 if last else 1
        row = {"name": name, "revision": revision, "recipe": recipe, "overrides": list(overrides)}
        number = tables.table("experiments").insert(row).last_rowid
        tables.table("members").insert_all({"experiment_id": number, **vars(m)} for m in made_of)
        return next(experiment for experiment in latest(history) if experiment.id == number)
