"""The commands that set up a workspace: `gpus` and `config`."""

from workbench.cli.commands import Configure, Gpus
from workbench.cli.opening import opened
from workbench.cli.printing import print_rows, print_table, say
from workbench.history import preferences
from workbench.stage import Host
from workbench.views.text import clean
from workbench.workers import allowance, devices
from workbench.workers.control import ensure_worker


def gpus(settings: Gpus, host: Host) -> None:
    with opened(host) as history:
        if settings.allow is not None:
            for run in allowance.allow(history, settings.allow):
                say(f"Run {run.id} ({run.label}) leaves {run.device} and is queued again.")
            ensure_worker(history)
        allowed, holders = allowance.allowed(history), allowance.holders(history)
    rows = [
        (
            *(card.index, card.name, allowed is None or card.index in allowed),
            *(round(card.memory_used / 2**30, 1), card.load),
            holders[card.index].id if card.index in holders else None,
        )
        for card in devices.gpus()
    ]
    print_rows(("gpu", "name", "allowed", "used_gib", "load", "run"), rows, settings)
    if not rows:
        say("No GPU is visible here; check `nvidia-smi` and CUDA_VISIBLE_DEVICES.")


def config(settings: Configure, host: Host) -> None:
    with opened(host) as history:
        if settings.key is None:
            rows = [(k, preferences.get(history, k), text) for k, text in preferences.HELP.items()]
            print_table(("key", "value", "meaning"), rows)
            return
        preferences.check(settings.key, settings.value)
        if settings.value is None:
            print(clean(preferences.get(history, settings.key)))
        else:
            preferences.put(history, settings.key, settings.value)
            ensure_worker(history)
