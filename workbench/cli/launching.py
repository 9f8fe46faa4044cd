"""A stage's own command."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from workbench.cli.commands import StageOptions
from workbench.cli.opening import opened
from workbench.cli.piping import standard_input
from workbench.cli.printing import print_run, say
from workbench.cli.waiting import require_done, wait_for
from workbench.errors import ConfigError, WorkbenchError
from workbench.files import atomic_path
from workbench.history import events, preferences, queue, runs
from workbench.history.database import History
from workbench.history.model import ACTIVE, Run
from workbench.recipes.changes import Changes, require_consent
from workbench.recipes.plan import Planned, Planner, submit
from workbench.stage import Host, Stage
from workbench.views.plans import warnings
from workbench.workers.announcing import announce
from workbench.workers.attempt import Attempt
from workbench.workers.control import ensure_worker
from workbench.workers.foreground import NotYet, claim_here, output_to_log


def run_stage(stage: Stage, given: Mapping[str, Any], options: StageOptions, host: Host) -> int:
    if options.name is not None:
        runs.check_name(options.name)
    with opened(host) as history, standard_input(history, stage, given) as saved:
        if saved and stage.respond and not (options.output or options.json or options.detach):
            options = replace(options, output="-")
        planned = Planner(history).add(
            stage,
            {**given, **saved},
            force=options.force,
            device=options.device,
            threads=options.threads,
        )
        _check_output(history, planned, options)
        require_consent(planned)
        if not (planned.existing or options.force):
            for run in runs.with_fingerprint(history, planned.fingerprint)[:1]:
                say(f"Making a new run: {Changes(history).reason(planned, run)}.")
        if planned.action == "reuse" and planned.existing:
            say(f"Reusing run {planned.existing.id}, which matches; --force makes a new one.")
        if options.detach:
            run = submit(history, planned, options.name)
            ensure_worker(history)
        elif preferences.works_locally(history):
            run = _execute_here(history, planned, options.name)
        else:
            [run] = wait_for(history, [submit(history, planned, options.name)])
        for line in warnings(run):
            say(line)
        if run.status == "done" and options.output:
            _copy_out(run, options.output)
        if options.json or (options.output != "-" and (options.detach or run.status == "done")):
            print_run(history, run, as_json=options.json, brief=True)
        if not options.detach:
            require_done([run])
    return 0


def _execute_here(history: History, planned: Planned, name: str | None) -> Run:
    needed = runs.with_digests(history, [source.digest for source in planned.inputs if source.run])
    if awaited := [run.id for run in needed if run.status in ACTIVE]:
        queue.want_alone(history, awaited)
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
    announce(history, [run])
    ensure_worker(history)  # for runs that waited for this one, or for it if it is queued again
    run = runs.get(history, run.id)
    if run.status in ACTIVE:  # waiting here would keep this process's memory on the GPU
        raise WorkbenchError(
            f"run {run.id} ({run.name or run.stage}) had to leave its GPU and is queued again; "
            f"`workbench resume {run.id}` waits for it."
        )
    return run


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
