"""Seeing queued runs to their end, and printing what came of them."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from workbench.cli.printing import console, print_json, say
from workbench.errors import WorkbenchError
from workbench.history import experiments, preferences, runs
from workbench.history.database import History
from workbench.history.model import ACTIVE, INTERRUPTED, Experiment, Run
from workbench.views.plans import warnings
from workbench.workers.control import ensure_worker


def wait_for(
    history: History, targets: Sequence[Run], remarks: Callable[[Run], list[str]] | None = None
) -> list[Run]:
    """Follow runs, and those that they need, to their end. Returns them as they then are."""
    ids = [run.id for run in targets]
    if any(run.status in ACTIVE for run in runs.by_ids(history, ids)):
        from workbench.cli.following import follow

        try:
            needed = [run.id for run in runs.ancestors(history, ids)]
            follow(history, needed, sys.stderr, remarks=remarks)
        except KeyboardInterrupt:
            say("The runs go on. `workbench` shows them, and `workbench stop` ends them.")
            raise
    return runs.by_ids(history, ids)


def require_done(ended: Sequence[Run]) -> None:
    unfinished = [run for run in ended if run.status != "done"]
    if unfinished:
        run = next((run for run in unfinished if run.status in INTERRUPTED), unfinished[0])
        cause = run.cause or f"go on with `workbench resume {run.id}`."
        state = "failed" if run.status == "failed" else f"is {run.status}"
        raise WorkbenchError(f"run {run.id} ({run.name or run.stage}) {state}: {cause}")


def conclude_experiment(
    history: History, experiment: Experiment, *, detach: bool, as_json: bool
) -> None:
    """See a queued experiment to its end, unless `detach`, and print what came of it."""
    ensure_worker(history)
    members = experiments.runs_of(history, experiment)
    told: set[str] = set()

    def news(*ended: Run) -> list[str]:
        lines = [line for run in ended for line in warnings(run) if line not in told]
        told.update(lines)
        return lines

    for line in news(*members):
        say(line)
    if not detach:
        members = wait_for(history, members, news)
        for line in news(*members):
            say(line)
    if as_json:
        print_json(experiment_object(history, experiment))
    elif detach:
        say_where(history)
    else:
        from workbench.views.comparison import experiment_scores

        if table := experiment_scores(history, experiment):
            console().print(table)
    if not detach:
        require_done(members)


def say_where(history: History) -> None:
    local = preferences.works_locally(history)
    where = "It runs in the background" if local else "It waits for a `workbench worker`"
    say(f"{where}. `workbench` or `workbench runs` shows how far it is.")


def experiment_object(history: History, experiment: Experiment) -> dict[str, Any]:
    summaries = runs.summaries(history, experiments.runs_of(history, experiment))
    return {"name": experiment.name, "revision": experiment.revision, "runs": summaries}
