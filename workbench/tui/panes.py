"""The panes that draw the selected runs: curves, scores and samples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

from rich.console import Group
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.geometry import Size

from workbench.history import runs
from workbench.history.database import History
from workbench.tui.canvas import Canvas, Drawing, empty
from workbench.tui.jobs import app_of
from workbench.tui.run_list import Selection
from workbench.views import samples, systems
from workbench.views.catalog import Catalog
from workbench.views.curve_options import CurveOptions
from workbench.views.palette import Palette

Option = TypeVar("Option")


def after(current: Option | None, options: Sequence[Option], step: int = 1) -> Option:
    """The next in a ring; an unknown one counts as the first."""
    position = options.index(current) if current in options else 0  # type: ignore[arg-type]
    return options[(position + step) % len(options)]


class Pane(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self.selection = Selection()

    def name_others(self, headings: Sequence[str]) -> None:
        """Say on the frame which panes there is no room for."""
        self.border_subtitle = "  ".join(headings)

    def select(self, selection: Selection) -> None:
        old, self.selection = self.selection, selection
        if self.subject(selection) != self.subject(old):
            self.redraw()

    def subject(self, selection: Selection) -> object:
        """The part of a selection on which the drawing depends."""
        return selection.ids

    def notice(self, old: Catalog, new: Catalog) -> None:
        """Redraw if a run has changed that the selected ones may have been made from."""
        last = max(self.selection.ids, default=0)  # a run is younger than its inputs
        if any(run_id <= last for run_id in new.changed):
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
        self._metrics: list[str] = []
        self._palette = Palette()

    def draw(self, history: History, size: Size) -> Drawing | None:
        from workbench.views import curves  # numpy and plotext would delay the first paint

        options = self.options
        chart = curves.gather(history, self.selection.ids, options)
        state = options, size, chart and chart.version
        if state == self.drawn:
            return None
        self.drawn = state
        if chart is None:
            return empty("No curves here. Move to a training run, or mark some with space.")
        self._metrics = chart.metrics
        body = curves.draw(chart, options, self._palette, size.width, size.height)
        return Drawing(body, curves.caption(chart, options))

    def action_metric(self, step: int) -> None:
        if self._metrics:
            self._change(metric=after(self.options.metric, self._metrics, step))

    def action_next(self, name: str) -> None:
        self._change(**{name: after(getattr(self.options, name), self._RINGS[name])})

    def _change(self, **changes: Any) -> None:
        self.options = replace(self.options, **changes)
        self.redraw()


class ScoresPane(Pane):
    HEADING = "3 Scores"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "sentences", "sentences", tooltip="Compare the systems by sentence"),
        Binding("b", "baseline", "baseline", tooltip="Take the next system as the baseline"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.baseline: str | None = None
        self.contests: list[systems.Contest] = []

    def subject(self, selection: Selection) -> object:
        return selection.experiment or selection.ids

    def notice(self, old: Catalog, new: Catalog) -> None:
        if new.groups is not old.groups or any(new.runs[i].status == "done" for i in new.changed):
            self.redraw()

    def draw(self, history: History, size: Size) -> Drawing:
        selection = self.selection
        if selection.experiment:
            candidates = systems.in_experiment(history, selection.experiment)
        else:
            asked = sorted(
                runs.by_ids(history, selection.ids), key=lambda r: selection.ids.index(r.id)
            )
            candidates = systems.below(history, asked)
        self.contests = systems.contests(history, candidates)
        if not self.contests:
            return empty("Nothing is scored yet. Mark runs with space, or press n to score one.")
        from workbench.views.comparison import comparison

        return Drawing(comparison(history, self.contests, self.baseline))

    def action_baseline(self) -> None:
        names = [system.name for contest in self.contests for system in contest.systems]
        if names:
            self.baseline = after(self.baseline, list(dict.fromkeys(names)))
            self.redraw()

    def action_sentences(self) -> None:
        from workbench.tui.sentences import SentencesScreen

        if self.contests:
            self.app.push_screen(SentencesScreen(self.contests, self.baseline))


class SamplesPane(Pane):
    HEADING = "4 Samples"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,d", "turn(1)", "next", key_display="d", tooltip="Show the next sentence"),
        Binding("left,D", "turn(-1)", "back", show=False, tooltip="Show the previous sentence"),
        Binding("a", "app.script", "script", tooltip="Switch between Latin and Arabic script"),
        Binding("p", "screen.preview", "preview", tooltip="Try other rates or your own sentence"),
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
