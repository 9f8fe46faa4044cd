"""Start a recipe: its parameters and overrides, and the runs that it would make and reuse."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import MISSING
from typing import Any

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult

from workbench.history.database import History
from workbench.recipes.experiment import Plan, plan_recipe, submit_plan
from workbench.settings import Field
from workbench.tui.fields import plain_field
from workbench.tui.form import Form
from workbench.tui.rows import Lines
from workbench.views.catalog import Row
from workbench.views.command_lines import command
from workbench.views.layout import fitted
from workbench.views.text import one_line, plural

_ACTIONS = {
    "new": ("+", "new", "cyan"),
    "reuse": ("✓", "reused", "green"),
    "resume": ("▶", "resumed", "yellow"),
    "wait": ("·", "already queued", "dim"),
}
_SET, _FORCE = "--set", "--force"


def _parameter(name: str, default: Any) -> Field:
    if default == "":
        return plain_field(name, MISSING, "a parameter with no default", files=True, folders=True)
    shown = json.dumps(default, default=str) if isinstance(default, list | dict) else default
    return plain_field(name, shown, "a parameter of the recipe")


class RecipeForm(Form[Plan]):
    def __init__(self, recipe: str, parameters: Mapping[str, Any]) -> None:
        own = {
            "name": plain_field("name", None, "the experiment's name", metavar="as in the recipe")
        }
        fields = [
            *(_parameter(name, default) for name, default in parameters.items()),
            *(field for name, field in own.items() if name not in parameters),
            plain_field(_SET, (), "changes to steps", many=True, metavar="STEP.KEY=VALUE …"),
            plain_field(_FORCE, False, "make new runs even where finished ones match", type=bool),
        ]
        super().__init__(f"Recipe {recipe}", fields, {})
        self.recipe = recipe
        self.steps = Lines(classes="pane")
        self.steps.border_title = "Plan"
        self.steps.when_empty = "The runs appear here once the recipe can be planned."

    def beneath(self) -> ComposeResult:
        yield self.steps

    def _request(self, values: dict[str, Any]) -> tuple[list[str], bool]:
        named = [f"{name}={value}" for name, value in values.items() if name not in (_SET, _FORCE)]
        force = self.fields.lines[_FORCE].field.convert(values.get(_FORCE, False))
        return [*named, *values.get(_SET, ())], force

    def command_for(self, values: dict[str, Any]) -> str:
        overrides, force = self._request(values)
        sets = [word for override in overrides for word in (_SET, override)]
        return command("run", self.recipe, *sets, *[_FORCE] * force, "--detach")

    def plan(self, history: History, values: dict[str, Any]) -> Plan:
        return plan_recipe(history, self.recipe, *self._request(values))

    def show_plan(self, plan: Plan | None) -> None:
        steps = plan.steps if plan else []
        width = max((cell_len(node.label) for node, _ in steps), default=0) + 2
        lines = []
        for node, planned in steps:
            symbol, word, style = _ACTIONS[planned.action]
            run = f" run {planned.existing.id}" if planned.existing else ""
            label = fitted(Text(one_line(node.label)), width)
            stage = f"{planned.stage.name:<10} "
            lines.append(Text.assemble((f"{symbol} ", style), label, (stage, "dim"), word + run))
        self.steps.show(lines)

    def outcome(self, plan: Plan) -> str:
        counts = Counter({p.fingerprint: p.action for _, p in plan.steps}.values())
        parts = (f"{counts[key]} {_ACTIONS[key][1]}" for key in counts)
        return one_line(f"{plan.name} has {plural(counts.total(), 'run')}: {', '.join(parts)}.")

    def submit(self, history: History, plan: Plan, values: dict[str, Any]) -> Row:
        return Row(submit_plan(history, plan).name)
