"""The command `samples`."""

import math
from collections.abc import Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from workbench.cli.opening import opened
from workbench.cli.printing import finite, print_json
from workbench.cli.view_commands import ShowSamples
from workbench.cli.view_printing import print_parts, wide_console
from workbench.errors import ConfigError, DataError
from workbench.history.database import History
from workbench.stage import Host
from workbench.views import lineage, samples
from workbench.views.samples import Fed


def print_samples(settings: ShowSamples, host: Host) -> None:
    with opened(host) as history:
        ids = lineage.named(history, settings.runs)
        if settings.set or settings.text is not None or settings.seed is not None:
            feds = _previewed(history, ids, settings)
        else:
            feds = samples.gather(history, ids)
    if not feds:
        raise DataError(
            "these runs have no samples; name a training run, or preview with --seed 1."
        )
    if settings.json:
        print_json(samples_data(feds))
    else:
        print_parts(drawn_samples(feds, settings.count, settings.script))


def _previewed(history: History, ids: Sequence[int], settings: ShowSamples) -> list[Fed]:
    from workbench.views.previews import preview, trials_near

    changes = {}
    for change in settings.set:
        key, equals, value = change.partition("=")
        if not equals:
            raise ConfigError(f"--set {change} has no value; write KEY=VALUE.")
        changes[key.replace("-", "_")] = value or None
    trials = [trial.changed(changes) for trial in trials_near(history, ids)]
    return preview(history, trials, 1 if settings.seed is None else settings.seed, settings.text)


def drawn_samples(feds: Sequence[Fed], count: int, script: str) -> RenderableType:
    wanted = samples.keys(feds)[:count]
    lines = samples.page(feds, wanted, wide_console().width, math.inf, second=script == "latin")
    label = [Text("synthetic data", "yellow")] * any(fed.synthetic for fed in feds)
    return Group(*label, *lines)


def samples_data(feds: Sequence[Fed]) -> list[dict[str, Any]]:
    return [
        {
            "name": fed.name,
            "synthetic": fed.synthetic,
            "facts": {name: finite(value) for name, value in fed.samples.facts.items()},
            "samples": [
                {"key": s.key, "rows": {k: [t._asdict() for t in row] for k, row in s.rows.items()}}
                for s in fed.samples.samples
            ],
        }
        for fed in feds
    ]
