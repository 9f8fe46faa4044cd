"""Writing an experiment's report to a folder that one names."""

from textual.screen import Screen

from workbench.history import experiments
from workbench.history.database import History
from workbench.tui.dialogs import Prompt
from workbench.tui.jobs import app_of, perform
from workbench.views.command_lines import command
from workbench.views.text import plural


def _write(history: History, name: str, folder: str, second: bool) -> str:
    from workbench.views import documents, report  # slow to import, so not on the event loop

    gathered = report.gather(history, name, None, second=second)
    written = documents.write(gathered, folder)
    remarks = f" report.md begins with {plural(len(gathered.remarks), 'remark')}."
    script = [] if second else ["--script", "original"]
    return (
        f"Wrote {plural(len(written), 'file')}.{remarks * bool(gathered.remarks)}\n"
        f"$ {command('report', name, '--output', folder, *script)}"
    )


def offer_report(screen: Screen[None], group: str) -> None:
    app = app_of(screen)

    def write(folder: str | None) -> None:
        if folder:
            second = app.second_spelling
            app.tell("Writing the report…")
            perform(screen, lambda history: _write(history, group, folder, second), app.tell)

    def ask(is_experiment: bool) -> None:
        if not is_experiment:
            app.tell("Move to the experiment that you want a report of.")
        elif screen.is_active:
            app.push_screen(Prompt(f"A folder for the report of {group}", f"{group}-report"), write)

    app.opener.ask(lambda history: experiments.find(history, group) is not None, ask)
