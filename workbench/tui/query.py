"""Ask the history a question in SQL, which can only read."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup
from textual.content import Content
from textual.widgets import Static

from workbench.history.query import query
from workbench.records import Table
from workbench.tui.dialogs import Entry
from workbench.tui.jobs import Reader, app_of, explain
from workbench.tui.tables import TablePage

MAX_ROWS = 10_000
MAX_SECONDS = 10
_EXAMPLES = (
    "SELECT type, name, sql FROM sqlite_schema WHERE type IN ('table', 'view')",
    "SELECT * FROM experiment_hours",
    "SELECT name, direction, test_set, bleu, chrf FROM best_bleu",
)


class Statement(Entry):
    """Remembers what was asked, beginning with a few examples."""

    HEADING = "SQL"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "run", tooltip="Run the statement"),
        Binding("up", "recall(-1)", "earlier", tooltip="Recall an earlier statement or an example"),
        Binding("down", "recall(1)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(placeholder="SELECT … FROM runs")
        self.select_on_focus = False
        self._earlier = list(_EXAMPLES)
        self._position = len(self._earlier)

    def remember(self) -> None:
        self._earlier = [*(sql for sql in self._earlier if sql != self.value), self.value]
        self._position = len(self._earlier) - 1

    def action_recall(self, step: int) -> None:
        self._position = max(0, min(self._position + step, len(self._earlier)))
        self.value = [*self._earlier, ""][self._position]
        self.action_end()


class QueryScreen(TablePage):
    def __init__(self) -> None:
        super().__init__()
        self.statement = Statement()
        self.said = ""
        self._status = Static()
        self._asker = Reader(self)
        self.list.border_title = "Result"
        self.list.when_empty = (
            "Type a statement and press enter, or press up for examples. Tables include runs, "
            "inputs, metrics and scores; tab moves down to the result."
        )

    def panes(self) -> ComposeResult:
        box = VerticalGroup(self.statement, self._status, classes="pane", id="statement")
        box.border_title = "Query · read-only"
        self._say("")
        yield box
        yield from super().panes()

    def _say(self, text: str, style: str = "") -> None:
        self.said = text
        self._status.update(Content.styled(text, style))
        self._status.display = bool(text)

    def on_input_submitted(self) -> None:
        if sql := self.statement.value.strip():
            self.statement.remember()
            self._say("Running…", "dim")
            self._asker.ask(
                lambda history: query(history, sql, first=MAX_ROWS + 1, seconds=MAX_SECONDS),
                self._answered,
                lambda error: self._say(f"✗ {explain(error)}", "$error"),
            )

    def _answered(self, table: Table) -> None:
        more = f"Only the first {MAX_ROWS:,} rows are here; `workbench query` prints all."
        self._say(more if len(table.rows) > MAX_ROWS else "", "dim")
        heading = "Result" + " · may include synthetic runs" * bool(app_of(self).catalog.synthetic)
        self.show(Table(table.columns or ["result"], table.rows[:MAX_ROWS]), heading)
