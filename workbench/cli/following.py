"""Watching runs until they end: progress bars on a terminal, plain lines in a log."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn
from rich.table import Column

from workbench.history import queue, runs
from workbench.history.database import History, Unavailable
from workbench.history.model import ACTIVE, Run
from workbench.views.states import STYLES, SYMBOLS
from workbench.views.text import duration, one_line
from workbench.workers.control import ensure_worker
from workbench.workers.liveness import reconcile

LOG_LINE_SECONDS = 30


def _doing(run: Run) -> str:
    left = "" if run.seconds_left is None else f"{duration(run.seconds_left)} left"
    return one_line("  ".join(filter(None, (left, run.progress_note))))


class Display:
    """A line for each run that ends, and meanwhile how far the running ones are."""

    def __init__(self, stream: TextIO, total: int) -> None:
        self.console = Console(file=stream, markup=False, emoji=False, highlight=False)
        self.bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=20),
            TaskProgressColumn(),
            TextColumn("{task.fields[doing]}", markup=False, table_column=Column(ratio=1)),
            console=self.console,
            transient=True,
            expand=False,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=not self.console.is_terminal,
        )
        self._total = total
        self._overall = self.bars.add_task("all runs", total=total, doing="", visible=total > 1)
        self._tasks: dict[int, TaskID] = {}
        self._said: dict[int, float] = {}
        self._stranded: set[int] = set()
        self._is_unattended = False

    def _line(self, run: Run, text: str) -> None:
        line = one_line(f"{SYMBOLS[run.status]} {run.label}  {text}")
        self.console.print(line, style=STYLES[run.status], soft_wrap=True)

    def changed(self, run: Run) -> None:
        if run.status != "running":
            if run.id in self._tasks:
                self.bars.remove_task(self._tasks.pop(run.id))
            if run.status not in ACTIVE and self._total > 1:
                took = f" in {duration(run.seconds)}" if run.status == "done" else ""
                self._line(run, run.status + took + (f": {run.cause}" if run.cause else ""))
            return
        if run.id not in self._tasks:
            self._tasks[run.id] = self.bars.add_task(one_line(run.label), total=1, doing="")
            self._said[run.id] = time.monotonic()
        self.bars.update(self._tasks[run.id], completed=run.progress or 0, doing=_doing(run))
        overdue = time.monotonic() - self._said[run.id] > LOG_LINE_SECONDS
        if overdue and not self.console.is_terminal:
            self._said[run.id] = time.monotonic()
            self._line(run, f"{run.progress or 0:.0%}  {_doing(run)}")

    def remark(self, line: str) -> None:
        self.console.print(line, style="yellow", soft_wrap=True)

    def unattended(self) -> None:
        if not self._is_unattended:
            self._is_unattended = True
            self.remark("local-workers is off, so the queue waits for a `workbench worker`.")

    def stranded(self, ready: Iterable[Run]) -> None:
        for run in ready:
            if run.id not in self._stranded:
                self._stranded.add(run.id)
                needs = f"needs {run.wanted_devices} GPU(s), which this host has not"
                self._line(run, f"{needs}; it waits for a `workbench worker` on another.")

    def remaining(self, count: int) -> None:
        done = self._total - count
        self.bars.update(self._overall, completed=done, doing=f"{done} of {self._total}")
        self.bars.refresh()


def follow(
    history: History,
    ids: Iterable[int],
    stream: TextIO,
    until: threading.Event | None = None,
    remarks: Callable[[Run], list[str]] | None = None,
) -> None:
    """Return when none of the runs is queued or running, keeping a worker alive for them.

    With `until`, only watch, and return when that is set. `remarks` gives lines to show
    about a run that has changed.
    """
    found = runs.by_ids(history, ids)
    seen = {run.id: -1 for run in found if run.status in ACTIVE}
    if not seen:
        return
    display = Display(stream, len(seen))
    with display.bars:
        while seen:
            with history.patient(1), suppress(Unavailable):
                if until is None:
                    reconcile(history)
                now = runs.by_ids(history, seen)
                for run in now:
                    if run.changed != seen[run.id]:
                        display.changed(run)
                        for line in remarks(run) if remarks else ():
                            display.remark(line)
                seen = {run.id: run.changed for run in now if run.status in ACTIVE}
                if until is None and any(run.status == "queued" for run in now):
                    match ensure_worker(history):
                        case "forbidden":
                            display.unattended()
                        case "no work":
                            display.stranded(queue.ready(history))
            display.remaining(len(seen))
            # Larger experiments cost more to read, and change no faster.
            if seen and (until or threading.Event()).wait(0.2 + len(seen) / 2000):
                return
