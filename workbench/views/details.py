"""All that is recorded of one run, under headings."""

from collections.abc import Mapping
from typing import Any

from workbench.history import overview, runs
from workbench.history.database import History
from workbench.history.model import Run
from workbench.views.text import duration, one_line


def sections(history: History, run: Run, *, brief: bool = False) -> dict[str, dict[str, Any]]:
    """Without blank entries and empty sections. `brief` keeps the results alone."""
    synthetic = run.results and overview.synthetic(history, [run.id])
    label = {"data": "synthetic: no measure of real quality"} if synthetic else {}
    found: dict[str, Mapping[str, Any]] = {"results": {**label, **run.results}}
    if not brief:
        found |= {"inputs": _inputs(history, run), "settings": run.settings, "run": _facts(run)}
    filled = {
        heading: {one_line(key): value for key, value in entries.items() if value not in (None, "")}
        for heading, entries in found.items()
    }
    return {heading: entries for heading, entries in filled.items() if entries}


def _inputs(history: History, run: Run) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for given in runs.inputs(history, run):
        text = f"{given.path or given.run_id}{given.suffix}"
        text += f" ({runs.get(history, given.run_id).label})" if given.run_id else ""
        found.setdefault(given.setting, []).append(text)
    return found


def _facts(run: Run) -> dict[str, Any]:
    unfinished = run.progress is not None and run.status != "done"
    return {
        "stage": run.stage,
        "caveat": run.caveat,
        "progress": f"{run.progress:.0%} {run.progress_note or ''}" if unfinished else None,
        "where": run.host and f"{run.host}, {run.device}, {run.threads} thread(s)",
        "created": f"{run.created} UTC",
        "time": run.started and duration(run.seconds),
        "attempts": run.attempt if run.attempt > 1 else None,
        "folder": str(run.folder),
        "tags": run.tags or None,
        "note": run.note,
    }
