"""Runs that a plugin's command adds to earlier ones, and to their experiments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple

from workbench.history import experiments, overview, parts, queue, runs, superseded
from workbench.history.database import History
from workbench.history.model import Member, Run
from workbench.plugins import registry
from workbench.recipes.expand import Node
from workbench.recipes.experiment import Plan
from workbench.recipes.lookup import Lookup
from workbench.recipes.parse import check_experiment_name, located
from workbench.recipes.plan import Planned, Planner, enqueue
from workbench.settings import Source
from workbench.stage import Addition, AdditionSettings, Command, Request


@dataclass(frozen=True, kw_only=True)
class AdditionPlan(Plan):
    """Its `name` is the addition's."""

    settings: AdditionSettings
    note: str
    experiments: list[str]
    """Those that were named, or that have the runs that were."""
    requests: list[tuple[Request, Run]]
    """For each step, what asked for it, and the run beside which it stands."""


class _Scope(NamedTuple):
    runs: list[Run]
    named: list[Run]
    experiments: list[str]


def _scope(history: History, references: Sequence[str]) -> _Scope:
    """What a command's arguments stand for, less what earlier commands added to experiments."""
    ids: set[int] = set()
    named, homes = [], []
    for text in references:
        if experiment := experiments.find(history, text):
            ids |= {member.run_id for member in experiments.members(history, experiment)}
            homes.append(experiment)
        else:
            named.append(run := runs.get(history, text))
            family = {made.id for made in superseded.current_descendants(history, [run])[run.id]}
            ids |= family
            homes += experiments.having(history, family)
    members = [member for home in homes for member in experiments.members(history, home)]
    ids -= {m.run_id for m in members if m.beside} - {m.run_id for m in members if not m.beside}
    return _Scope(runs.by_ids(history, ids), named, list(dict.fromkeys(e.name for e in homes)))


def _run_behind(history: History, source: Source) -> Run:
    return runs.with_digests(history, [source.digest])[0]


def _as_typed(history: History, value: Any) -> Any:
    """A request's value as the planner takes it."""
    if isinstance(value, list | tuple):
        return [_as_typed(history, item) for item in value]
    if isinstance(value, Request):
        return f"request {id(value)}"
    if not isinstance(value, Source):
        return value
    whole = _run_behind(history, value).id if value.run else value.path
    return f"{whole}{parts.suffix(value.digest)}"


def _step_name(addition: str, request: Request, beside: str) -> str:
    return f"{addition}/{beside}{request.suffix}"


def plan_addition(history: History, command: Command, given: Mapping[str, Any]) -> AdditionPlan:
    """Check everything that can be checked, and write nothing."""
    lookup, planner = Lookup(history), Planner(history)
    settings: AdditionSettings = lookup.settings(command.settings, given)
    scope = _scope(history, settings.runs)
    sources = ([lookup.sources.of(run) for run in found] for found in (scope.runs, scope.named))
    addition: Addition = resolve_name(command.run)(settings, *sources)
    with located("name"):
        check_experiment_name(addition.name)
    places = overview.places(history, (run.id for run in scope.runs))
    earlier: dict[str, Planned] = {}
    steps: dict[str, tuple[Node, Planned]] = {}
    requests = []
    for request in addition.requests:
        stage, beside = registry().stage(request.stage), _run_behind(history, request.beside)
        values = {name: _as_typed(history, value) for name, value in request.values.items()}
        place = places[beside.id].member if beside.id in places else Member(0, beside.label, "", {})
        name = _step_name(addition.name, request, place.step)
        node = Node.outside_recipe(name, stage, place.coordinates)
        planned = earlier[_as_typed(history, request)] = planner.add(
            stage, values, earlier=earlier, label=node.label, device=beside.wanted_device
        )
        if planned.fingerprint not in steps:
            steps[planned.fingerprint] = node, planned
            requests.append((request, beside))
    labels = {node.label: p.existing.id if p.existing else None for node, p in steps.values()}
    earlier_ones = (m for name in scope.experiments for m in experiments.additions(history, name))
    replaces = bool(experiments.replaced(earlier_ones, labels))
    notes = [addition.note, f"It supersedes the earlier {addition.name}." * replaces]
    return AdditionPlan(
        addition.name,
        "",
        (),
        list(steps.values()),
        settings=settings,
        note=" ".join(filter(None, notes)),
        experiments=scope.experiments,
        requests=requests,
    )


def submit_addition(history: History, plan: AdditionPlan) -> list[Run]:
    """Queue what is new or was interrupted. Returns a run for each step."""
    with history.writing():
        ids = [enqueue(history, planned) for _, planned in plan.steps]
        placed = set()
        for name in plan.experiments:
            last = experiments.get(history, name)
            members = experiments.members(history, last)
            added = [
                member.companion(run_id, _step_name(plan.name, request, member.step))
                for run_id, (request, beside) in zip(ids, plan.requests, strict=True)
                for member in members
                if member.run_id == beside.id and not member.beside
            ]
            own = [member for member in members if not member.beside]
            revised = experiments.revise(history, name, last.recipe, last.overrides, own, added)
            for member in experiments.members(history, revised):
                if member in added:
                    runs.give_name(history, member.run_id, f"{name}/{member.label}", shown=False)
                    placed.add(member.run_id)
        queue.want_alone(history, set(ids) - placed)
        queue.requeue(history, ids)
        return runs.listed(history, ids)
