"""The commands that print the TUI's views."""

from dataclasses import dataclass
from typing import Literal

from workbench.settings import setting
from workbench.stage import Command
from workbench.views.curve_options import CurveOptions

_RUNS = "ids or names of runs, or an experiment's name"


@dataclass(frozen=True, kw_only=True)
class Printed:
    json: bool = setting(False, help="print the data as JSON")


@dataclass(frozen=True, kw_only=True)
class Spelt(Printed):
    script: Literal["latin", "original"] = setting("latin", help="the script for Uyghur")


@dataclass(frozen=True, kw_only=True)
class ShowSamples(Spelt):
    runs: tuple[str, ...] = setting(help=_RUNS, metavar="RUN")
    count: int = setting(6, help="sentences to print", minimum=1)
    seed: int | None = setting(None, help="preview: draw anew, with this seed", minimum=0)
    text: str | None = setting(None, help="preview: a sentence of your own")
    set: tuple[str, ...] = setting((), help="preview: change a setting", metavar="KEY=VALUE")


@dataclass(frozen=True, kw_only=True)
class ShowCurves(Printed, CurveOptions):
    runs: tuple[str, ...] = setting(help=_RUNS, metavar="RUN")
    height: int = setting(20, help="lines to draw on", minimum=7, maximum=500)


@dataclass(frozen=True, kw_only=True)
class Compare(Spelt):
    runs: tuple[str, ...] = setting(
        help="runs or experiments, and any files of translations made elsewhere", metavar="RUN"
    )
    baseline: str | None = setting(
        None,
        help="the system or run to compare with, or a column of --by (default: the first system)",
        metavar="SYSTEM",
    )
    by: str | None = setting(
        None,
        help="a column for each direction, test_set, variant of a step, or value of STEP.SETTING",
        metavar="AXIS",
    )
    test_set: str | None = setting(None, help="only the scores on this test set", metavar="NAME")
    direction: str | None = setting(None, help="only this direction, such as ug-zh", metavar="PAIR")
    format: Literal["text", "markdown", "latex"] = setting("text", help="how to write the tables")
    sentences: int = setting(
        0,
        help="also print so many sentences that the best rival won most, and lost most",
        minimum=0,
    )


@dataclass(frozen=True, kw_only=True)
class Report(Spelt):
    experiment: str = setting(help="the experiment's name", metavar="EXPERIMENT")
    baseline: str | None = setting(
        None, help="the system or run to compare with (default: the first)", metavar="SYSTEM"
    )
    output: str | None = setting(
        None, help="write it to this folder, as Markdown, LaTeX, PDF and PNG", metavar="FOLDER"
    )


def _command(
    name: str, settings: type, module: str, help: str, positional: str = "runs"
) -> Command:
    run = f"workbench.cli.{module}:print_{name}"
    return Command(name=name, help=help, settings=settings, run=run, positional=(positional,))


COMMANDS: tuple[Command, ...] = (
    _command(
        "samples",
        ShowSamples,
        "sample_printing",
        "Print what models were fed, or preview the noise.",
    ),
    _command("curves", ShowCurves, "curve_printing", "Plot a metric of some runs."),
    _command(
        "compare", Compare, "comparing", "Print scores with confidence intervals and p-values."
    ),
    _command(
        "report", Report, "reporting", "Give an experiment's tables and figures.", "experiment"
    ),
)
