"""Start one run of any stage, from a form made of the stage's settings."""

from collections.abc import Mapping
from typing import Any, ClassVar

from textual.binding import Binding, BindingType

from workbench.history import runs
from workbench.history.database import History
from workbench.recipes.changes import require_consent
from workbench.recipes.plan import Planned, Planner, submit
from workbench.settings import describe
from workbench.stage import Stage
from workbench.tui.form import Form
from workbench.tui.jobs import app_of
from workbench.views.catalog import SINGLE, Row
from workbench.views.command_lines import command, flags
from workbench.views.launch_options import LaunchOptions, split_off, stage_fields
from workbench.views.text import one_line

_OUTCOMES = {
    "new": "A new run of {stage}.",
    "reuse": "Run {id} ({label}) matches and is reused.",
    "resume": "Run {id} ({label}) matches and is resumed.",
    "wait": "Run {id} ({label}) matches and is already queued.",
}


class StageForm(Form[Planned]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+t", "preview", "preview", tooltip="See what these settings feed the model"),
    ]

    def __init__(self, stage: Stage, values: Mapping[str, Any], heading: str = "") -> None:
        fields = sorted(
            stage_fields(stage, LaunchOptions),
            key=lambda field: (not field.required, not field.is_input),
        )
        super().__init__(heading or f"{stage.name} · {stage.help}", fields, values)
        self.stage = stage

    def command_for(self, values: dict[str, Any]) -> str:
        fields = (line.field for line in self.fields.lines.values())
        return command(self.stage.name, *flags(fields, values), "--detach")

    def plan(self, history: History, values: dict[str, Any]) -> Planned:
        given, options = split_off(LaunchOptions, values)
        if options.name is not None:
            runs.check_name(options.name)
        planned = Planner(history).add(
            self.stage, given, force=options.force, device=options.device, threads=options.threads
        )
        require_consent(planned)
        return planned

    def show_plan(self, plan: Planned | None) -> None:
        for name, field in describe(self.stage.settings).items():
            line = self.fields.lines[name]
            if field.default is None and not field.is_input:
                line.hint(getattr(plan.settings, name) if plan and not line.entry.value else None)

    def outcome(self, plan: Planned) -> str:
        run = plan.existing
        facts = {"id": run.id, "label": run.label} if run else {}
        return one_line(_OUTCOMES[plan.action].format(stage=self.stage.name, **facts))

    def submit(self, history: History, plan: Planned, values: dict[str, Any]) -> Row:
        return Row(SINGLE, submit(history, plan, values.get("name")).id)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "preview" or self.stage.preview is not None

    def action_preview(self) -> None:
        from workbench.tui.preview import PreviewScreen
        from workbench.views.previews import Trial

        if (values := self.fields.values()) is None:
            app_of(self).tell("Mend the marked lines first.")
        else:
            trial = Trial(self.stage.name, "", split_off(LaunchOptions, values)[0])
            self.app.push_screen(PreviewScreen([trial]), self.fields.fill)
