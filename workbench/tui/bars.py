"""The line of facts at the top of a screen, and the line of keys at its foot."""

import shutil
from pathlib import Path

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.widget import Widget

from workbench.tui.jobs import Reader, app_of
from workbench.views import run_rows
from workbench.views.text import one_line

MACHINE_SECONDS = 3.0
_GIB = 2**30
_LAST = ("help", "app.quit", "back")


class Summary(Widget):
    """The workspace, how many runs are in each state, and any trouble with the database."""

    def on_mount(self) -> None:
        self._shown: object = None
        for name in ("catalog", "trouble", "unattended"):
            self.watch(self.app, name, self._update)

    def _update(self) -> None:
        app = app_of(self)
        if self._shown != (shown := (app.catalog.states, app.trouble, app.unattended)):
            self._shown = shown
            self.refresh()

    def render(self) -> Text:
        app = app_of(self)
        if app.trouble:
            return Text(one_line(app.trouble), "bold red", no_wrap=True, overflow="ellipsis")
        name = (one_line(app.workspace.name), "bold")
        warning = (f"  {app.unattended}".rstrip(), "yellow")
        for words in (True, False):
            text = Text.assemble(
                name, "  ", run_rows.tally(app.catalog.states, words=words), warning
            )
            if text.cell_len <= self.size.width:
                break
        text.truncate(max(1, self.size.width), overflow="ellipsis")
        return text


class Machine(Widget):
    """Load and memory of each GPU, then CPU load and free disk."""

    def __init__(self) -> None:
        super().__init__()
        self._reader = Reader(self)
        self._text = ""

    def on_mount(self) -> None:
        self.set_timer(0.5, self._measure)
        self.set_interval(MACHINE_SECONDS, self._measure)

    def _measure(self) -> None:
        room = self.screen.size.width * 2 // 3
        self._reader.ask(lambda history: machine_line(history.workspace, room), self._show)

    def _show(self, text: str) -> None:
        if text != self._text:
            resized, self._text = len(text) != len(self._text), text
            self.refresh(layout=resized)

    def render(self) -> Text:
        return Text(self._text, "dim", no_wrap=True)


def machine_line(workspace: Path, room: int) -> str:
    import psutil

    from workbench.workers.devices import gpus

    existing = next(folder for folder in (workspace, *workspace.parents) if folder.exists())
    rest = (
        f"CPU {psutil.cpu_percent(0.5):3.0f}%  {shutil.disk_usage(existing).free / _GIB:.0f}G free"
    )
    cards = gpus()
    each = "".join(
        f"GPU{g.index} {g.load:3.0f}% {g.memory_used / _GIB:.0f}/{g.memory_total / _GIB:.0f}G  "
        for g in cards
    )
    if cards and len(each + rest) > room:
        used, total = sum(g.memory_used for g in cards), sum(g.memory_total for g in cards)
        load = sum(g.load for g in cards) / len(cards)
        each = f"{len(cards)} GPUs {load:3.0f}% {used / _GIB:.0f}/{total / _GIB:.0f}G  "
    return each + rest


class Keys(Widget):
    """As many of the active keys as fit, always ending with the ways to get help and to leave."""

    def __init__(self) -> None:
        super().__init__()
        self._ends: list[tuple[int, str]] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def _entry(self, binding: Binding) -> Text:
        key = self.app.get_key_display(binding)
        return Text.assemble(" ", (key, "bold cyan"), f" {binding.description} ")

    def render(self) -> Text:
        by_action: dict[str, Binding] = {}
        for active in self.screen.active_bindings.values():
            if active.binding.show and active.enabled:
                by_action.setdefault(active.binding.action, active.binding)
        last = [by_action.pop(action) for action in _LAST if action in by_action]
        shown = [*by_action.values()]
        while shown and sum(self._entry(b).cell_len for b in shown + last) > self.size.width:
            shown.pop()
        text, self._ends = Text(no_wrap=True), []
        for binding in shown + last:
            text.append_text(self._entry(binding))
            self._ends.append((text.cell_len, binding.key))
        return text

    def on_click(self, event: events.Click) -> None:
        if key := next((key for end, key in self._ends if event.x < end), None):
            self.app.simulate_key(key)
