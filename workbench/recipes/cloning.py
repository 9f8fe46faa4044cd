"""A copy of a run with other settings, and of all that was made from it, as a new experiment."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from workbench.errors import ConfigError
from workbench.history import experiments, overview, superseded
from workbench.history.database import History
from workbench.history.model import Experiment, Run
from workbench.plugins import registry
from workbench.recipes.as_typed import asked_for, words
from workbench.recipes.expand import Node
from workbench.recipes.experiment import Plan
from workbench.recipes.parse import check_experiment_name, located
from workbench.recipes.plan import Planned, Planner
from workbench.settings import describe

_NAME_LENGTH = 80
_TEXT = "# A clone of run {} and of the runs made from it.\n"
"""What stands for a clone's recipe."""


def assignments(changes: Mapping[str, Any]) -> list[str]:
    """As `--set` takes them."""

    def typed(value: Any) -> str:
        return json.dumps(words(value)) if isinstance(value, list | tuple) else words(value)[0]

    return [f"{key}={'' if value is None else typed(value)}" for key, value in changes.items()]


def origin_of(experiment: Experiment) -> int | None:
    """The id of the run that was cloned, if the experiment is a clone."""
    match = re.fullmatch(_TEXT.format(r"(\d+)"), experiment.recipe)
    return int(match[1]) if match else None


def _default_name(origin: Run, overrides: list[str]) -> str:
    """Other changes get another name, lest they supersede this clone."""
    whole = "-".join([f"{origin.stage}{origin.id}", *overrides])
    if len(whole) <= _NAME_LENGTH:
        return whole.replace("/", "_")
    mark = hashlib.sha256(json.dumps(whole).encode()).hexdigest()[:6]
    return f"{whole[: _NAME_LENGTH - len(mark) - 1]}-{mark}".replace("/", "_")


def _swept(history: History, origin: Run, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The new values on any axes along which experiments sweep the settings that change."""
    steps = {
        member.step
        for experiment in experiments.having(history, [origin.id])
        for member in experiments.members(history, experiment)
        if member.run_id == origin.id
    }
    fields = describe(registry().stage(origin.stage).settings)
    values = {
        key: "default" if value is None else fields[key].convert(value)
        for key, value in changes.items()
        if key in fields
    }
    return {
        f"{step}.{key}": list(value) if isinstance(value, tuple) else value
        for step in steps
        for key, value in values.items()
    }


def plan_clone(
    history: History, origin: Run, changes: Mapping[str, Any], name: str | None = None
) -> Plan:
    """A change to `None` unsets a setting.

    Each copy takes the place that its original has, but for the swept values that change.
    """
    if not changes:
        raise ConfigError(f"change a setting of {origin.label}, or the copy is the same run.")
    overrides = assignments(changes)
    name = _default_name(origin, overrides) if name is None else name
    check_experiment_name(name)
    if (last := experiments.find(history, name)) and origin_of(last) != origin.id:
        raise ConfigError(f"name: {name} is another experiment; choose a new name.")

    family = superseded.current_descendants(history, [origin])[origin.id]
    places = overview.places(history, (run.id for run in family))
    planner, swept = Planner(history, name), _swept(history, origin, changes)
    copies: dict[str, Planned] = {}
    nodes: dict[int | None, Node] = {}
    before: dict[str, Run] = {}
    for run in family:
        stage, place = registry().stage(run.stage), places.get(run.id)
        step, where = (place.member.step, place.member.coordinates) if place else (run.stage, {})
        where = {axis: swept.get(axis, value) for axis, value in where.items()}
        node = Node.outside_recipe(step, stage, where)
        if node.label in before:
            node = Node.outside_recipe(step, stage, where | {"clone.of": run.id})
        given = asked_for(history, stage, run) | (dict(changes) if run.id == origin.id else {})
        with located(f"the copy of {run.label}") if copies else nullcontext():
            copies[str(run.id)] = planner.add(
                stage, given, earlier=copies, label=node.label, device=run.wanted_device
            )
        nodes[run.id], before[node.label] = node, run
    steps = [(nodes[run.id], copies[str(run.id)]) for run in family]
    beside = {
        nodes[run_id]: nodes[place.member.beside]
        for run_id, place in places.items()
        if place.member.beside in nodes
    }
    return Plan(name, _TEXT.format(origin.id), overrides, steps, before, beside=beside)
