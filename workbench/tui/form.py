"""What the launch forms share: fields, a plan made while one types, and the command line."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Static

from workbench.history import superseded
from workbench.history.database import History
from workbench.history.model import Run
from workbench.settings import Field
from workbench.tui.bars import Keys
from workbench.tui.fields import Fields
from workbench.tui.jobs import Reader, after_pause, app_of, explain, perform
from workbench.views.catalog import Row
from workbench.views.text import one_line
from workbench.workers.control import ensure_worker

TYPING_PAUSE = 0.3


class Launched(NamedTuple):
    row: Row
    outcome: str
    command: str
    superseded: list[Run]


class Form[Plan](Screen[Launched | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "start", "start", tooltip="Queue the work and start a worker"),
        Binding("ctrl+y", "copy", "copy command", tooltip="Copy the equivalent command line"),
        Binding("escape", "back", "cancel", tooltip="Leave without starting anything"),
    ]

    def __init__(self, heading: str, fields: Iterable[Field], values: Mapping[str, Any]) -> None:
        super().__init__()
        self.fields = Fields(fields, values)
        self.fields.add_class("pane").border_title = Content(one_line(heading))
        self.command = ""
        self.verdict = ""
        self._explanation = Static(id="explanation")
        self._verdict = Static(id="verdict")
        self._command = Static(id="command")
        self._planner = Reader(self)
        self._starting = False

    def command_for(self, values: dict[str, Any]) -> str:
        raise NotImplementedError

    def plan(self, history: History, values: dict[str, Any]) -> Plan:
        """Check everything and write nothing. Called in a thread."""
        raise NotImplementedError

    def show_plan(self, plan: Plan | None) -> None:
        """`None` takes away a plan that no longer holds."""
        raise NotImplementedError

    def outcome(self, plan: Plan) -> str:
        raise NotImplementedError

    def objection(self, plan: Plan) -> str:
        """What is still to be decided before a sound plan can start."""
        return ""

    def submit(self, history: History, plan: Plan, values: dict[str, Any]) -> Row:
        """Called in a thread."""
        raise NotImplementedError

    def beneath(self) -> ComposeResult:
        yield from ()

    def compose(self) -> ComposeResult:
        yield self.fields
        yield self._explanation
        yield from self.beneath()
        yield self._verdict
        yield self._command
        yield Keys()

    def on_mount(self) -> None:
        self._check()

    def on_resize(self) -> None:
        self.set_class(self.size.width >= 120, "wide")

    def on_descendant_focus(self) -> None:
        line = self.fields.focused_line
        self._explanation.update(Content(one_line(line.explanation()) if line else ""))

    def on_input_changed(self) -> None:
        self.on_descendant_focus()
        after_pause(self, TYPING_PAUSE, self._check)

    def _say(self, text: str, style: str) -> None:
        self.verdict = text
        self._verdict.update(Content.styled(text, style))

    def _complete_values(self) -> dict[str, Any] | None:
        values = self.fields.values()
        self.command = "" if values is None else self.command_for(values)
        self._command.update(Content(one_line(self.command and f"$ {self.command}")))
        if values is None:
            self._say("✗ Mend the marked lines.", "$error")
        else:
            required = (name for name, line in self.fields.lines.items() if line.field.required)
            if not (missing := [name for name in required if name not in values]):
                return values
            self._say(f"Fill in {', '.join(missing)}.", "$warning")
        self.show_plan(None)
        return None

    def _check(self) -> None:
        if self._starting or (values := self._complete_values()) is None:
            return
        typed = self.fields.typed

        def planned(plan: Plan) -> None:
            if typed == self.fields.typed and not self._starting:
                self.show_plan(plan)
                if objection := self.objection(plan):
                    self._say(objection, "$warning")
                else:
                    self._say(f"✓ {self.outcome(plan)} Press ctrl+s to start.", "$success")

        def refused(error: Exception) -> None:
            if typed == self.fields.typed and not self._starting:
                self._refused(error)

        self._say("Checking the inputs…", "dim")
        self._planner.ask(lambda history: self.plan(history, values), planned, refused)

    def _refused(self, error: Exception) -> None:
        self._starting = False
        self.show_plan(None)
        self.fields.blame(explain(error))
        self._say(f"✗ {explain(error)}", "$error")

    def action_start(self) -> None:
        if self._starting or (values := self._complete_values()) is None:
            return
        command = self.command

        def start(history: History) -> Launched:
            plan = self.plan(history, values)  # again, since files and runs may have changed
            row = self.submit(history, plan, values)
            ensure_worker(history)
            return Launched(row, self.outcome(plan), command, superseded.active(history, row.group))

        self._starting = True
        self._say("Starting…", "dim")
        perform(self, start, self._started, self._refused)

    def _started(self, launched: Launched) -> None:
        while self.app.screen is not self:  # help or a picker, opened in the meantime
            self.app.pop_screen()
        self.dismiss(launched)

    def action_copy(self) -> None:
        app_of(self).copy(self.command)

    def action_back(self) -> None:
        if not self._starting:
            self.dismiss(None)
