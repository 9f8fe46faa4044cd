"""Try rates and sentences on a stage's own noise, before any training is spent."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.geometry import Size
from textual.screen import Screen
from textual.widgets import Static

from workbench.history.database import History
from workbench.plugins import registry
from workbench.settings import describe
from workbench.tui.bars import Keys
from workbench.tui.canvas import Canvas, Drawing, empty
from workbench.tui.fields import Fields, plain_field
from workbench.tui.jobs import Reader, after_pause, app_of, explain
from workbench.views import samples
from workbench.views.previews import Trial, trials_near
from workbench.views.samples import Fed
from workbench.views.text import one_line

_TYPING_PAUSE = 0.1
_SENTENCE = "your sentence"


class PreviewScreen(Screen[dict[str, Any] | None]):
    """Gives back the settings as they were left, for a form to take over."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "again", "draw again", tooltip="Draw other sentences and other noise"),
        Binding("ctrl+t", "app.script", "script", tooltip="Switch between Latin and Arabic script"),
        Binding("pageup", "scroll(-1)", show=False, priority=True),
        Binding("pagedown", "scroll(1)", "more", priority=True, tooltip="Scroll the samples"),
        Binding("escape", "back", "back", tooltip="Go back; a form takes over the settings"),
    ]

    def __init__(self, trials: Sequence[Trial]) -> None:
        super().__init__()
        self.trials = trials
        self.seed = 1
        self.feds: list[Fed] | Exception | None = None
        stage = registry().stage(trials[0].stage)
        fields = [describe(stage.settings)[name] for name in stage.preview_settings]
        self._shared = {
            field.name: trials[0].given.get(field.name)
            for field in fields
            if all(t.given.get(field.name) == trials[0].given.get(field.name) for t in trials)
        }
        typed = plain_field(_SENTENCE, None, "a sentence in either language", metavar="type one")
        optional = [replace(field, default=None) if field.required else field for field in fields]
        self.fields = Fields([typed, *optional], self._shared)
        self.fields.add_class("pane").border_title = Content(f"Preview of {stage.name}")
        for field in fields:
            if field.name not in self._shared:
                self.fields.lines[field.name].entry.placeholder = "as in each run"
        self.canvas = Canvas(self._draw, "Samples")
        self._explanation = Static(id="explanation")
        self._asker = Reader(self)

    def compose(self) -> ComposeResult:
        yield Container(self.fields, self.canvas, id="panes")
        yield self._explanation
        yield Keys()

    def on_mount(self) -> None:
        self.watch(self.app, "second_spelling", self.canvas.redraw, init=False)
        self.on_input_changed()

    def on_resize(self) -> None:
        self.set_class(self.size.width < 120, "compact")

    def on_descendant_focus(self) -> None:
        line = self.fields.focused_line
        self._explanation.update(Content(one_line(line.explanation()) if line else ""))

    def on_input_changed(self) -> None:
        after_pause(self, _TYPING_PAUSE, self._ask)

    def _changes(self, values: dict[str, Any]) -> dict[str, Any]:
        """A line that was filled in for all the trials and is now blank unsets its setting."""
        return dict.fromkeys(self._shared) | {k: v for k, v in values.items() if k != _SENTENCE}

    def _ask(self) -> None:
        if (values := self.fields.values()) is None:
            return
        previewer, seed = app_of(self).previewer, self.seed
        trials = [trial.changed(self._changes(values)) for trial in self.trials]
        self.canvas.entitle("drawing…")
        self._asker.ask(
            lambda _: previewer.preview(trials, seed, values.get(_SENTENCE)), self._show, self._show
        )

    def _show(self, answer: list[Fed] | Exception) -> None:
        self.feds = answer
        self.canvas.redraw()

    def _draw(self, history: History, size: Size) -> Drawing:
        feds = self.feds
        if feds is None:
            return empty("Loading the noise code and the corpus…")
        if isinstance(feds, Exception):
            return Drawing(Text(f"✗ {explain(feds)}", "red"))
        second = app_of(self).second_spelling
        lines = samples.page(feds, samples.keys(feds), size.width, size.height, second=second)
        synthetic = " · synthetic" * any(fed.synthetic for fed in feds)
        return Drawing(Group(*lines), f"draw {self.seed}{synthetic}")

    def action_again(self) -> None:
        self.seed += 1
        self._ask()

    def action_scroll(self, pages: int) -> None:
        self.canvas.turn_pages(pages)

    def action_back(self) -> None:
        values = self.fields.values()
        self.dismiss(None if values is None else self._changes(values))


def preview_near(history: History, ids: Sequence[int]) -> Callable[[], PreviewScreen]:
    trials = trials_near(history, ids)
    return lambda: PreviewScreen(trials)
