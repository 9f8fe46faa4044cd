"""The commands that read the history: `runs`, `show`, `logs` and `query`."""

import sys
import time
from dataclasses import fields
from typing import Any

from workbench.cli.commands import ListRuns, Logs, OneRun, Query
from workbench.cli.opening import opened
from workbench.cli.printing import print_json_text, print_rows, print_run, print_table, say
from workbench.history import filters, runs, superseded
from workbench.history import query as sql
from workbench.history.model import ACTIVE, SUMMARY, Run
from workbench.stage import Host
from workbench.views.plans import caution
from workbench.views.states import SYMBOLS
from workbench.views.text import clean, duration, value_text
from workbench.workers.liveness import reconcile

TABLE_ROWS = 50


def list_runs(settings: ListRuns, host: Host) -> None:
    as_table = not (settings.json or settings.csv)
    limit = (TABLE_ROWS * as_table if settings.limit is None else settings.limit) or -1
    wanted = filters.Filter(**{f.name: getattr(settings, f.name) for f in fields(filters.Filter)})
    columns = [key for text in settings.columns for key in text.split(",") if key]
    latest = settings.sort == "id" and not settings.reverse  # the newest, but printed oldest first
    with opened(host) as history:
        for key in set(columns) - {"tags"}:
            filters.expression(history, key)
        ids = filters.matching(
            history, wanted, sort=settings.sort, reverse=latest or settings.reverse, limit=limit
        )
        if latest:
            ids.reverse()
        if columns:
            found = runs.listed(history, ids)
            rows = [[filters.value_of(run, key) for key in columns] for run in found]
            print_rows(columns, rows, settings)
        elif settings.csv:
            print_rows(SUMMARY, runs.summary_rows(history, ids), settings)
        elif settings.json:
            print_json_text(runs.summaries_json(history, ids))
        elif ids:
            gone = superseded.ids(history)
            rows = [_row(run, run.id in gone) for run in runs.listed(history, ids)]
            print_table(("id", "name", "stage", "status", "time", "summary"), rows)
        else:
            say("No runs match." if history.exists else "No runs yet; try `workbench demo`.")
    if as_table and settings.limit is None and len(ids) == limit:
        say(f"At most {limit} runs are shown; --limit 0 shows all.")


def _row(run: Run, is_superseded: bool) -> list[Any]:
    summary = run.cause or ""
    if run.status == "done":
        summary = value_text(dict(list(run.results.items())[:3]))
    elif run.status == "running":
        summary = f"{run.progress or 0:.0%} {run.progress_note or ''}"
    summary = "; ".join(filter(None, ("superseded" * is_superseded, caution(run), summary)))
    status = f"{SYMBOLS[run.status]} {run.status}"
    return [run.id, run.name, run.stage, status, run.started and duration(run.seconds), summary]


def show(settings: OneRun, host: Host) -> None:
    with opened(host) as history:
        print_run(history, runs.get(history, settings.run), as_json=settings.json)


def logs(settings: Logs, host: Host) -> None:
    with opened(host) as history:
        run = runs.get(history, settings.run)
        position = 0
        while True:
            if run.log.exists():
                with run.log.open(encoding="utf-8", errors="replace") as log:
                    log.seek(position)
                    while text := log.read(1 << 20):
                        sys.stdout.write(clean(text))
                    position = log.tell()
                sys.stdout.flush()
            if not (settings.follow and run.status in ACTIVE):
                break
            time.sleep(0.5)
            reconcile(history)
            run = runs.get(history, run.id)
    if not position:
        say(f"{run.label} is {run.status}, and its log is empty.")


def query(settings: Query, host: Host) -> None:
    with opened(host) as history:
        table = sql.query(history, settings.sql)
    print_rows(table.columns, table.rows, settings)
