"""The application: the state that every screen shares, and the poll that keeps it current."""

import gc
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.reactive import var
from textual.screen import Screen

from workbench.errors import WorkbenchError
from workbench.history import preferences
from workbench.history.database import History, Unavailable
from workbench.tui.jobs import Reader, explain
from workbench.tui.monitor import Monitor
from workbench.tui.palette import Actions
from workbench.tui.themes import DARK, LIGHT, ON_DARK, ON_LIGHT
from workbench.tui.typeahead import PatientApp
from workbench.views.catalog import Catalog
from workbench.views.text import clean
from workbench.workers.control import worker_is_alive
from workbench.workers.liveness import reconcile
lazy from workbench.tui.help import Help
lazy from workbench.views.previews import Previewer

POLL_SECONDS = 1.0
CONTENTION_SECONDS = 10.0
"""A database that is locked for less than this is merely busy, which is not worth saying."""


class Workbench(PatientApp):
    TITLE = "workbench"
    CSS_PATH = "workbench.tcss"
    COMMANDS: ClassVar = {Actions}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark,f1", "help", "help", tooltip="List the keys"),
        Binding("T", "switch_theme", "theme", show=False, tooltip="Switch between dark and light"),
        Binding(
            "ctrl+p",
            "command_palette",
            "palette",
            show=False,
            priority=True,
            tooltip="Find any action by name",
        ),
    ]

    catalog = var(Catalog(), always_update=True, init=False)
    trouble = var("", init=False)
    """Why the catalog may be out of date."""
    unattended = var("", init=False)
    """What to say while runs are queued and no worker is alive on this host."""
    second_spelling = var(True, init=False)

    def __init__(self, workspace: Path) -> None:
        super().__init__()
        self.workspace = workspace
        self.bugs: list[Exception] = []
        """Unexpected errors of background work, kept for their tracebacks."""
        self._previewer: Previewer | None = None
        self.animation_level = "none"
        self._poller = Reader(self)
        self._failing_since: float | None = None
        self.ansi_theme_dark, self.ansi_theme_light = ON_DARK, ON_LIGHT
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = DARK.name

    def get_default_screen(self) -> Screen[None]:
        return Monitor()

    def on_load(self) -> None:
        """Read before the first paint, which then needs no second. The poll reports any error."""
        with suppress(WorkbenchError, OSError), History(self.workspace, patience=0.1) as history:
            self.set_reactive(Workbench.catalog, self.catalog.refreshed(history))

    def on_ready(self) -> None:
        if not gc.isenabled():
            # A full collection takes longer than a key may, so leave out all that starting made.
            gc.freeze()
            gc.set_threshold(5000, 10, 100)
            gc.enable()
        self.poll()
        self.set_interval(POLL_SECONDS, self.poll)

    def on_unmount(self) -> None:
        if self._previewer:
            self._previewer.close()

    @property
    def previewer(self) -> Previewer:
        self._previewer = self._previewer or Previewer(self.workspace)
        return self._previewer

    def poll(self) -> None:
        if not (self.is_headless or os.isatty(0)):  # the terminal went without a hang-up signal
            self.exit()
        self._poller.ask(self._read, self._take, self._troubled)

    def _read(self, history: History) -> tuple[Catalog, str]:
        if self.catalog.states["running"]:
            reconcile(history)
        catalog = self.catalog.refreshed(history)
        waiting = catalog.states["queued"] and not catalog.states["running"]
        if not waiting or worker_is_alive(history):
            return catalog, ""
        local = preferences.works_locally(history)
        return catalog, "no worker here; r starts one" if local else "waiting for a worker"

    def _take(self, found: tuple[Catalog, str]) -> None:
        catalog, self.unattended = found
        self.trouble, self._failing_since = "", None
        if catalog is not self.catalog:
            self.catalog = catalog

    def _troubled(self, error: Exception) -> None:
        self._failing_since = self._failing_since or time.monotonic()
        is_brief = time.monotonic() - self._failing_since < CONTENTION_SECONDS
        if not (is_brief and isinstance(error, Unavailable)):
            self.trouble = explain(error).replace(f"{self.workspace}/", "")

    def tell(self, message: str) -> None:
        self.clear_notifications()
        self.notify(clean(message), markup=False)

    def complain(self, error: Exception) -> None:
        self.clear_notifications()
        self.notify(explain(error), severity="error", timeout=10, markup=False)

    def copy(self, command: str) -> None:
        if command:
            self.copy_to_clipboard(clean(command))
            self.tell("Sent the command to the terminal's clipboard.")

    def action_help(self) -> None:
        if not isinstance(self.screen, Help):
            self.push_screen(Help(self.screen))

    def action_switch_theme(self) -> None:
        self.theme = (LIGHT if self.current_theme.dark else DARK).name

    def action_script(self) -> None:
        self.second_spelling = not self.second_spelling


def run(workspace: Path) -> None:
    # The event loop gives up the interpreter's lock many times for one key, and each time waits
    # this long for a thread that is drawing.
    sys.setswitchinterval(0.0005)
    app = Workbench(workspace)
    app.run()
    if app.bugs:
        raise app.bugs[0]
    if app.return_code:
        raise SystemExit(app.return_code)
