"""The commands that delete: `rm` and `gc`."""

from workbench.cli.commands import Collect, Remove
from workbench.cli.opening import opened
from workbench.cli.printing import agrees, print_json, print_table, say
from workbench.errors import ConfigError
from workbench.files import remove_tree
from workbench.history import runs
from workbench.stage import Host
from workbench.views.plans import deletion
from workbench.views.text import plural, short_number
from workbench.workers import deleting


def remove(settings: Remove, host: Host) -> None:
    with opened(host) as history:
        ids = [runs.get(history, name).id for name in settings.runs]
        targets = (runs.with_dependents if settings.cascade else runs.by_ids)(history, ids)
        if len(targets) > len(set(ids)) and not settings.yes:
            say(f"This deletes {plural(len(targets), 'run')}:\n{deletion(history, targets)}")
            if not agrees("Delete them?"):
                raise ConfigError("nothing was deleted; --yes deletes without asking.")
        summaries = runs.summaries(history, targets)
        deleting.remove(history, *targets)
    if settings.json:
        print_json(summaries)
    for run in targets:
        say(f"Removed run {run.id} ({run.label}).")


def collect(settings: Collect, host: Host) -> None:
    with opened(host) as history:
        spare = deleting.spare_checkpoints(history)
    if not spare:
        say("No finished run has checkpoints to free.")
        return
    rows = [(run.id, run.label, f"{short_number(size)}B", str(path)) for run, path, size in spare]
    print_table(("id", "name", "size", "folder"), rows)
    total = f"{short_number(sum(size for *_, size in spare))}B"
    if not settings.yes:
        say(f"Deleting these frees {total}. Each run keeps its best weights and its results.")
        if not agrees("Delete them?"):
            say("Nothing was deleted; --yes deletes without asking.")
            return
    for _, path, _ in spare:
        remove_tree(path)
    say(f"Freed {total}.")
