"""What some runs make of one typed line, by the stage that takes them as its input."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import NamedTuple

from workbench.errors import ConfigError, WorkbenchError
from workbench.history import runs
from workbench.history.database import History
from workbench.plugins import registry
from workbench.recipes.plan import Planner
from workbench.records import Token
from workbench.settings import describe
from workbench.views import lineage

MAX_RESPONDERS = 8


class Responder(NamedTuple):
    stage: str
    setting: str
    run_id: int
    name: str


def responders_near(history: History, ids: Sequence[int]) -> list[Responder]:
    """Those of the runs that can respond; failing that, their nearest inputs or descendants."""
    asked = runs.by_ids(history, ids)
    inputs = [given.run_id for run in asked for given in runs.inputs(history, run) if given.run_id]
    circles = (
        asked,
        runs.by_ids(history, inputs),
        lineage.with_ancestors(history, ids),
        runs.descendants(history, ids),
    )
    takers = [
        (stage.name, field)
        for stage in registry().stages.values()
        if stage.respond
        for field in describe(stage.settings).values()
        if field.required and field.runs
    ]
    for circle in circles:
        for stage, field in takers:
            if suitable := [run for run in circle if run.kind in field.runs]:
                done = [run for run in suitable if run.status == "done"]
                if not done:
                    raise ConfigError(f"{suitable[0].label} is not done; try it once it is.")
                subjects = lineage.subjects(history, done)
                return [Responder(stage, field.name, s.run.id, s.name) for s in subjects]
    raise ConfigError("there is no model to try here; mark one, or move to its experiment.")


def respond(history: History, responders: Sequence[Responder], text: str) -> list[Token | str]:
    """Each one's output, or its error. Imports the stage's code, which may be heavy."""
    planner, found = Planner(history), []
    for name, setting, run_id, _ in responders:
        stage = registry().stage(name)
        try:
            planned = planner.add(stage, {setting: run_id})
            found.append(resolve_name(str(stage.respond))(planned.settings, text))
        except WorkbenchError as error:
            found.append(str(error))
    return found
