"""The commands that steer runs: `worker`, `stop`, `resume`, `finish`, `front` and `label`."""

import time

from workbench.cli.commands import Control, Label, Resume, Stop, Target, Work
from workbench.cli.opening import opened
from workbench.cli.printing import print_json, print_run, say
from workbench.cli.waiting import conclude_experiment, experiment_object, require_done, wait_for
from workbench.errors import ConfigError
from workbench.history import experiments, runs, superseded
from workbench.history.database import History
from workbench.history.model import Run
from workbench.recipes import edited_code
from workbench.stage import Host
from workbench.views.plans import listing
from workbench.views.text import plural
from workbench.workers import control
from workbench.workers.liveness import reconcile
from workbench.workers.worker import Worker


def work(settings: Work, host: Host) -> None:
    with History(host.workspace) as history:
        Worker(history, settings.cores).serve(settings.drain)


def _to_stop(history: History, settings: Stop) -> list[Run]:
    if settings.superseded:
        left = superseded.active(history, experiments.get(history, settings.run).name)
        say(f"Stopping:\n{listing(left)}" if left else "No superseded run is under way.")
        return left
    if not (experiment := experiments.find(history, settings.run)):
        return experiments.named_runs(history, settings.run)
    free, shared = superseded.to_stop(history, experiment)
    if shared:
        say(f"Other work needs these, so they go on unless you stop them by id:\n{listing(shared)}")
    return free


def stop(settings: Stop, host: Host) -> None:
    with opened(host) as history:
        targets = _to_stop(history, settings)
        control.stop(history, targets)
        asked = {(run.id, run.attempt) for run in runs.with_status(history, "running")}
        asked &= {(run.id, run.attempt) for run in runs.by_ids(history, (t.id for t in targets))}
        if asked:
            say(f"Asked {plural(len(asked), 'run')} to save and stop.")
        while asked and not settings.detach:
            time.sleep(0.1)
            reconcile(history)
            asked &= {(run.id, run.attempt) for run in runs.with_status(history, "running")}
        targets = runs.by_ids(history, (target.id for target in targets))
        if not (experiment := experiments.find(history, settings.run)):
            print_run(history, targets[0], as_json=settings.json, brief=True)
        elif settings.json:
            print_json(experiment_object(history, experiment))
        elif not settings.superseded:
            say(f"`workbench resume {experiment.name}` goes on with it.")


def resume(settings: Resume, host: Host) -> None:
    if settings.changed_code and settings.original_code:
        raise ConfigError("--changed-code and --original-code exclude each other; give one.")
    version: edited_code.Version | None = (
        "changed" if settings.changed_code else "original" if settings.original_code else None
    )
    with opened(host) as history:
        targets = experiments.named_runs(history, settings.run)
        if all(run.status == "done" for run in targets):
            say(f"{settings.run} is done, so there is nothing to resume.")
        edited_code.resume(history, targets, version)
        _see_through(history, targets, settings)


def finish(settings: Control, host: Host) -> None:
    with opened(host) as history:
        targets = control.finishable(experiments.named_runs(history, settings.run))
        control.finish(history, targets)
        sharing = experiments.having(history, (run.id for run in targets))
        within = f" in {' and '.join(e.name for e in sharing)}" * bool(sharing)
        say(f"Asked {plural(len(targets), 'run')}{within} to finish with the best so far.")
        _see_through(history, targets, settings)


def _see_through(history: History, targets: list[Run], settings: Control) -> None:
    if experiment := experiments.find(history, settings.run):
        conclude_experiment(history, experiment, detach=settings.detach, as_json=settings.json)
        return
    control.ensure_worker(history)
    if not settings.detach:
        wait_for(history, targets)
    run = runs.get(history, targets[0].id)
    if settings.json or settings.detach or run.status == "done":
        print_run(history, run, as_json=settings.json, brief=True)
    if not settings.detach:
        require_done([run])


def front(settings: Target, host: Host) -> None:
    with opened(host) as history:
        moved = control.move_to_front(history, experiments.named_runs(history, settings.run))
    say(f"Now first in the queue, after the runs that they need:\n{listing(moved)}")


def label(settings: Label, host: Host) -> None:
    with opened(host) as history:
        run_id = runs.get(history, settings.run).id
        with history.writing():
            run = runs.get(history, run_id)
            if settings.name is not None:
                runs.rename(history, run, settings.name)
            if settings.note is not None:
                runs.set_note(history, run, settings.note)
            runs.set_tags(history, run, {*run.tags, *settings.tag} - set(settings.untag))
        print_run(history, runs.get(history, run_id), as_json=settings.json)
