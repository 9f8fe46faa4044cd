"""Browse a run's tables, such as a lexicon: search, sort, and the whole of the current row."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size

from workbench.errors import DataError
from workbench.history import overview, runs
from workbench.history.database import History
from workbench.history.model import Run
from workbench.records import Cell, Table
from workbench.tui.canvas import Canvas, Drawing, empty
from workbench.tui.dialogs import Prompt
from workbench.tui.jobs import app_of
from workbench.tui.page import Page
from workbench.tui.panes import after
from workbench.tui.rows import Rows
from workbench.views import lineage, stored, tables
from workbench.views.text import one_line, plural

LEXICON = "lexicon"


class TableRows(Rows):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "sideways(-1)", show=False),
        Binding("right,l", "sideways(1)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(classes="pane")
        self.rows: Sequence[Sequence[Cell]] = ()
        self.grid = tables.Grid({}, (), 0)

    def show(self, grid: tables.Grid, rows: Sequence[Sequence[Cell]], cursor: int) -> None:
        self.grid, self.rows = grid, rows
        self.header = grid.header() if rows else None
        self.reset(len(rows), cursor, grid.width if rows else 0)
        self.move_to(cursor)

    def line(self, index: int, width: int) -> Text:
        return self.grid.line(self.rows[index])

    def action_sideways(self, direction: int) -> None:
        self.scroll_relative(x=direction * max(4, self.size.width // 3), animate=False)


class TablePage(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "search", "search", tooltip="Search every column, in either script"),
        Binding("o", "sort", "sort", tooltip="Sort by the next column"),
        Binding("a", "app.script", "script", tooltip="Switch between Latin and Arabic script"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.table = Table((), ())
        self.heading = self.wanted = ""
        self.order: str | None = None
        self.list = TableRows()
        self.row = Canvas(self._draw_row, "Row")

    def panes(self) -> ComposeResult:
        yield self.list
        yield self.row

    def on_mount(self) -> None:
        self.watch(self.app, "second_spelling", lambda: self._arrange(self.list.cursor), init=False)

    def on_resize(self) -> None:
        self._arrange(self.list.cursor)

    def show(self, table: Table, heading: str) -> None:
        self.table, self.heading, self.wanted, self.order = table, heading, "", None
        self.list.scroll_home(animate=False)
        self._arrange()

    def _arrange(self, cursor: int = 0) -> None:
        table, wanted, order, room = self.table, self.wanted, self.order, self.app.size.width - 5
        columns = tables.shown_columns(table.columns, app_of(self).second_spelling)

        def arranged(_: History) -> tuple[tables.Grid, Sequence[Sequence[Cell]]]:
            rows = tables.search(table, wanted)
            rows = tables.sort(rows, columns[order]) if order else rows
            return tables.Grid(columns, rows, room), rows

        def show(found: tuple[tables.Grid, Sequence[Sequence[Cell]]]) -> None:
            count = plural(len(found[1]), "row")
            notes = self.heading, count, wanted and f"/{wanted}", order and f"by {order}"
            self.list.border_title = Content(one_line(" · ".join(filter(None, notes))))
            self.list.when_empty = "No rows." + " Press / to search for something else." * bool(
                wanted
            )
            self.list.show(*found, cursor)
            self.row.redraw()

        if table.columns:
            self.reader.ask(arranged, show)

    def _draw_row(self, history: History, size: Size) -> Drawing:
        grid, cursor = self.list.grid, self.list.cursor
        for row in self.list.rows[cursor : cursor + 1]:
            return Drawing(tables.whole_row(grid.columns, row, self.wanted), f"{cursor + 1:,}")
        return empty("")

    def on_rows_moved(self) -> None:
        self.row.redraw()

    def action_search(self) -> None:
        Prompt.live(self.app, "Search", self.wanted, self._search)

    def _search(self, wanted: str) -> None:
        if wanted != self.wanted:
            self.wanted = wanted
            self._arrange()

    def action_sort(self) -> None:
        self.order = after(self.order, [None, *self.list.grid.columns])
        self._arrange()


class TablesScreen(TablePage):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("t", "turn", "next table", tooltip="Show the run's next table"),
    ]

    def __init__(self, label: str, named: dict[str, Table]) -> None:
        super().__init__()
        self._label, self._named = label, named
        self._current = max(named, key=lambda name: len(named[name].rows))

    def on_mount(self) -> None:
        self.action_turn(0)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "turn" or len(self._named) > 1

    def action_turn(self, step: int = 1) -> None:
        self._current = after(self._current, list(self._named), step)
        self.show(self._named[self._current], f"{self._current} of {self._label}")


def tables_of(history: History, run: Run) -> Callable[[], TablesScreen]:
    if not (named := stored.load_all(run, Table)):
        raise DataError(f"{run.label} has no tables.")
    label = run.label + " · synthetic" * bool(overview.synthetic(history, [run.id]))
    return lambda: TablesScreen(label, named)


def lexicon_near(history: History, ids: Sequence[int]) -> Callable[[], TablesScreen]:
    """The lexicon that the runs were made from, or else the newest made from their data."""
    family = lineage.with_ancestors(history, ids)
    cousins = runs.descendants(history, (run.id for run in family))
    for run in (*family, *reversed(cousins)):
        if run.kind == LEXICON and run.status == "done":
            return tables_of(history, run)
    raise DataError("there is no finished lexicon for these runs; press n to make one.")
