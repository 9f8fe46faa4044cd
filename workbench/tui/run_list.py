"""The list of runs, grouped by experiment."""

from dataclasses import dataclass
from itertools import islice
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message

from workbench.history.model import Run
from workbench.tui.dialogs import Prompt
from workbench.tui.rows import Rows
from workbench.views import run_rows
from workbench.views.catalog import SORTS, Catalog, Row, urgency
from workbench.views.text import one_line

MAX_DRAWN = 300
"""Of a larger group, the panes get only the first runs."""
_MARGIN = 2


@dataclass(frozen=True)
class Selection:
    """What the panes show: the marked runs, or else what is under the cursor."""

    ids: tuple[int, ...] = ()
    experiment: str = ""
    """The experiment that the cursor is in, while nothing is marked."""
    current: int | None = None
    """The run under the cursor; for a heading, the run most in need of a look."""


class RunList(Rows):
    HEADING = "1 Runs"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "mark", "mark", tooltip="Mark or unmark the run, or its whole group"),
        Binding("enter", "open", "open", tooltip="Show the run in full, or fold its group"),
        Binding("slash", "filter", "filter", tooltip="Filter by words; -word leaves out"),
        Binding("u", "unmark", "unmark", show=False, tooltip="Unmark all runs"),
        Binding("o", "sort", "sort", show=False, tooltip="Sort the runs in the next order"),
        Binding("left", "fold(True)", "fold", show=False, tooltip="Fold the group"),
        Binding("right", "fold(False)", "unfold", show=False, tooltip="Unfold the group"),
    ]

    class Opened(Message):
        """The run under the cursor is wanted in full."""

    def __init__(self) -> None:
        super().__init__(classes="pane")
        self.catalog = Catalog()
        self.rows: list[Row] = []
        self.marks: dict[int, None] = {}
        self.wanted = ""
        self.sort = next(iter(SORTS))
        self.folded: set[str] = set()
        self._name_width = 0
        self.when_empty = "Reading the history…"
        self._entitle()

    @property
    def row(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def run(self) -> Run | None:
        return self.catalog.runs.get(self.row.run_id or 0) if self.row else None

    @property
    def pointed_at(self) -> list[int]:
        """The run under the cursor or, on a heading, the group's runs that pass the filter."""
        if self.row is None or self.row.run_id:
            return [self.run.id] if self.run else []
        return self.catalog.members(self.row.group, self.wanted)

    @property
    def targets(self) -> list[Run]:
        """What a key acts on: as `pointed_at`, but a marked run stands for all that are marked."""
        ids = self.marks if self.run and self.run.id in self.marks else self.pointed_at
        return [self.catalog.runs[run_id] for run_id in ids]

    @property
    def selection(self) -> Selection:
        here = self.pointed_at
        current = min(here, key=lambda i: (urgency(self.catalog.runs[i]), -i), default=None)
        group = self.row.group if self.row and not self.marks else ""
        return Selection(tuple(islice(self.marks or here, MAX_DRAWN)), group, current)

    def show(self, catalog: Catalog) -> None:
        """Take a newer catalog, and keep the cursor, the marks and the scroll position."""
        regrouped = catalog.groups is not self.catalog.groups
        self.catalog = catalog
        self.marks = {run_id: None for run_id in self.marks if run_id in catalog.runs}
        if regrouped or self.wanted or SORTS[self.sort] or not self.rows:
            self.relist()
        else:
            self._measure()
            self.repaint_changed()

    def relist(self, to: Row | None = None) -> None:
        """List the rows again, with the cursor on `to` or else where it was."""
        row, old = to or self.row, self.cursor
        self.rows = self.catalog.rows(self.wanted, self.sort, self.folded)
        found = row in self.rows
        self.when_empty = (
            "No run matches the filter. Press escape to clear it."
            if self.catalog.runs
            else "No runs yet. Press n to start a recipe or a stage, "
            "or quit and try `workbench demo`."
        )
        self._measure()
        self.reset(len(self.rows), self.rows.index(row) if row and found else old)
        if to or not found:
            self.call_after_refresh(lambda: self.move_to(self.cursor))
        elif self.cursor != old and self.scroll_y:
            self.scroll_to(y=self.scroll_y + self.cursor - old, animate=False)
        self._changed()

    def reveal(self, row: Row) -> bool:
        """Go to a heading, or to a run in whichever group has it, if the catalog has it yet."""
        for group, members in self.catalog.groups.items():
            if row.run_id in members if row.run_id else group == row.group:
                self.wanted = ""
                self.folded.discard(group)
                self.relist(Row(group, row.run_id))
                return True
        return False

    def filter(self, wanted: str) -> None:
        if wanted != self.wanted:
            self.wanted = wanted
            self.relist(self.row)

    def action_filter(self) -> None:
        heading = "Filter by name, stage, state, tag or note; -word leaves out"
        Prompt.live(self.app, heading, self.wanted, self.filter)

    def _measure(self) -> None:
        runs, label = self.catalog.runs, self.catalog.label
        first = islice(self.rows, MAX_DRAWN)
        self._name_width = max((cell_len(label(g, runs[i])) for g, i in first if i), default=0)

    def _changed(self) -> None:
        self._entitle()
        self.post_message(self.Moved())

    def _entitle(self) -> None:
        notes = {
            f"{len(self.marks):,} marked": self.marks,
            f"/{one_line(self.wanted)}": self.wanted,
            f"by {self.sort}": SORTS[self.sort],
        }
        shown = [note for note, applies in notes.items() if applies]
        self.border_title = Content(" · ".join([self.HEADING, *shown]))

    def line(self, index: int, width: int) -> Text:
        group, run_id = self.rows[index]
        if run_id is None:
            text = run_rows.heading(self.catalog, group, folded=group in self.folded)
        else:
            run = self.catalog.runs[run_id]
            own = cell_len(self.catalog.label(group, run))
            name_width = min(max(own, self._name_width), max(width - 42, width // 2))
            text = Text.assemble(
                ("● " if run_id in self.marks else "  ", "bold magenta"),
                run_rows.line(self.catalog, group, run, name_width, width - _MARGIN),
            )
        text.truncate(max(1, width), overflow="ellipsis")
        return text

    def action_mark(self) -> None:
        here = self.pointed_at
        if all(run_id in self.marks for run_id in here):
            for run_id in here:
                del self.marks[run_id]
        else:
            self.marks |= dict.fromkeys(here)
        self.repaint_changed()
        self._changed()

    def action_unmark(self) -> None:
        self.marks.clear()
        self.repaint_changed()
        self._changed()

    def action_sort(self) -> None:
        orders = list(SORTS)
        self.sort = orders[(orders.index(self.sort) + 1) % len(orders)]
        self.relist(self.row)

    def action_fold(self, folded: bool) -> None:
        if self.row and folded != (self.row.group in self.folded):
            self.folded ^= {self.row.group}
            self.relist(Row(self.row.group))

    def action_open(self) -> None:
        if self.run:
            self.post_message(self.Opened())
        elif self.row:
            self.action_fold(self.row.group not in self.folded)

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        super().on_click(event)
        offset = event.get_content_offset(self)
        if offset is not None and offset.x < _MARGIN and self.run:
            self.action_mark()
        elif offset is not None and (event.chain == 2 or offset.x < _MARGIN):
            self.action_open()
