"""The pane that compares the selected runs' scores."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar

from rich.console import Group
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.geometry import Size

from workbench.history import runs
from workbench.history.database import History
from workbench.records import Scored
from workbench.tui.canvas import Drawing, empty
from workbench.tui.dialogs import Picker, Prompt
from workbench.tui.jobs import app_of
from workbench.tui.panes import Pane, after
from workbench.tui.run_list import Selection
from workbench.views.catalog import Catalog
from workbench.views.contests import Contest, contests_among, in_experiment, made_from
from workbench.views.text import one_line

_NO_AXIS = "nothing"


class ScoresPane(Pane):
    """The views of scores are imported on first use, since numpy would delay the first paint."""

    HEADING = "3 Scores"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "sentences", "sentences", tooltip="Compare the systems by sentence"),
        Binding("b", "baseline", "baseline", tooltip="Take the next system as the baseline"),
        Binding("B", "name_baseline", show=False, tooltip="Choose the baseline by name"),
        Binding("v", "pivot", "pivot", tooltip="Pivot on a setting, direction or test set"),
        Binding("o", "other", show=False, tooltip="Add a file of translations made elsewhere"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.baseline: str | None = None
        self.axis: str | None = None
        self.contests: list[Contest] = []
        self._baselines: list[str] = []
        self._files: dict[tuple[Path, object], Scored] = {}

    def subject(self, selection: Selection) -> object:
        return selection.experiment or selection.ids

    def notice(self, old: Catalog, new: Catalog) -> None:
        if new.groups is not old.groups or any(new.runs[i].status == "done" for i in new.changed):
            self.redraw()

    def _gather(self, history: History) -> list[Contest]:
        selection = self.selection
        if selection.experiment:
            candidates = in_experiment(history, selection.experiment)
        else:
            candidates = made_from(history, runs.listed(history, selection.ids))
        found = contests_among(history, candidates)
        for (path, meant), scored in list(self._files.items()):
            from workbench.views.elsewhere import ground, joined

            found = [joined(c, path, scored) if ground(c) == meant else c for c in found]
        return found

    def draw(self, history: History, size: Size) -> Drawing:
        contests = self.contests = self._gather(history)
        if not contests:
            return empty("No scores here yet. Move to a scored run, or press n to start one.")
        from workbench.views import comparison, pivot, score_sheets, sheets

        axis = self.axis
        self._baselines = score_sheets.baselines(contests, axis)
        baseline = self.baseline if self.baseline in self._baselines else None
        if axis is None:
            return Drawing(comparison.comparison(history, contests, baseline))
        made = [score_sheets.sheet(grid, baseline) for grid in pivot.grids(contests, axis)]
        parts = [part for sheet in made for part in (sheets.Printed(sheet), Text())]
        return Drawing(Group(*parts), f"by {one_line(axis)}")

    def _pick(self, heading: str, names: Sequence[str], then: Callable[[str], None]) -> None:
        def closed(name: str | None) -> None:
            if name is not None:
                then(name)
                self.redraw()

        self.app.push_screen(Picker(heading, [(n, Text(one_line(n))) for n in names]), closed)

    def action_baseline(self) -> None:
        if self.contests and self._baselines:
            self.baseline = after(self.baseline, self._baselines)
            self.redraw()

    def action_name_baseline(self) -> None:
        if self.contests:
            self._pick("Baseline", self._baselines, lambda name: setattr(self, "baseline", name))

    def action_pivot(self) -> None:
        from workbench.views.axes import choices

        def take(name: str) -> None:
            self.axis = None if name == _NO_AXIS else name

        if contests := self.contests:
            app_of(self).opener.ask(
                lambda history: choices(contests),
                lambda names: self._pick("A column for each", [_NO_AXIS, *names], take),
            )

    def action_other(self) -> None:
        if self.contests:
            self.app.push_screen(Prompt("A file of translations, one on each line"), self._score)

    def _score(self, text: str | None) -> None:
        from workbench.views.elsewhere import fitting, ground

        if not text:
            return
        path, contests = Path(text), self.contests

        def offer(found: list[tuple[Contest, Scored]]) -> None:
            by_title = {contest.title: (contest, scored) for contest, scored in found}

            def take(title: str) -> None:
                contest, scored = by_title[title]
                self._files[path, ground(contest)] = scored
                self.redraw()

            if len(found) > 1:
                self._pick("What it translates", list(by_title), take)
            else:
                take(*by_title)

        app_of(self).opener.ask(lambda history: fitting(contests, path), offer)

    def action_sentences(self) -> None:
        from workbench.tui.sentences import SentencesScreen

        if self.contests:
            self.app.push_screen(SentencesScreen(self.contests, self.baseline))
