"""The form of a plugin's command that adds runs to earlier ones."""

from collections.abc import Sequence
from typing import Any

from workbench.history.database import History
from workbench.recipes.additions import AdditionPlan, plan_addition, submit_addition
from workbench.settings import describe
from workbench.stage import Command
from workbench.tui.experiment_form import ExperimentForm, Explained
from workbench.views.catalog import SINGLE, Row
from workbench.views.command_lines import command, flags


def _addition(plan: Explained) -> AdditionPlan:
    assert isinstance(plan.plan, AdditionPlan)
    return plan.plan


class AdditionForm(ExperimentForm):
    def __init__(self, adder: Command, runs: Sequence[str]) -> None:
        fields = [f for f in describe(adder.settings).values() if f.name not in ("detach", "json")]
        super().__init__(f"{adder.name} · {adder.help}", fields, {"runs": list(runs) or None})
        self.adder = adder

    def command_for(self, values: dict[str, Any]) -> str:
        fields = (line.field for name, line in self.fields.lines.items() if name != "runs")
        return command(self.adder.name, *values.get("runs", ()), *flags(fields, values), "--detach")

    def plan(self, history: History, values: dict[str, Any]) -> Explained:
        plan = plan_addition(history, self.adder, values)
        return Explained(plan, [""] * len(plan.steps))

    def outcome(self, plan: Explained) -> str:
        return f"{super().outcome(plan)} {_addition(plan).note}".rstrip()

    def submit(self, history: History, plan: Explained, values: dict[str, Any]) -> Row:
        added, homes = submit_addition(history, _addition(plan)), _addition(plan).experiments
        return Row(homes[0]) if homes else Row(SINGLE, added[-1].id)
