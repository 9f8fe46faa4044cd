"""`samples` and `curves`: each view as text, and its data as JSON."""

import math
from collections.abc import Sequence
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.text import Text

from workbench.cli.printing import console, finite, print_json
from workbench.cli.reading import opened
from workbench.cli.view_commands import ShowCurves, ShowSamples
from workbench.errors import ConfigError, DataError, suggest
from workbench.history.database import History
from workbench.stage import Host
from workbench.views import curves, lineage, samples
from workbench.views.curve_options import CurveOptions
from workbench.views.palette import Palette
from workbench.views.samples import Fed

_WIDTH_IN_A_FILE = 120


def _console() -> Console:
    out = console()
    if not out.is_terminal:
        out.width = _WIDTH_IN_A_FILE
    return out


def print_parts(*parts: RenderableType) -> None:
    """Without the spaces that pad tables to the full width."""
    out = _console()
    with out.capture() as captured:
        out.print(Group(*parts), crop=False)
    print("\n".join(line.rstrip(" ") for line in captured.get().rstrip("\n").split("\n")))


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
    lines = samples.page(feds, wanted, _console().width, math.inf, second=script == "latin")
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


def print_curves(settings: ShowCurves, host: Host) -> None:
    with opened(host) as history:
        chart = curves.gather(history, lineage.named(history, settings.runs), settings)
    if chart is None:
        raise DataError("these runs have no curves; name a training run that has started.")
    if settings.metric not in (None, chart.metric):
        remedy = suggest(str(settings.metric), chart.metrics)
        raise ConfigError(f"these runs have no metric '{settings.metric}'; {remedy}")
    if settings.json:
        print_json(curves_data(chart, settings))
    else:
        caption = Text(chart.caption(settings), "bold")
        print_parts(caption, drawn_curves(chart, settings, settings.height))


def drawn_curves(chart: curves.Chart, options: CurveOptions, height: int) -> RenderableType:
    return curves.draw(chart, options, Palette(), _console().width, height)


def curves_data(chart: curves.Chart, options: CurveOptions) -> list[dict[str, Any]]:
    """Every point as recorded, whatever the scale, the smoothing and the zoom."""
    return [
        {
            "run": curve.subject.run.id,
            "name": curve.subject.name,
            "synthetic": curve.subject.synthetic,
            "stage": stage,
            "metric": chart.metric,
            "panel": panel,
            "axis": options.axis,
            "x": list(map(finite, curve.x.tolist())),
            "y": list(map(finite, curve.y.tolist())),
        }
        for (stage, panel), found in chart.panels.items()
        for curve in found
    ]
