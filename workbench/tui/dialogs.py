"""Small questions asked over the current screen. Each gives `None` when it is cancelled."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from workbench.tui.bars import Keys
from workbench.tui.rows import Lines
from workbench.views.text import clean, one_line


class Entry(Input):
    """One line to type on. Its cursor is steady, so that a waiting screen sends nothing."""

    def __init__(self, value: str = "", placeholder: str = "", name: str | None = None) -> None:
        super().__init__(one_line(value), one_line(placeholder), name=name, compact=True)
        self.cursor_blink = False

    def validate_value(self, value: str) -> str:
        return one_line(value)


class Dialog[Answer](ModalScreen[Answer | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "back", "cancel")]

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.heading = heading

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = Content(one_line(self.heading))
            yield from self.content()
            yield Keys()

    def content(self) -> ComposeResult:
        raise NotImplementedError

    def action_back(self) -> None:
        self.dismiss(None)


class Prompt(Dialog[str]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "accept", "accept", priority=True)]

    def __init__(
        self, heading: str, value: str = "", typing: Callable[[str], object] = lambda text: None
    ) -> None:
        super().__init__(heading)
        self.value = value
        self._typing = typing

    @classmethod
    def live(cls, app: App[Any], heading: str, value: str, apply: Callable[[str], object]) -> None:
        """Apply the text as it is typed, and the old one again on cancelling."""

        def closed(text: str | None) -> None:
            apply(value if text is None else text)

        app.push_screen(cls(heading, value, apply), closed)

    def content(self) -> ComposeResult:
        yield Entry(self.value)

    def on_input_changed(self, event: Input.Changed) -> None:
        if self.is_active:
            self._typing(event.value.strip())

    def action_accept(self) -> None:
        self.dismiss(self.query_one(Entry).value.strip())


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "accept", "yes"),
        Binding("n", "back", show=False),
    ]

    def __init__(self, heading: str, question: str) -> None:
        super().__init__(heading)
        self.question = question

    def content(self) -> ComposeResult:
        yield Static(Content(clean(self.question)))

    def action_accept(self) -> None:
        self.dismiss(True)


class Picker(Dialog[str]):
    """Choose a value by its line. `typed` may offer more choices for what has been typed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "accept", "choose", priority=True),
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "move(-10)", show=False),
        Binding("pagedown", "move(10)", show=False),
    ]

    def __init__(
        self,
        heading: str,
        choices: Sequence[tuple[str, Text]],
        hint: str = "type to narrow the list",
        typed: Callable[[str], list[tuple[str, Text]]] = lambda text: [],
    ) -> None:
        super().__init__(heading)
        self._all, self._typed = choices, typed
        self._entry = Entry(placeholder=hint)
        self._list = Lines()
        self._list.can_focus = False
        self._shown: Sequence[tuple[str, Text]] = ()
        self._list.when_empty = "Nothing matches. Press escape to go back."
        self._narrowed_by: str | None = None

    def content(self) -> ComposeResult:
        yield self._entry
        yield self._list

    def on_mount(self) -> None:
        self._list.styles.height = max(3, len(self._all))
        self.on_input_changed()

    def on_input_changed(self) -> None:
        text = self._entry.value.strip()
        if text != self._narrowed_by:
            self._narrowed_by = text
            words = text.casefold().split()
            found = [c for c in self._all if all(word in c[1].plain.casefold() for word in words)]
            # A line that starts with the very words typed comes before one that merely has them.
            found.sort(key=lambda c: c[1].plain.casefold().split()[: len(words)] != words)
            self._shown = [*found, *self._typed(text)]
            self._list.show([line for _, line in self._shown])
            self._list.move_to(0)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._list:
            self.action_accept()

    def action_move(self, rows: int) -> None:
        self._list.action_move(rows)

    def action_accept(self) -> None:
        self.on_input_changed()
        if self._shown:
            self.dismiss(self._shown[self._list.cursor][0])
