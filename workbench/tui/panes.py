"""What the panes that draw the selected runs share, and those of curves and samples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from rich.console import Group
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.geometry import Size

from workbench.history.database import History
from workbench.tui.canvas import Canvas, Drawing, empty
from workbench.tui.jobs import app_of
from workbench.tui.run_list import Selection
from workbench.views import samples
from workbench.views.catalog import Catalog
from workbench.views.curve_options import CurveOptions
from workbench.views.palette import Palette
lazy from workbench.views.curves import Chart

LIVE_SECONDS = 4.0
"""How far a pane may lag behind a run that reports progress all the time."""


def after[Option](current: Option | None, options: Sequence[Option], step: int = 1) -> Option:
    """The next in a ring; an unknown one counts as the first."""
    position = options.index(current) if current in options else 0
    return options[(position + step) % len(options)]


class Pane(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self.selection = Selection()
        self._has_begun = self._is_due = False

    def name_others(self, headings: Sequence[str]) -> None:
        """Say on the frame which panes there is no room for."""
        self.border_subtitle = "  ".join(headings)

    def select(self, selection: Selection) -> None:
        old, self.selection = self.selection, selection
        if not self._has_begun or self.subject(selection) != self.subject(old):
            self._has_begun = True
            self.redraw()

    def redraw(self) -> None:
        if self._has_begun:
            super().redraw()

    def subject(self, selection: Selection) -> object:
        """The part of a selection on which the drawing depends."""
        return selection.ids

    def notice(self, old: Catalog, new: Catalog) -> None:
        """Redraw if a run has changed that the selected ones may have been made from."""
        last = max(self.selection.ids, default=0)  # a run is younger than its inputs
        changed = [run_id for run_id in new.changed if run_id <= last]
        if any(new.runs[run_id].status != "running" for run_id in changed):
            self.redraw()
        elif changed and not self._is_due:
            self._is_due = True
            self.set_timer(LIVE_SECONDS, self._catch_up)

    def _catch_up(self) -> None:
        self._is_due = False
        self.redraw()


class CurvesPane(Pane):
    HEADING = "2 Curves"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("m", "metric(1)", "metric", tooltip="Draw the next metric"),
        Binding("M", "metric(-1)", "metric", show=False, tooltip="Draw the previous metric"),
        Binding("x", "next('axis')", "axis", tooltip="Draw by step, epoch or time"),
        Binding("y", "next('log')", "log", tooltip="Switch the logarithmic scale"),
        Binding("w", "next('smooth')", "smooth", tooltip="Smooth over a wider window"),
        Binding("f", "next('skip')", "skip start", tooltip="Zoom past the early steps"),
    ]
    _RINGS: ClassVar[dict[str, tuple[Any, ...]]] = {
        "axis": ("step", "epoch", "time"),
        "log": (False, True),
        "smooth": (0.0, 0.02, 0.05, 0.15),
        "skip": (0.0, 0.1, 0.25, 0.5, 0.75),
    }

    def __init__(self) -> None:
        super().__init__()
        self.options = CurveOptions()
        self._chart: Chart | None = None
        self._palette = Palette()

    def draw(self, history: History, size: Size) -> Drawing | None:
        from workbench.views import curves  # numpy and plotext would delay the first paint

        options = self.options
        chart = self._chart = curves.gather(history, self.selection.ids, options)
        state = options, size, chart and chart.version
        if state == self.drawn:
            return None
        self.drawn = state
        if chart is None:
            return empty("No curves here. Move to a training run, or mark some with space.")
        body = curves.draw(chart, options, self._palette, size.width, size.height)
        return Drawing(body, chart.caption(options))

    def action_metric(self, step: int) -> None:
        if self._chart:
            self._change(metric=after(self.options.metric, self._chart.metrics, step))

    def action_next(self, name: str) -> None:
        self._change(**{name: after(getattr(self.options, name), self._RINGS[name])})

    def _change(self, **changes: Any) -> None:
        self.options = replace(self.options, **changes)
        if self._chart:  # the title answers at once, however long the curves are
            metric = self.options.metric if self.options.metric in self._chart.metrics else None
            chart = replace(self._chart, metric=metric or self._chart.metric)
            self.entitle(chart.caption(self.options))
        self.drawn = None
        self.redraw()


class SamplesPane(Pane):
    HEADING = "4 Samples"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,d", "turn(1)", "next", key_display="d", tooltip="Show the next sentence"),
        Binding("left,D", "turn(-1)", "back", show=False, tooltip="Show the previous sentence"),
        Binding("a", "app.script", "script"),
        Binding("p", "screen.preview", "preview"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.position = 0

    def on_mount(self) -> None:
        self.watch(self.app, "second_spelling", self.redraw, init=False)

    def draw(self, history: History, size: Size) -> Drawing | None:
        feds = samples.gather(history, self.selection.ids)
        second = app_of(self).second_spelling
        if self.drawn == (state := (feds, self.position, second, size)):
            return None
        self.drawn = state
        keys = samples.keys(feds)
        if not keys:
            return empty(
                "No samples here. Move to a pre-training run, or press p to preview the noise."
            )
        first = self.position % len(keys)
        lines: list[Text] = samples.page(feds, keys[first:], size.width, size.height, second=second)
        notes = [feds[0].name] * (len(feds) == 1) + [f"{first + 1} of {len(keys)}"]
        notes += ["synthetic"] * any(fed.synthetic for fed in feds)
        return Drawing(Group(*lines), " · ".join(notes))

    def action_turn(self, step: int) -> None:
        self.position += step
        self.redraw()
