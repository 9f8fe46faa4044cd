"""`samples`, `curves`, `compare` and `report`: each view as text, and its data as JSON."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.text import Text

from workbench.cli.printing import console, print_json
from workbench.cli.reading import opened
from workbench.cli.view_commands import Compare, Report, ShowCurves, ShowSamples
from workbench.errors import ConfigError, DataError, suggest
from workbench.history import experiments
from workbench.history.database import History
from workbench.stage import Host
from workbench.views import comparison, curves, lineage, run_rows, samples, sentences, systems
from workbench.views.curve_options import CurveOptions
from workbench.views.differences import differences
from workbench.views.palette import Palette
from workbench.views.samples import Fed
from workbench.views.standings import standings
from workbench.views.systems import Contest
from workbench.views.text import one_line

_WIDTH_IN_A_FILE = 120
_REPORTED_METRICS = ("valid_ppl", "valid_bleu")


def _console() -> Console:
    out = console()
    if not out.is_terminal:
        out.width = _WIDTH_IN_A_FILE
    return out


def _print(out: Console, *parts: RenderableType) -> None:
    """Without the spaces that pad tables to the full width."""
    with out.capture() as captured:
        out.print(Group(*parts))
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
        print_json(_samples_data(feds))
    else:
        out = _console()
        _print(out, _samples(feds, settings.count, out.width, settings.script))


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


def _samples(feds: Sequence[Fed], count: int, width: int, script: str) -> RenderableType:
    wanted = samples.keys(feds)[:count]
    lines = samples.page(feds, wanted, width, math.inf, second=script == "latin")
    label = [Text("synthetic data", "yellow")] * any(fed.synthetic for fed in feds)
    return Group(*label, *lines)


def _samples_data(feds: Sequence[Fed]) -> list[dict[str, Any]]:
    return [
        {
            "name": fed.name,
            "synthetic": fed.synthetic,
            "facts": {name: _finite(value) for name, value in fed.samples.facts.items()},
            "samples": [
                {"key": s.key, "rows": {k: [t._asdict() for t in row] for k, row in s.rows.items()}}
                for s in fed.samples.samples
            ],
        }
        for fed in feds
    ]


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_curves(settings: ShowCurves, host: Host) -> None:
    with opened(host) as history:
        chart = curves.gather(history, lineage.named(history, settings.runs), settings)
    if chart is None:
        raise DataError("these runs have no curves; name a training run that has started.")
    if settings.metric not in (None, chart.metric):
        remedy = suggest(str(settings.metric), chart.metrics)
        raise ConfigError(f"these runs have no metric '{settings.metric}'; {remedy}")
    if settings.json:
        print_json(_curves_data(chart, settings))
    else:
        out = _console()
        _print(out, _curves(chart, settings, Palette(), out.width, settings.height))


def _curves(
    chart: curves.Chart, options: CurveOptions, palette: Palette, width: int, height: int
) -> RenderableType:
    caption = Text(chart.caption(options), "bold")
    return Group(caption, curves.draw(chart, options, palette, width, height))


def _curves_data(chart: curves.Chart, options: CurveOptions) -> list[dict[str, Any]]:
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
            "x": list(map(_finite, curve.x.tolist())),
            "y": list(map(_finite, curve.y.tolist())),
        }
        for (stage, panel), found in chart.panels.items()
        for curve in found
    ]


def print_compare(settings: Compare, host: Host) -> None:
    with opened(host) as history:
        contests = systems.contests(history, systems.named(history, settings.runs))
        if not contests:
            raise DataError("nothing made from these runs is scored; use `workbench score` first.")
        baseline = systems.baseline_named(history, contests, settings.baseline)
        if settings.json:
            print_json(_scores_data(history, contests, baseline))
            return
        parts = [comparison.comparison(history, contests, baseline)]
    for contest in contests if settings.sentences else ():
        parts += _sentences(contest, baseline, settings.sentences, settings.script == "latin")
    _print(_console(), *parts)


def _sentences(
    contest: Contest, baseline: str | None, count: int, second: bool
) -> list[RenderableType]:
    every = sentences.entrants(contest, baseline)
    base, rival = sentences.pair(every, baseline)
    ranked = sentences.ordered(base, rival, "wins")
    parts: list[RenderableType] = []
    for index in dict.fromkeys([*ranked[:count], *ranked[: -count - 1 : -1]]):
        lead = f"{rival.name} {rival.bleu[index] - base.bleu[index]:+.1f} over {base.name}"
        heading = Text(f"{comparison.title(contest)} · line {index + 1} · {lead}", "bold")
        parts += [Text(), heading, sentences.side_by_side(every, base, rival, index, second=second)]
    return parts


def _scores_data(
    history: History, contests: Sequence[Contest], baseline: str | None
) -> list[dict[str, Any]]:
    return [
        {
            "direction": contest.direction,
            "test_set": contest.test_set,
            **{name: _finite(value) for name, value in asdict(standing).items()},
            "differs_in": differing,
            "signature": contest.signature,
        }
        for contest in contests
        for standing, differing in zip(
            standings(contest, baseline), differences(history, contest.systems), strict=True
        )
    ]


def print_report(settings: Report, host: Host) -> None:
    with opened(host) as history:
        experiment = experiments.get(history, settings.experiment)
        members = experiments.runs_of(history, experiment)
        ids = [run.id for run in members]
        contests = systems.contests(history, systems.in_experiment(history, experiment.name))
        baseline = systems.baseline_named(history, contests, settings.baseline)
        found = (curves.gather(history, ids, CurveOptions(metric=m)) for m in _REPORTED_METRICS)
        charts = {chart.metric: chart for chart in found if chart}.values()
        feds = samples.gather(history, ids)
        states = Counter[str](run.status for run in members)
        if settings.json:
            data = {
                "states": states,
                "scores": _scores_data(history, contests, baseline),
                "curves": [curve for c in charts for curve in _curves_data(c, CurveOptions())],
                "samples": _samples_data(feds),
            }
            print_json(asdict(experiment) | data)
            return
        title = one_line(f"{experiment.name}, revision {experiment.revision}  ")
        parts: list[RenderableType] = [Text.assemble((title, "bold"), run_rows.tally(states))]
        parts += [comparison.comparison(history, contests, baseline)] if contests else []
    out, palette = _console(), Palette()
    parts += [_curves(chart, CurveOptions(), palette, out.width, 16) for chart in charts]
    parts += [_samples(feds, 2, out.width, settings.script)] if feds else []
    _print(out, *(each for part in parts for each in (part, Text())))
