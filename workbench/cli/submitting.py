"""The commands that make experiments: `run` and `clone`."""

from workbench.cli.commands import Clone, RunRecipe, Submitting
from workbench.cli.opening import opened
from workbench.cli.printing import agrees, print_json, print_table, say
from workbench.cli.waiting import conclude_experiment
from workbench.errors import ConfigError
from workbench.history import runs, superseded
from workbench.history.database import History
from workbench.recipes.experiment import Plan, plan_recipe, submit_plan
from workbench.recipes.parse import assignment
from workbench.stage import Host
from workbench.views.command_lines import command
from workbench.views.plans import headline, listing
from workbench.views.text import one_line, plural
from workbench.workers import control


def run_recipe(settings: RunRecipe, host: Host) -> None:
    with opened(host) as history:
        plan = plan_recipe(history, settings.recipe, settings.set, settings.force, settings.upgrade)
        (_describe if settings.dry_run else _submit)(history, plan, settings)


def clone(settings: Clone, host: Host) -> None:
    from workbench.recipes.cloning import plan_clone

    typed = map(assignment, settings.set)
    changes = {key.replace("-", "_"): None if value == "" else value for key, value in typed}
    with opened(host) as history:
        plan = plan_clone(history, runs.get(history, settings.run), changes, settings.name)
        (_describe if settings.dry_run else _submit)(history, plan, settings)


def _describe(history: History, plan: Plan, settings: Submitting) -> None:
    columns = ("step", "stage", "action", "run", "why")
    rows = [
        (node.label, p.stage.name, p.action, p.existing and p.existing.id, why)
        for (node, p), why in zip(plan.steps, plan.reasons(history), strict=True)
    ]
    if settings.json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        print_table(columns[:-1], [row[:-1] for row in rows])
        explained = [f"{row[0]}: {row[-1]}" for row in rows if row[-1]]
        print("".join(f"\n{one_line(line)}" for line in explained), end="\n" * bool(explained))
    say(f"{plan.name} has {headline(plan)}. Nothing was queued.")
    if left := plan.superseding(history):
        say(f"It would supersede {plural(len(left), 'run')} under way:\n{listing(left)}")
    try:
        plan.require_consent()
    except ConfigError as error:
        say(f"Note that {error}")


def _submit(history: History, plan: Plan, settings: Submitting) -> None:
    experiment = submit_plan(history, plan)
    say(f"{experiment.name}, revision {experiment.revision}, has {headline(plan)}.")
    if left := superseded.active(history, plan.name):
        say(f"It supersedes {plural(len(left), 'run')} under way:\n{listing(left)}")
        asks = not (settings.stop_superseded or settings.detach or settings.json)
        if asks:
            control.ensure_worker(history)  # the new runs need not wait for an answer
        if settings.stop_superseded or (asks and agrees("Stop them?")):
            control.stop(history, superseded.active(history, plan.name))
            say("Asked them to save and stop.")
        else:
            say(f"They go on; `{command('stop', plan.name, '--superseded')}` stops them.")
    conclude_experiment(history, experiment, detach=settings.detach, as_json=settings.json)
