"""A plugin's command that adds runs to earlier ones."""

from collections.abc import Mapping
from typing import Any

from workbench.cli.opening import opened
from workbench.cli.printing import console, print_json, say
from workbench.cli.waiting import require_done, say_where, wait_for
from workbench.history import runs
from workbench.recipes.additions import plan_addition, submit_addition
from workbench.stage import Command, Host
from workbench.views.comparison import comparison
from workbench.views.contests import candidates_named, contests_among
from workbench.views.plans import headline, warnings
from workbench.views.text import one_line, value_text
from workbench.workers.control import ensure_worker


def add_runs(command: Command, given: Mapping[str, Any], host: Host) -> int:
    with opened(host) as history:
        plan = plan_addition(history, command, given)
        added, settings = submit_addition(history, plan), plan.settings
        ensure_worker(history)
        say(f"{plan.name} has {headline(plan)}. {plan.note}".rstrip())
        if not settings.detach:
            added = wait_for(history, added)
        for line in (line for run in added for line in warnings(run)):
            say(line)
        if settings.json:
            print_json({"name": plan.name, "runs": runs.summaries(history, added)})
        elif settings.detach:
            say_where(history)
        else:
            for run, (request, _) in zip(added, plan.requests, strict=True):
                if request.reported and run.status == "done":
                    facts = (f"{key} {value_text(run.results[key])}" for key in request.reported)
                    print(one_line(f"{run.label}: {', '.join(facts)}"))
            ids = {run.id for run in added}
            ours = [
                found for found in candidates_named(history, settings.runs) if found.run.id in ids
            ]
            if contests := contests_among(history, ours):
                console().print(comparison(history, contests))
        if not settings.detach:
            require_done(added)
    return 0
