"""`report`: an experiment's tables and figures, printed or written to a folder."""

from dataclasses import asdict
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from workbench.cli.comparing import scores_data
from workbench.cli.curve_printing import curves_data, drawn_curves
from workbench.cli.opening import opened
from workbench.cli.printing import print_json, say
from workbench.cli.sample_printing import drawn_samples, samples_data
from workbench.cli.view_commands import Report as Settings
from workbench.cli.view_printing import print_parts
from workbench.exhibits import Sheet
from workbench.history import experiments
from workbench.history.database import History
from workbench.recipes.cloning import origin_of
from workbench.stage import Host
from workbench.views import appendices, curves, documents, run_rows
from workbench.views.contests import system_named
from workbench.views.curve_options import CurveOptions
from workbench.views.report import Numbered, Report, gather
from workbench.views.sheets import Printed
from workbench.views.text import clean, one_line

_METRICS_IN_JSON = ("valid_ppl", "valid_bleu")
_PANEL_LINES = 14


def print_report(settings: Settings, host: Host) -> None:
    with opened(host) as history:
        second = settings.script == "latin"
        report = gather(history, settings.experiment, settings.baseline, second=second)
        data = _data(history, report, settings.baseline) if settings.json else {}
    written = [] if settings.output is None else documents.write(report, settings.output)
    if settings.json:
        print_json(data | {"missing": list(map(asdict, report.missing)), "files": written})
    elif written:
        for remark in report.remarks:
            say(remark)
        print(*map(one_line, written), sep="\n")
    else:
        print_parts(*(each for part in _parts(report, settings.script) for each in (part, Text())))


def _parts(report: Report, script: str) -> list[RenderableType]:
    title = Text.assemble((f"{report.title}  ", "bold"), run_rows.tally(report.states))
    parts: list[RenderableType] = [Group(title, *(Text(r, "yellow") for r in report.remarks))]
    parts += map(_printed, report.numbered)
    if report.feds:
        fed = drawn_samples(report.feds, appendices.SENTENCES, script)
        parts.append(Group(Text("What the models were fed", "bold"), fed))
    parts += map(Printed, (*report.translations, *report.provenance))
    again = Text(clean(appendices.again(report.experiment)), no_wrap=True, overflow="ignore")
    heading = "To run it again"
    if not origin_of(report.experiment):
        heading += f", with the {appendices.RECIPE} that --output FOLDER writes"
    return [*parts, Group(Text(heading, "bold"), again)]


def _printed(numbered: Numbered) -> RenderableType:
    label, exhibit, chart = numbered
    if isinstance(exhibit, Sheet):
        return Printed(exhibit, label)
    assert chart
    parts: list[RenderableType] = [Text(one_line(f"{label}. {exhibit.caption}"), "bold")]
    panels = list(chart.panels.items())
    for start in range(0, len(panels), exhibit.across):
        row = curves.Chart(chart.metric, [], dict(panels[start : start + exhibit.across]), 0)
        parts.append(drawn_curves(row, CurveOptions(axis="epoch", log=True), _PANEL_LINES))
    return Group(*parts, *(Text(one_line(note), "dim") for note in exhibit.notes))


def _data(history: History, report: Report, baseline: str | None) -> dict[str, Any]:
    ids = [run.id for run in experiments.runs_of(history, report.experiment)]
    found = (curves.gather(history, ids, CurveOptions(metric=m)) for m in _METRICS_IN_JSON)
    charts = {chart.metric: chart for chart in found if chart}.values()
    contests = report.contests
    baseline = system_named(history, contests, baseline) if contests else None
    return asdict(report.experiment) | {
        "states": report.states,
        "scores": scores_data(history, contests, baseline),
        "curves": [curve for chart in charts for curve in curves_data(chart, CurveOptions())],
        "samples": samples_data(report.feds),
        "tables": [
            {"label": label} | {k: v for k, v in vars(sheet).items() if k not in ("labels", "bold")}
            for label, sheet, _ in report.numbered
            if isinstance(sheet, Sheet)
        ],
        "cautions": report.cautions,
        "command": appendices.again(report.experiment),
    }
