"""Changing the workspace's settings: choose one, then type its value."""

from rich.text import Text
from textual.screen import Screen

from workbench.history import preferences
from workbench.history.database import History
from workbench.tui.dialogs import Picker, Prompt
from workbench.tui.jobs import app_of, perform
from workbench.views.command_lines import command
from workbench.views.text import one_line, plural
from workbench.workers import allowance
from workbench.workers.control import ensure_worker

_GPUS = "gpus"
_HELP = {_GPUS: "the GPUs of this host that runs may use: 0,1 or all or none", **preferences.HELP}


def _values(history: History) -> dict[str, str]:
    stored = {key: preferences.get(history, key) for key in preferences.HELP}
    return {_GPUS: allowance.as_typed(allowance.allowed(history)), **stored}


def _change(history: History, key: str, value: str) -> str:
    if key != _GPUS:
        preferences.check(key, value)
        preferences.put(history, key, value)
        ensure_worker(history)
        return f"$ {command('config', key, value)}"
    evicted = allowance.allow(history, value)
    ensure_worker(history)
    leaving = f"Queueing {plural(len(evicted), 'run')} again.\n" * bool(evicted)
    return f"{leaving}$ {command('gpus', value)}"


def configure(screen: Screen[None]) -> None:
    app = app_of(screen)

    def choose(values: dict[str, str]) -> None:
        def ask(key: str | None) -> None:
            def change(value: str | None) -> None:
                if key and value is not None:
                    perform(screen, lambda history: _change(history, key, value), app.tell)

            if key:
                app.push_screen(Prompt(f"{key}: {_HELP[key]}", values[key]), change)

        lines = [
            (key, Text.assemble((f"{key:<15}", "bold"), one_line(value) or ("not set", "dim")))
            for key, value in values.items()
        ]
        if screen.is_active:
            app.push_screen(Picker("The workspace's settings", lines), ask)

    app.opener.ask(_values, choose)
