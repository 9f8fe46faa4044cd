"""The commands that make runs: `run`, and each stage's own."""

import os
import shutil
import sys
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from workbench.cli.commands import RunRecipe, StageOptions
from workbench.cli.printing import console, print_json, print_run, print_table, say
from workbench.cli.reading import opened
from workbench.errors import ConfigError, WorkbenchError
from workbench.files import atomic_path
from workbench.history import events, experiments, runs
from workbench.history.database import History
from workbench.history.model import ACTIVE, INTERRUPTED, Experiment, Run
from workbench.recipes.plan import Planned, Planner, submit
from workbench.stage import Host, Stage
from workbench.views.text import plural
from workbench.workers.attempt import Attempt
from workbench.workers.control import ensure_worker
from workbench.workers.foreground import NotYet, claim_here, output_to_log

_ACTIONS = {"new": "new", "reuse": "reused", "resume": "resumed", "wait": "already queued"}


def wait_for(history: History, targets: Sequence[Run]) -> list[Run]:
    """Follow runs, and those that they need, to their end. Returns them as they then are."""
    ids = [run.id for run in targets]
    if any(run.status in ACTIVE for run in runs.by_ids(history, ids)):
        from workbench.cli.following import follow

        try:
            follow(history, [run.id for run in runs.ancestors(history, ids)], sys.stderr)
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


def run_recipe(settings: RunRecipe, host: Host) -> None:
    from workbench.recipes.experiment import plan_recipe, submit_plan

    with opened(host) as history:
        plan = plan_recipe(history, settings.recipe, settings.set, settings.force)
        distinct = {planned.fingerprint: planned.action for _, planned in plan.steps}
        counts: Counter[str] = Counter(distinct.values())
        tally = ", ".join(f"{counts[key]} {word}" for key, word in _ACTIONS.items() if counts[key])
        headline = f"{plural(len(distinct), 'run')}: {tally}"
        if settings.dry_run:
            columns = ("step", "stage", "action", "run")
            rows = [
                (node.label, p.stage.name, p.action, p.existing and p.existing.id)
                for node, p in plan.steps
            ]
            if settings.json:
                print_json([dict(zip(columns, row, strict=True)) for row in rows])
            else:
                print_table(columns, rows)
            say(f"{plan.name} has {headline}. Nothing was queued.")
            return
        experiment = submit_plan(history, plan)
        say(f"{experiment.name}, revision {experiment.revision}, has {headline}.")
        conclude_experiment(history, experiment, detach=settings.detach, as_json=settings.json)


def conclude_experiment(
    history: History, experiment: Experiment, *, detach: bool, as_json: bool
) -> None:
    """See a queued experiment to its end, unless `detach`, and print what came of it."""
    ensure_worker(history)
    members = experiments.runs_of(history, experiment)
    if not detach:
        members = wait_for(history, members)
    if as_json:
        print_json(experiment_object(history, experiment))
    elif detach:
        say("It runs in the background. `workbench` or `workbench runs` shows how far it is.")
    else:
        from workbench.views.comparison import experiment_scores

        if table := experiment_scores(history, experiment):
            console().print(table)
    if not detach:
        require_done(members)


def experiment_object(history: History, experiment: Experiment) -> dict[str, Any]:
    summaries = runs.summaries(history, experiments.runs_of(history, experiment))
    return {"name": experiment.name, "revision": experiment.revision, "runs": summaries}


def run_stage(stage: Stage, given: Mapping[str, Any], options: StageOptions, host: Host) -> int:
    if options.name is not None:
        runs.check_name(options.name)
    with opened(host) as history:
        planned = Planner(history).add(
            stage, given, force=options.force, device=options.device, threads=options.threads
        )
        _check_output(history, planned, options)
        if planned.action == "reuse" and planned.existing:
            say(f"Reusing run {planned.existing.id}, which matches; --force makes a new one.")
        if options.detach:
            run = submit(history, planned, options.name)
            ensure_worker(history)
        else:
            run = _execute_here(history, planned, options.name)
        if run.status == "done" and options.output:
            _copy_out(run, options.output)
        if options.json or (options.output != "-" and (options.detach or run.status == "done")):
            print_run(history, run, as_json=options.json, brief=True)
        if not options.detach:
            require_done([run])
    return 0


def _execute_here(history: History, planned: Planned, name: str | None) -> Run:
    needed = runs.with_digests(history, [source.digest for source in planned.inputs if source.run])
    require_done(wait_for(history, needed))
    said = None
    while True:
        try:
            run, lock = claim_here(
                history, lambda: submit(history, planned, name), uses_gpu=planned.device != "cpu"
            )
            break
        except NotYet as reason:
            if said != (said := str(reason)):
                say(said)
            time.sleep(1)
    if lock is None:
        return wait_for(history, [run])[0]
    over = threading.Event()
    with output_to_log(run) as terminal:
        watcher = threading.Thread(target=_watch, args=(run, terminal, over), daemon=True)
        watcher.start()
        Attempt(history, run, lock).execute()
        over.set()
        watcher.join()
    os.close(lock)
    events.ingest(history, run)
    ensure_worker(history)  # for runs that waited for this one
    return runs.get(history, run.id)


def _watch(run: Run, terminal: TextIO, over: threading.Event) -> None:
    # After a hang-up the terminal is gone, and the run must still save.
    with History(run.workspace) as history, suppress(OSError, WorkbenchError):
        if not over.wait(1):
            from workbench.cli.following import follow

            follow(history, [run.id], terminal, until=over)


def _check_output(history: History, planned: Planned, options: StageOptions) -> None:
    if options.output is None:
        return
    if options.detach or (options.json and options.output == "-"):
        other = "--detach" if options.detach else "--json"
        raise ConfigError(f"--output {options.output} cannot go with {other}; drop one.")
    target = Path(options.output).resolve()
    if target.is_dir() or not target.parent.is_dir():
        raise ConfigError(f"--output {options.output} must name a file in a folder that exists.")
    ours = target == history.path or any(
        (parent / ".state").is_dir() for parent in target.parents if parent.parent.name == "runs"
    )
    if ours or any(target == source.path.resolve() for source in planned.inputs):
        what = "the workspace's own files" if ours else "an input"
        raise ConfigError(f"--output {options.output} would overwrite {what}; name another file.")


def _copy_out(run: Run, output: str) -> None:
    if not run.output.is_file():
        raise ConfigError(f"{run.stage} has no single main file; its output is in {run.folder}.")
    target = Path(output)
    with run.output.open("rb") as made:
        if output == "-":
            shutil.copyfileobj(made, sys.stdout.buffer)
        elif target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
            with target.open("wb") as stream:
                shutil.copyfileobj(made, stream)
        else:
            with atomic_path(target.resolve()) as partial:
                shutil.copyfile(run.output, partial)
