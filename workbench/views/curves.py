"""Curves of several runs, overlaid: one panel for each stage and language."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from workbench.history import curves
from workbench.history.database import History
from workbench.views import lineage, series
from workbench.views.curve_options import CurveOptions
from workbench.views.layout import flow
from workbench.views.lineage import Subject
from workbench.views.palette import Look, Palette
from workbench.views.plot import Line, plot
from workbench.views.series import SECONDS, STEP, VALUE
from workbench.views.text import duration, number, one_line, plural, short_number

MAX_RUNS = 40
MIN_PANEL_WIDTH = 24
_GAP = 2
_PREFERRED = ("valid_ppl", "valid_bleu", "train_loss")
_BEST = {"ppl": np.argmin, "loss": np.argmin, "bleu": np.argmax, "chrf": np.argmax}


@dataclass(frozen=True)
class Curve:
    subject: Subject
    x: np.ndarray
    y: np.ndarray


@dataclass(frozen=True)
class Chart:
    """One metric of some runs. `panels` are by stage and by what follows the metric's slash."""

    metric: str
    metrics: list[str]
    """All that these runs have."""
    panels: dict[tuple[str, str], list[Curve]]
    left_out: int

    @property
    def version(self) -> object:
        """Equal for charts that would be drawn alike."""
        every = (curve for panel in self.panels.values() for curve in panel)
        ends = [(c.subject.run.id, c.subject.name, len(c.x), c.y[-1:].tobytes()) for c in every]
        return self.metrics, self.left_out, ends

    def caption(self, options: CurveOptions) -> str:
        """Such as `valid_ppl by step · log`."""
        every = (curve for panel in self.panels.values() for curve in panel)
        notes = {
            "log": options.log,
            f"smoothed {options.smooth:.0%}": options.smooth,
            f"first {options.skip:.0%} hidden": options.skip,
            f"{plural(self.left_out, 'run')} left out": self.left_out,
            "synthetic": any(curve.subject.synthetic for curve in every),
        }
        shown = [note for note, applies in notes.items() if applies]
        return " · ".join([f"{one_line(self.metric)} by {options.axis}", *shown])


def gather(history: History, ids: Sequence[int], options: CurveOptions) -> Chart | None:
    """The curves of these runs and of those they were made from; `None` if there are none."""
    family = lineage.with_ancestors(history, ids)
    names = {run.id: curves.names(history, run.id) for run in family}
    bases = {name.partition("/")[0] for found in names.values() for name in found}
    metrics = [name for name in _PREFERRED if name in bases] + sorted(bases.difference(_PREFERRED))
    if not metrics:
        return None
    metric = options.metric if options.metric in metrics else metrics[0]
    wanted = {i: [n for n in found if n.partition("/")[0] == metric] for i, found in names.items()}
    having = [run for run in family if wanted[run.id]]
    panels: dict[tuple[str, str], list[Curve]] = defaultdict(list)
    for subject in lineage.subjects(history, sorted(having[:MAX_RUNS], key=lambda run: run.id)):
        run = subject.run
        for name in wanted[run.id]:
            drawn = of_run(history, subject, name, options.axis)
            panels[run.stage, name.partition("/")[2]].append(drawn)
    return Chart(metric, metrics, dict(panels), max(0, len(having) - MAX_RUNS))


def of_run(history: History, subject: Subject, name: str, axis: str) -> Curve:
    points = series.load(history, subject.run, name)
    x = points[:, SECONDS if axis == "time" else STEP]
    return Curve(
        subject, _epochs(history, subject, name, x) if axis == "epoch" else x, points[:, VALUE]
    )


def _epochs(history: History, subject: Subject, name: str, steps: np.ndarray) -> np.ndarray:
    for source in (f"epoch/{name.partition('/')[2]}", "epoch"):
        if len(known := series.load(history, subject.run, source)):
            return np.interp(steps, [0, *known[:, STEP]], [0, *known[:, VALUE]])
    return np.full(len(steps), np.nan)


def draw(
    chart: Chart, options: CurveOptions, palette: Palette, width: int, height: int
) -> RenderableType:
    """A grid of panels that fills the given size, or more lines where that is too small.

    Each panel has a legend with the best values. Without room for that, they share one of names.
    """
    looks = palette.looks(c.subject.family for panel in chart.panels.values() for c in panel)
    rows = -(-len(chart.panels) // max(1, (width + _GAP) // (MIN_PANEL_WIDTH + _GAP)))
    across = -(-len(chart.panels) // rows)
    panel_width = max(8, (width + _GAP) // across - _GAP)
    parts = {
        key: _lines(chart.metric, panel, options, looks) for key, panel in chart.panels.items()
    }
    legends = {key: flow(map(_in_full, found), panel_width) for key, (_, found) in parts.items()}
    shared: list[Text] = []
    is_cut = any(row.cell_len > panel_width for legend in legends.values() for row in legend)
    if is_cut or max(map(len, legends.values())) > max(2, height // rows // 4):
        entries = [entry for _, found in parts.values() for entry in found]
        shared = _shared_legend(entries, width, max(2, height // 4))
        legends = {key: [] for key in legends}
    panel_height = (height - len(shared)) // rows - max(map(len, legends.values()))
    drawn = [
        _panel(key, lines, legends[key], options, (panel_width, panel_height))
        for key, (lines, _) in parts.items()
    ]
    grid = Table.grid(padding=(0, _GAP, 0, 0))
    for _ in range(across):
        grid.add_column(width=panel_width)
    for start in range(0, len(drawn), across):
        grid.add_row(*drawn[start : start + across])
    return Group(grid, *shared)


class _Entry(NamedTuple):
    name: Text
    best: str
    lost: int
    """The points that are not finite."""


def _in_full(entry: _Entry) -> Text:
    return Text.assemble(
        entry.name, entry.best, (f" {entry.lost:,} not finite" * bool(entry.lost), "red")
    )


def _shared_legend(entries: list[_Entry], width: int, most: int) -> list[Text]:
    merged: dict[str, _Entry] = {}
    for name, _, lost in entries:
        merged[name.plain] = _Entry(name, "", lost + merged.get(name.plain, (0,))[-1])
    items = list(map(_in_full, merged.values()))
    rows, listed = flow(items, width), len(items)
    while len(rows) > most:
        listed -= 1
        rows = flow([*items[:listed], Text(f"+{len(items) - listed} more", "dim")], width)
    return rows


def _lines(
    metric: str, panel: list[Curve], options: CurveOptions, looks: dict[str, Look]
) -> tuple[list[Line], list[_Entry]]:
    """What can be drawn of each curve, and its entry in the legend."""
    choose = next((best for word, best in _BEST.items() if word in metric.lower()), None)
    end = max((c.x[-1] for c in panel if len(c.x) and np.isfinite(c.x[-1])), default=0)
    lines, legend = [], []
    for curve in panel:
        look = looks[curve.subject.family]
        name, figure = Text.assemble((f"{look.symbol} {curve.subject.name}", look.style)), ""
        is_finite = np.isfinite(curve.y)
        usable = is_finite & np.isfinite(curve.x) & ((curve.y > 0) | (not options.log))
        x, y = (curve.x, curve.y) if usable.all() else (curve.x[usable], curve.y[usable])
        if len(y):
            best = int(choose(y)) if choose else len(y) - 1
            figure = f" {number(float(y[best]))}"
            first = int(np.argmax(x >= options.skip * end)) if options.skip else 0
            if x[-1] >= options.skip * end:
                smoothed = series.smooth(y, options.smooth) if options.smooth else y
                mark = (x[best], y[best]) if best >= first else None
                lines.append(Line(x[first:], smoothed[first:], look, mark))
        legend.append(_Entry(name, figure, int(np.count_nonzero(~is_finite))))
    return lines, legend


def _panel(
    key: tuple[str, str],
    lines: list[Line],
    legend: list[Text],
    options: CurveOptions,
    size: tuple[int, int],
) -> RenderableType:
    width, height = size
    title = one_line(" · ".join(filter(None, key)))
    x_text = duration if options.axis == "time" else short_number
    picture = Text(f"nothing to draw by {options.axis}", "dim")
    if lines:
        picture = plot(lines, width, max(5, height - 1), log=options.log, x_text=x_text)
    return Group(Text(title, "bold", no_wrap=True, overflow="ellipsis"), picture, *legend)
