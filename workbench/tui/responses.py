"""Type a sentence, and see what each of the marked models makes of it."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup
from textual.geometry import Size
from textual.screen import Screen

from workbench.history.database import History
from workbench.records import Token
from workbench.tui.bars import Keys
from workbench.tui.canvas import Canvas, Drawing, empty
from workbench.tui.dialogs import Entry
from workbench.tui.jobs import Reader, app_of, explain
from workbench.views.layout import ending, labelled
from workbench.views.responses import MAX_RESPONDERS, Responder, responders_near
from workbench.views.text import one_line, plural

_LABEL_WIDTH = 28


class ResponsesScreen(Screen[None]):
    """Earlier sentences stay beneath the latest."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "ask", "translate", priority=True, tooltip="Translate the sentence"),
        Binding("ctrl+t", "app.script", "script", tooltip="Switch between Latin and Arabic script"),
        Binding("pageup", "scroll(-1)", show=False, priority=True),
        Binding("pagedown", "scroll(1)", "more", priority=True, tooltip="Scroll the translations"),
        Binding("escape", "dismiss", "back", tooltip="Go back"),
    ]

    def __init__(self, responders: Sequence[Responder]) -> None:
        super().__init__()
        self.responders = responders[:MAX_RESPONDERS]
        self._who = plural(len(responders), "model")
        if len(responders) > MAX_RESPONDERS:
            self._who = f"the first {MAX_RESPONDERS} of {self._who}; mark others to try them"
        self.answers: list[tuple[str, Sequence[Token | str]]] = []
        self.entry = Entry(placeholder="type a sentence, and press enter")
        self.canvas = Canvas(self._draw, "Translations")
        self._asker = Reader(self)

    def compose(self) -> ComposeResult:
        box = VerticalGroup(self.entry, classes="pane", id="sentence")
        box.border_title = "Sentence"
        yield box
        yield self.canvas
        yield Keys()

    def on_mount(self) -> None:
        self.watch(self.app, "second_spelling", self.canvas.redraw, init=False)

    def action_ask(self) -> None:
        if not (text := self.entry.value.strip()):
            return
        previewer = app_of(self).previewer

        def show(found: Sequence[Token | str]) -> None:
            self.answers = [(text, found), *self.answers]
            self.canvas.scroll_home(animate=False)
            self.canvas.redraw()

        self.entry.select_all()
        self.canvas.entitle("translating…")
        self._asker.ask(
            lambda _: previewer.respond(self.responders, text),
            show,
            lambda error: show([explain(error)] * len(self.responders)),
        )

    def _line(self, found: Token | str) -> Text:
        if isinstance(found, str):
            return Text(one_line(f"✗ {found}"), "red")
        text = (app_of(self).second_spelling and found.spelling) or found.text
        note = f"{one_line(found.note)}  " if found.note else ""
        return Text.assemble((note, "dim"), one_line(text))

    def _draw(self, history: History, size: Size) -> Drawing:
        names = [responder.name for responder in self.responders]
        if not self.answers:
            waiting = empty(f"From {', '.join(names)}. The first sentence loads them.")
            return waiting._replace(caption=self._who)
        labels = [Text(ending(name, _LABEL_WIDTH)) for name in names]
        parts = (
            Group(
                Text(one_line(text), "bold"),
                labelled(zip(labels, map(self._line, found), strict=True)),
                Text(),
            )
            for text, found in self.answers
        )
        return Drawing(Group(*parts), self._who)

    def action_scroll(self, pages: int) -> None:
        self.canvas.turn_pages(pages)


def responses_near(history: History, ids: Sequence[int]) -> Callable[[], ResponsesScreen]:
    responders = responders_near(history, ids)
    return lambda: ResponsesScreen(responders)
