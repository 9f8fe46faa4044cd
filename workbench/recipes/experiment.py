"""Planning a whole recipe, and queueing it as an experiment."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from workbench.errors import ConfigError, suggest
from workbench.history import experiments, queue, runs, superseded
from workbench.history.database import History
from workbench.history.model import Experiment, Member, Run
from workbench.recipes.changes import Changes
from workbench.recipes.expand import Node, expand, referent
from workbench.recipes.parse import OPTIONS, Recipe, load, located
from workbench.recipes.plan import Planned, Planner, enqueue
from workbench.recipes.upgrades import Upgrades
from workbench.settings import describe

Upgrade = Literal["keep", "redo"]


@dataclass(frozen=True)
class Plan:
    """Every run that a recipe asks for, each after its inputs."""

    name: str
    text: str
    overrides: Sequence[str]
    steps: list[tuple[Node, Planned]]
    before: dict[str, Run] = field(default_factory=dict)
    """By label, the run that had each place."""
    unasked: list[Run] = field(default_factory=list)
    """Finished training that an upgrade would redo, and about which nobody has decided."""
    sized: dict[str, Any] = field(default_factory=dict)
    """The parameters that were chosen by the amount of text."""
    beside: dict[Node, Node] = field(default_factory=dict)
    """The steps that are additions, each with the one beside which it stands."""

    def reasons(self, history: History) -> list[str]:
        """For each step, why it is new, or what to know of the run that it reuses."""
        changes = Changes(history)
        return [changes.reason(p, self.before.get(node.label)) for node, p in self.steps]

    def superseding(self, history: History) -> list[Run]:
        """The queued and running runs that nobody would need once this is submitted."""
        digests = [s.digest for _, p in self.steps for s in (p.source, *p.inputs) if s.run]
        keeping = {run.id for run in runs.with_digests(history, digests)}
        keeping |= {
            m.run_id for m in experiments.additions(history, self.name) if m.beside in keeping
        }
        return superseded.active(history, self.name, keeping)

    def require_consent(self) -> None:
        if self.unasked:
            first, others = self.unasked[0], len(self.unasked) - 1
            raise ConfigError(
                f"an upgrade would redo the finished training of run {first.id} ({first.label})"
                f"{f' and {others} more' * (others > 0)}; choose --upgrade keep or --upgrade redo."
            )


def plan_recipe(
    history: History,
    recipe: str,
    overrides: Sequence[str] = (),
    force: bool = False,
    upgrade: Upgrade | None = None,
) -> Plan:
    """Check everything that can be checked, and write nothing."""
    loaded = load(recipe, overrides)
    upgrades = Upgrades(history, loaded, overrides)
    planner = Planner(history, loaded.name)
    planned: dict[Node, Planned] = {}
    unasked = {}
    pins: set[tuple[str, str]] = set()
    with located(recipe):
        for node in expand(loaded):
            with located(f"step {node.label}"):
                runs.check_name(f"{loaded.name}/{node.label}")
                if "pin" in node.values:
                    planned[node] = planner.pin(node.step.stage, _pinned(history, node, pins))
                    continue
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
                old = None if force else upgrades.displaced(node, planned[node])
                if old and upgrade == "keep":
                    planned[node] = planner.pin(node.step.stage, old)
                elif old and not (upgrade or planned[node].existing) and node.step.stage.resumable:
                    unasked[old.id] = old
    steps = list(planned.items())
    before = {
        node.label: run
        for node in planned
        if (run := upgrades.before.get(node.label)) and run.stage == node.step.stage.name
    }
    return Plan(
        loaded.name, loaded.text, overrides, steps, before, list(unasked.values()), loaded.sized
    )


def _pinned(history: History, node: Node, used: set[tuple[str, str]]) -> Run:
    """A pin names a run, or an experiment whose run in the same place is meant."""
    pin = str(node.values["pin"])
    if experiments.find(history, pin):
        held = {member.label: run for member, run in experiments.placed(history, pin)}
        return held.get(node.label) or runs.get(history, f"{pin}/{node.label}")
    if (node.step.name, pin) in used:
        raise ConfigError(
            f"run {pin} cannot stand for several seeds or variants; "
            "pin each variant, or pin the step to an experiment's name."
        )
    used.add((node.step.name, pin))
    return runs.get(history, pin)


def _option(value: Any) -> Any:
    return int(value) if str(value).isdecimal() else value


def _given(history: History, recipe: Recipe, node: Node) -> dict[str, Any]:
    """The node's settings, less its references to skipped variants."""
    skipped = {text for text, to in node.links.items() if to.skipped}
    given = {}
    for key, declared in describe(node.step.stage.settings).items():
        value = node.values.get(key)
        if declared.runs and value is not None:
            texts = [str(item) for item in (value if isinstance(value, list) else [value])]
            names = {text: referent(recipe, declared, text) for text in texts}
            for text, name in names.items():
                known = name in node.links or declared.files
                if not (known or runs.find(history, text) or runs.find(history, name)):
                    remedy = suggest(name, recipe.steps)
                    raise ConfigError(f"{key}: there is no step or run '{name}'; {remedy}")
            kept = [text for text in texts if names[text] not in skipped]
            value = kept if isinstance(value, list) else next(iter(kept), None)
        given[key] = value
    return given


def submit_plan(history: History, plan: Plan) -> Experiment:
    """Queue what is new or was interrupted, all at once or not at all."""
    plan.require_consent()
    own: list[Member] = []
    added: list[Member] = []
    with history.writing(create=True):
        ids = {node: enqueue(history, planned) for node, planned in plan.steps}
        for node, run_id in ids.items():
            runs.give_name(history, run_id, f"{plan.name}/{node.label}", shown=False)
            beside = ids[plan.beside[node]] if node in plan.beside else None
            member = Member(run_id, node.step.name, node.label, node.coordinates, beside)
            (added if beside else own).append(member)
        revised = experiments.revise(history, plan.name, plan.text, plan.overrides, own, added)
        queue.requeue(history, (member.run_id for member in experiments.members(history, revised)))
        return revised
