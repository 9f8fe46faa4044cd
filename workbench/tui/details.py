"""One run in full: what went wrong, its results, inputs and settings, and how to ask for it."""

from typing import ClassVar

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Size

from workbench import records
from workbench.history import runs
from workbench.history.database import History
from workbench.history.model import Run
from workbench.plugins import registry
from workbench.recipes.as_typed import asked_for
from workbench.settings import describe
from workbench.tui.canvas import Canvas, Drawing, empty
from workbench.tui.jobs import app_of
from workbench.tui.page import Page
from workbench.tui.tables import tables_of
from workbench.views import log_file
from workbench.views.command_lines import command, flags
from workbench.views.details import sections
from workbench.views.layout import labelled
from workbench.views.states import STYLES, SYMBOLS
from workbench.views.text import clean, one_line, value_text

_LAST_LINES = 8


class DetailsScreen(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("t", "tables", "tables", tooltip="Browse the run's tables"),
        Binding("y", "copy", "copy command", tooltip="Copy the command that asks for this run"),
    ]

    def __init__(self, run_id: int) -> None:
        super().__init__()
        self.run_id = run_id
        self.command = ""
        self.canvas = Canvas(self._draw, f"Run {run_id}")

    def panes(self) -> ComposeResult:
        yield self.canvas

    def on_mount(self) -> None:
        self.watch(self.app, "catalog", self.canvas.redraw, init=False)

    def _draw(self, history: History, size: Size) -> Drawing:
        if (run := runs.find(history, self.run_id)) is None:
            return empty("This run was deleted. Press escape to go back.")
        cause = f": {clean(run.cause)}" if run.cause else ""
        parts: list[RenderableType] = [
            Text(f"{SYMBOLS[run.status]} {run.status}{cause}", STYLES[run.status])
        ]
        for heading, body in self._sections(history, run).items():
            parts += [Text(), Text(heading, "bold"), Padding(body, (0, 0, 0, 2))]
        return Drawing(Group(*parts), one_line(run.label))

    def _sections(self, history: History, run: Run) -> dict[str, RenderableType]:
        found: dict[str, RenderableType] = {}
        if run.status in ("failed", "lost") and (size := log_file.size(run.log)):
            last = log_file.lines_before(run.log, size, _LAST_LINES)
            found["end of the log"] = Text("\n".join(last))
        for heading, entries in sections(history, run).items():
            rows = [(Text(key, "dim"), Text(value_text(value))) for key, value in entries.items()]
            found[heading] = labelled(rows)
            if heading == "results" and (names := records.names(run.folder, records.Table)):
                found["tables (press t)"] = Text(one_line(", ".join(names)))
        if stage := registry().stages.get(run.stage):
            values = asked_for(history, stage, run)
            self.command = command(run.stage, *flags(describe(stage.settings).values(), values))
            found["command"] = Text(one_line(self.command))
        return found

    def action_tables(self) -> None:
        app_of(self).opener.ask(
            lambda history: tables_of(history, runs.get(history, self.run_id)),
            lambda make: self.is_active and self.app.push_screen(make()),
        )

    def action_copy(self) -> None:
        app_of(self).copy(self.command)
