"""A form that starts an experiment, above the runs that it would make and reuse, and why."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult

from workbench.errors import ConfigError
from workbench.history.database import History
from workbench.recipes.experiment import Plan, submit_plan
from workbench.settings import Field
from workbench.tui.form import Form
from workbench.tui.rows import Lines
from workbench.views.catalog import Row
from workbench.views.layout import fitted
from workbench.views.plans import ACTIONS, headline
from workbench.views.text import one_line

_SIGNS = {
    "new": ("+ ", "cyan"),
    "reuse": ("✓ ", "green"),
    "resume": ("▶ ", "yellow"),
    "wait": ("· ", "dim"),
}


class Explained(NamedTuple):
    plan: Plan
    reasons: list[str]


class ExperimentForm(Form[Explained]):
    def __init__(self, heading: str, fields: Iterable[Field], values: Mapping[str, Any]) -> None:
        super().__init__(heading, fields, values)
        self.steps = Lines(classes="pane")
        self.steps.border_title = "Plan"
        self.steps.when_empty = "The runs appear here once they can be planned."

    def bare_plan(self, history: History, values: dict[str, Any]) -> Plan:
        raise NotImplementedError

    def beneath(self) -> ComposeResult:
        yield self.steps

    def plan(self, history: History, values: dict[str, Any]) -> Explained:
        plan = self.bare_plan(history, values)
        return Explained(plan, plan.reasons(history))

    def show_plan(self, plan: Explained | None) -> None:
        steps = list(zip(plan.plan.steps, plan.reasons, strict=True)) if plan else []
        width = max((cell_len(node.label) for (node, _), _ in steps), default=0) + 2
        lines = []
        for (node, planned), why in steps:
            run = f" run {planned.existing.id}" if planned.existing else ""
            label = fitted(Text(one_line(node.label)), width)
            stage, action = f"{planned.stage.name:<10} ", ACTIONS[planned.action] + run
            lines.append(Text.assemble(_SIGNS[planned.action], label, (stage, "dim"), action))
            lines += [Text(f"    {one_line(why)}", "dim")] * bool(why)
        self.steps.show(lines)

    def outcome(self, plan: Explained) -> str:
        return one_line(f"{plan.plan.name} has {headline(plan.plan)}.")

    def objection(self, plan: Explained) -> str:
        try:
            plan.plan.require_consent()
        except ConfigError as error:
            return one_line(f"✗ {error}")
        return ""

    def submit(self, history: History, plan: Explained, values: dict[str, Any]) -> Row:
        return Row(submit_plan(history, plan.plan).name)
