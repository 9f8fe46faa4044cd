"""Planning a whole recipe, and queueing it as an experiment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from workbench.errors import ConfigError, suggest
from workbench.history import experiments, queue, runs
from workbench.history.database import History
from workbench.history.model import Experiment, Member
from workbench.recipes.expand import Node, expand, referent
from workbench.recipes.parse import OPTIONS, Recipe, load, located
from workbench.recipes.plan import Planned, Planner, enqueue
from workbench.settings import describe


@dataclass(frozen=True)
class Plan:
    """Every run that a recipe asks for, each after its inputs."""

    name: str
    text: str
    overrides: Sequence[str]
    steps: list[tuple[Node, Planned]]


def plan_recipe(
    history: History, recipe: str, overrides: Sequence[str] = (), force: bool = False
) -> Plan:
    """Check everything that can be checked, and write nothing."""
    loaded = load(recipe, overrides)
    planner = Planner(history)
    planned: dict[Node, Planned] = {}
    with located(recipe):
        for node in expand(loaded):
            with located(f"step {node.label}"):
                runs.check_name(f"{loaded.name}/{node.label}")
                planned[node] = planner.add(
                    node.step.stage,
                    _given(history, loaded, node),
                    earlier={
                        text: planned[to] for text, to in node.links.items() if not to.skipped
                    },
                    label=node.label,
                    force=force,
                    **{key: _option(node.values[key]) for key in OPTIONS if key in node.values},
                )
    return Plan(loaded.name, loaded.text, overrides, list(planned.items()))


def _option(value: Any) -> Any:
    return int(value) if str(value).isdecimal() else value


def _given(history: History, recipe: Recipe, node: Node) -> dict[str, Any]:
    """The node's settings, less its references to skipped variants."""
    skipped = {text for text, to in node.links.items() if to.skipped}
    given = {}
    for key, field in describe(node.step.stage.settings).items():
        value = node.values.get(key)
        if field.runs and value is not None:
            texts = [str(item) for item in (value if isinstance(value, list) else [value])]
            names = {text: referent(recipe, field, text) for text in texts}
            for text, name in names.items():
                known = name in node.links or field.files
                if not (known or runs.find(history, text) or runs.find(history, name)):
                    remedy = suggest(name, recipe.steps)
                    raise ConfigError(f"{key}: there is no step or run '{name}'; {remedy}")
            kept = [text for text in texts if names[text] not in skipped]
            value = kept if isinstance(value, list) else next(iter(kept), None)
        given[key] = value
    return given


def submit_plan(history: History, plan: Plan) -> Experiment:
    """Queue what is new or was interrupted, all at once or not at all."""
    members = []
    with history.writing(create=True):
        for node, planned in plan.steps:
            run_id = enqueue(history, planned)
            runs.give_name(history, run_id, f"{plan.name}/{node.label}", shown=False)
            members.append(Member(run_id, node.step.name, node.label, node.coordinates))
        queue.requeue(history, (member.run_id for member in members))
        return experiments.revise(history, plan.name, plan.text, plan.overrides, members)
