"""The command `curves`. Only it and `report` load plotext, which is slow to import."""

from typing import Any

from rich.console import RenderableType
from rich.text import Text

from workbench.cli.opening import opened
from workbench.cli.printing import finite, print_json
from workbench.cli.view_commands import ShowCurves
from workbench.cli.view_printing import print_parts, wide_console
from workbench.errors import ConfigError, DataError, suggest
from workbench.stage import Host
from workbench.views import curves, lineage
from workbench.views.curve_options import CurveOptions
from workbench.views.palette import Palette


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
    return curves.draw(chart, options, Palette(), wide_console().width, height)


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
