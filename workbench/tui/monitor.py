"""The main screen: the runs, and what the selected ones were fed, learned, scored and logged."""

from collections.abc import Callable
from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal, Vertical
from textual.widget import Widget
lazy from textual.screen import Screen

from workbench.history.database import History
from workbench.tui.bars import Keys, Machine, Summary
from workbench.tui.jobs import after_pause, app_of
from workbench.tui.log_pane import LogPane
from workbench.tui.managing import Managing
from workbench.tui.panes import CurvesPane, Pane, SamplesPane
from workbench.tui.scores import ScoresPane
from workbench.views.catalog import Catalog, Row
lazy from workbench.tui import starting
lazy from workbench.tui.configuring import configure
lazy from workbench.tui.details import DetailsScreen
lazy from workbench.tui.form import Launched
lazy from workbench.tui.preview import preview_near
lazy from workbench.tui.query import QueryScreen
lazy from workbench.tui.reporting import offer_report
lazy from workbench.tui.responses import responses_near
lazy from workbench.tui.starting import MakeForm
lazy from workbench.tui.tables import lexicon_near

ROOM_FOR_ALL = 110, 28
"""A smaller terminal shows the runs and one other pane."""
_SETTLE_SECONDS = 0.08


class Monitor(Managing):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "new", "new", tooltip="Start a recipe or a stage"),
        Binding("z", "zoom", "zoom", tooltip="Give the pane the whole screen, or take it back"),
        Binding("c", "clone", "clone", tooltip="Start from a copy of the run's settings"),
        Binding("C", "clone_all", show=False, tooltip="Clone the run with those made from it"),
        Binding("W", "configure", show=False, tooltip="Choose GPUs, local workers, notification"),
        Binding("P", "report", show=False, tooltip="Write the experiment's report to a folder"),
        Binding("p", "preview", "preview", tooltip="Preview the noise before training"),
        Binding("l", "lexicon", "lexicon", tooltip="Browse the lexicon"),
        Binding("i", "respond", "translate", tooltip="Type a sentence for the models to translate"),
        Binding("colon", "query", "query", tooltip="Ask the history in SQL"),
        Binding("a", "app.script", show=False, tooltip="Switch between Latin and Arabic script"),
        Binding("tab", "turn(1)", show=False, tooltip="Go to the next pane; 1 to 5 choose one"),
        Binding("shift+tab", "turn(-1)", show=False),
        *(Binding(str(number + 1), f"pane({number})", show=False) for number in range(5)),
        Binding("escape", "retreat", show=False, tooltip="Leave the zoom, the pane or the filter"),
        Binding("q", "app.quit", "quit", tooltip="Quit; the runs go on"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.curves, self.scores = CurvesPane(), ScoresPane()
        self.samples, self.logs = SamplesPane(), LogPane()
        self.views: list[Pane] = [self.curves, self.scores, self.samples, self.logs]
        self.panes: list[Widget] = [self.runs, *self.views]
        self.zoomed = False
        self._has_failed = False
        """Whether the current run has, so that its cause and log come before any other pane."""
        self._current: Widget = self.runs
        self._beside: Pane = self.curves
        self._columns = [
            Vertical(self.runs, self.samples, id="left"),
            Vertical(self.curves, self.scores, self.logs, id="right"),
        ]
        self._awaited: Row | None = None

    def compose(self) -> ComposeResult:
        yield Horizontal(Summary(), Machine(), id="top")
        yield Container(*self._columns, id="panes")
        yield Keys()

    def on_mount(self) -> None:
        self._arrange()
        self.watch(self.app, "catalog", self._take)

    def on_resize(self) -> None:
        self._arrange()

    def _arrange(self) -> None:
        width, height = self.app.size
        roomy = width >= ROOM_FOR_ALL[0] and height >= ROOM_FOR_ALL[1]
        beside = self.logs if self._has_failed and self._current is self.runs else self._beside
        shown = self.panes if roomy else [self.runs, beside]
        if self.zoomed or height < 12:
            shown = [self._current]
        self.set_class(not roomy, "compact")
        for pane in self.panes:
            pane.display = pane in shown
        for column in self._columns:
            column.display = any(pane.parent is column for pane in shown)
        for view in self.views:
            view.name_others([] if roomy else [v.HEADING for v in self.views if v is not view])

    def go_to(self, pane: Widget) -> None:
        self._current = pane
        if isinstance(pane, Pane):
            self._beside = pane
        self._arrange()
        self.set_focus(pane)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if self.focused in self.panes and self.focused is not self._current:
            self.go_to(event.widget)

    def action_pane(self, index: int) -> None:
        self.go_to(self.panes[index])

    def action_turn(self, step: int) -> None:
        self.action_pane((self.panes.index(self._current) + step) % len(self.panes))

    def action_zoom(self) -> None:
        self.zoomed = not self.zoomed
        self._arrange()

    def action_retreat(self) -> None:
        if self.zoomed:
            self.action_zoom()
        elif self._current is not self.runs:
            self.go_to(self.runs)
        else:
            self.runs.filter("")

    def _take(self, catalog: Catalog) -> None:
        if catalog.stamp is None:  # the first reading is still to come
            return
        old = self.runs.catalog
        self.runs.show(catalog)
        if self._awaited and self.runs.reveal(self._awaited):
            self._awaited = None
        for view in self.views:
            view.notice(old, catalog)
        self.on_rows_moved()

    def on_rows_moved(self) -> None:
        """The panes wait for the cursor to settle, so that holding a key draws only the list."""
        after_pause(self, _SETTLE_SECONDS, self._select)

    def _select(self) -> None:
        selection = self.runs.selection
        has_failed = self.runs.run is not None and self.runs.run.status in ("failed", "lost")
        if has_failed != self._has_failed:
            self._has_failed = has_failed
            self._arrange()
        for view in self.views:
            view.select(selection)

    def on_screen_resume(self) -> None:
        for view in self.views:
            view.redraw()

    def _open(self, read: Callable[[History], Callable[[], Screen[Any]]]) -> None:
        """Read in a thread, and then show the screen made from what was read."""
        app_of(self).opener.ask(read, lambda make: self.is_active and self.app.push_screen(make()))

    def _open_form(self, read: Callable[[History], MakeForm]) -> None:
        app_of(self).opener.ask(
            read, lambda make: self.is_active and self.app.push_screen(make(), self._launched)
        )

    def action_new(self) -> None:
        self.app.push_screen(starting.picker(starting.offers()), self.start)

    def start(self, offer: str | None) -> None:
        near = list(self.runs.selection.ids)
        if offer:
            self._open_form(lambda history: starting.form_for(history, offer, near))

    def action_clone(self) -> None:
        if run := self.one_run("clone"):
            self._open_form(lambda history: starting.clone_form(history, run))

    def action_clone_all(self) -> None:
        if run := self.one_run("clone"):
            self._open_form(lambda history: starting.clone_all_form(history, run))

    def action_configure(self) -> None:
        configure(self)

    def action_report(self) -> None:
        offer_report(self, self.runs.row.group if self.runs.row else "")

    def _launched(self, launched: Launched | None) -> None:
        if launched:
            self._awaited = None if self.runs.reveal(launched.row) else launched.row
            self.go_to(self.runs)
            app_of(self).tell(f"{launched.outcome}\n$ {launched.command}")
            app_of(self).poll()
            if launched.superseded:
                self.offer_stop("Stop the runs that this supersedes?", launched.superseded)

    def on_run_list_opened(self) -> None:
        if self.runs.run:
            self.app.push_screen(DetailsScreen(self.runs.run.id))

    def action_preview(self) -> None:
        ids = self.runs.selection.ids
        self._open(lambda history: preview_near(history, ids))

    def action_respond(self) -> None:
        ids = self.runs.selection.ids
        self._open(lambda history: responses_near(history, ids))

    def action_lexicon(self) -> None:
        ids = self.runs.selection.ids
        self._open(lambda history: lexicon_near(history, ids))

    def action_query(self) -> None:
        if not self.app.is_screen_installed("query"):
            self.app.install_screen(QueryScreen(), "query")  # which keeps its text between visits
        self.app.push_screen("query")
