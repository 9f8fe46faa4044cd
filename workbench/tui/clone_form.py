"""Change a run's settings, and redo it with all that was made from it."""

from collections.abc import Mapping
from typing import Any

from workbench.history.database import History
from workbench.history.model import Run
from workbench.recipes.cloning import assignments, plan_clone
from workbench.recipes.experiment import Plan
from workbench.settings import describe
from workbench.stage import Stage
from workbench.tui.experiment_form import ExperimentForm
from workbench.tui.fields import plain_field
from workbench.views.command_lines import command, set_flags


class CloneForm(ExperimentForm):
    def __init__(self, run: Run, stage: Stage, values: Mapping[str, Any]) -> None:
        name = plain_field("name", None, "the new experiment's name", metavar="after the changes")
        heading = f"A copy of {run.label} and of the runs made from it"
        super().__init__(heading, [name, *describe(stage.settings).values()], values)
        self.origin, self._begun = run, values

    def _changes(self, values: dict[str, Any]) -> dict[str, Any]:
        keys = (key for key in self.fields.lines if key != "name")
        return {key: values.get(key) for key in keys if values.get(key) != self._begun.get(key)}

    def command_for(self, values: dict[str, Any]) -> str:
        sets = set_flags(assignments(self._changes(values)))
        name = ["--name", values["name"]] if "name" in values else []
        return command("clone", self.origin.id, *sets, *name, "--detach")

    def bare_plan(self, history: History, values: dict[str, Any]) -> Plan:
        return plan_clone(history, self.origin, self._changes(values), values.get("name"))
