"""The log of the run under the cursor. It holds one screenful, whatever the file's size."""

from typing import ClassVar

from rich.console import Group
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size

from workbench.history.database import History
from workbench.history.model import Run
from workbench.tui.canvas import Drawing, empty
from workbench.tui.dialogs import Prompt
from workbench.tui.jobs import Reader, app_of
from workbench.tui.panes import Pane
from workbench.tui.run_list import Selection
from workbench.views import log_file
from workbench.views.catalog import Catalog
from workbench.views.layout import found_in
from workbench.views.states import STYLES
from workbench.views.text import clean, one_line

FOLLOW_SECONDS = 1.0
_WHEEL_LINES = 3


class LogPane(Pane):
    HEADING = "5 Log"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f,space", "follow", "follow/pause", tooltip="Follow the log, or pause it"),
        Binding("slash", "search", "search", tooltip="Search the log backwards"),
        Binding("comma", "find(True)", "earlier", tooltip="Go to the match before"),
        Binding("full_stop", "find(False)", "later", tooltip="Go to the match after"),
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home,g", "top", show=False),
        Binding("end,G", "bottom", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.end: int | None = None
        """The offset of the last line's end while paused."""
        self.wanted = ""
        self._searcher = Reader(self)
        self._shown_end = 0

    def on_mount(self) -> None:
        self.set_interval(FOLLOW_SECONDS, self._follow)

    def _follow(self) -> None:
        if self.end is None and self.run and self.run.status == "running":
            self.redraw()

    @property
    def run(self) -> Run | None:
        return app_of(self).catalog.runs.get(self.selection.current or 0)

    def subject(self, selection: Selection) -> object:
        return selection.current

    def notice(self, old: Catalog, new: Catalog) -> None:
        before, now = old.runs.get(self.selection.current or 0), self.run
        if before and now and (before.status, before.name) != (now.status, now.name):
            self.redraw()

    def select(self, selection: Selection) -> None:
        if selection.current != self.selection.current:
            self.end = None
        super().select(selection)

    def draw(self, history: History, size: Size) -> Drawing | None:
        run, paused_at = self.run, self.end
        total = log_file.size(run.log) if run else 0
        state = (
            run and (run.id, run.label, run.status, run.cause),
            paused_at,
            total,
            self.wanted,
            size,
        )
        if state == self.drawn:
            return None
        self.drawn = state
        if run is None:
            return empty("Move to a run to see its log.")
        end = self._shown_end = total if paused_at is None else min(paused_at, total)
        cause = Text(clean(f"{run.status}: {run.cause}"), STYLES[run.status])
        above = list(cause.wrap(self.app.console, size.width))[:4] if run.cause else []
        room = max(1, size.height - len(above))
        lines: list[Text] = []
        for line in log_file.lines_before(run.log, end, room):
            lines += found_in(Text(line), self.wanted).wrap(self.app.console, size.width)
        if not total:
            lines = [Text(_why_no_log(run), "dim")]
        mode = "following" if paused_at is None else f"paused at {end / max(1, total):.0%}"
        notes = run.label, mode if total else "", self.wanted and f"/{self.wanted}"
        return Drawing(Group(*above, *lines[-room:]), one_line(" · ".join(filter(None, notes))))

    def _go(self, end: int | None) -> None:
        self.end = end
        self.redraw()

    @property
    def _position(self) -> int:
        return self._shown_end if self.end is None else self.end

    def action_follow(self) -> None:
        self._go(self._shown_end if self.end is None else None)

    def action_move(self, lines: int) -> None:
        if run := self.run:
            first_screenful = min(log_file.move(run.log, 0, self.size.height), self._position)
            self._go(max(log_file.move(run.log, self._position, lines), first_screenful))

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 1))

    def action_top(self) -> None:
        self.end = 0
        self.action_move(self.size.height)

    def action_bottom(self) -> None:
        self._go(None)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.action_move(-_WHEEL_LINES)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.action_move(_WHEEL_LINES)

    def action_search(self) -> None:
        def search(text: str | None) -> None:
            if text is not None:
                self.wanted = text
                self.redraw()
                self._find(self._position, backward=True)

        self.app.push_screen(Prompt("Search the log", self.wanted), search)

    def action_find(self, backward: bool) -> None:
        if run := self.run:
            self._find(log_file.move(run.log, self._position, -int(backward)), backward=backward)

    def _find(self, start: int, *, backward: bool) -> None:
        run, wanted = self.run, self.wanted
        if not (run and wanted):
            return

        def found(end: int | None) -> None:
            if end is None:
                app_of(self).tell(f"No '{wanted}' {'above' if backward else 'below'} this line.")
            elif self.selection.current == run.id:
                self._go(end)

        self._searcher.ask(
            lambda _: log_file.find(run.log, wanted, start, backward=backward), found
        )


def _why_no_log(run: Run) -> str:
    if not run.started:
        return "This run has not started."
    if run.folder.is_dir():
        return "This run has logged nothing. Press enter on it for its results."
    return f"The folder {one_line(run.relative_folder)} is gone."
