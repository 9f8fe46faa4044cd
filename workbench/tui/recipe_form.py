"""Start a recipe, with its parameters and overrides."""

import json
from collections.abc import Mapping
from dataclasses import MISSING
from typing import Any, get_args

from workbench.history.database import History
from workbench.recipes.experiment import Plan, Upgrade, plan_recipe
from workbench.settings import Field
from workbench.tui.experiment_form import ExperimentForm
from workbench.tui.fields import plain_field
from workbench.views.command_lines import command, set_flags

_OWN = _SET, _FORCE, _UPGRADE = "--set", "--force", "--upgrade"


def _parameter(name: str, default: Any) -> Field:
    if default == "":
        return plain_field(name, MISSING, "a parameter with no default", files=True, folders=True)
    if default is None:
        return plain_field(name, None, "a parameter of the recipe", metavar="by the amount of text")
    shown = json.dumps(default, default=str) if isinstance(default, list | dict) else default
    return plain_field(name, shown, "a parameter of the recipe")


class RecipeForm(ExperimentForm):
    def __init__(self, recipe: str, parameters: Mapping[str, Any]) -> None:
        own = {
            "name": plain_field("name", None, "the experiment's name", metavar="as in the recipe")
        }
        fields = [
            *(_parameter(name, default) for name, default in parameters.items()),
            *(field for name, field in own.items() if name not in parameters),
            plain_field(_SET, (), "changes to steps", many=True, metavar="STEP.KEY=VALUE …"),
            plain_field(_FORCE, False, "make new runs even where finished ones match", type=bool),
            plain_field(
                _UPGRADE, None, "for runs that an upgrade has outdated", choices=get_args(Upgrade)
            ),
        ]
        super().__init__(f"Recipe {recipe}", fields, {})
        self.recipe = recipe

    def _request(self, values: dict[str, Any]) -> tuple[list[str], bool, Upgrade | None]:
        named = [f"{name}={value}" for name, value in values.items() if name not in _OWN]
        force = self.fields.lines[_FORCE].field.convert(values.get(_FORCE, False))
        return [*named, *values.get(_SET, ())], force, values.get(_UPGRADE)

    def command_for(self, values: dict[str, Any]) -> str:
        overrides, force, upgrade = self._request(values)
        choices = [_FORCE] * force + ([_UPGRADE, upgrade] if upgrade else [])
        return command("run", self.recipe, *set_flags(overrides), *choices, "--detach")

    def bare_plan(self, history: History, values: dict[str, Any]) -> Plan:
        return plan_recipe(history, self.recipe, *self._request(values))
