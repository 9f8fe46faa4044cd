"""A copy of a run with other settings, and of all that was made from it, as a new experiment."""

import json
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from workbench.errors import ConfigError
from workbench.history import experiments, overview, superseded
from workbench.history.database import History
from workbench.history.model import Run
from workbench.plugins import registry
from workbench.recipes.expand import Node
from workbench.recipes.experiment import Plan
from workbench.recipes.parse import Step, check_experiment_name, located
from workbench.recipes.plan import Planned, Planner
from workbench.views.command_lines import asked_for, words

_NAME_LENGTH = 80


def assignments(changes: Mapping[str, Any]) -> list[str]:
    """As `--set` takes them."""

    def typed(value: Any) -> str:
        return json.dumps(words(value)) if isinstance(value, list | tuple) else words(value)[0]

    return [f"{key}={'' if value is None else typed(value)}" for key, value in changes.items()]


def plan_clone(
    history: History, origin: Run, changes: Mapping[str, Any], name: str | None = None
) -> Plan:
    """A change to `None` unsets a setting. Each copy takes the place that its original has."""
    if not changes:
        raise ConfigError(f"change a setting of {origin.label}, or the copy is the same run.")
    overrides = assignments(changes)
    if name is None:
        name = "-".join([f"{origin.stage}{origin.id}", *overrides]).replace("/", "_")[:_NAME_LENGTH]
    check_experiment_name(name)
    text = f"# A clone of run {origin.id} and of the runs made from it.\n"
    if (last := experiments.find(history, name)) and last.recipe != text:
        raise ConfigError(f"name: {name} is another experiment; choose a new name.")
    family = superseded.current_descendants(history, [origin])[origin.id]
    places = overview.places(history, (run.id for run in family))
    planner = Planner(history)
    copies: dict[str, Planned] = {}
    steps, before = [], {}
    for run in family:
        stage, place = registry().stage(run.stage), places.get(run.id)
        step, where = (place.member.step, place.member.coordinates) if place else (run.stage, {})
        node = Node(Step(step, stage, {}, {}, step, {}), "", where, {}, {})
        if node.label in before:
            node = Node(node.step, "", where | {"clone.of": run.id}, {}, {})
        given = asked_for(history, stage, run) | (dict(changes) if run.id == origin.id else {})
        with located(f"the copy of {run.label}") if copies else nullcontext():
            planned = planner.add(
                stage, given, earlier=copies, label=node.label, device=run.wanted_device
            )
        copies[str(run.id)], before[node.label] = planned, run
        steps.append((node, planned))
    return Plan(name, text, overrides, steps, before)
