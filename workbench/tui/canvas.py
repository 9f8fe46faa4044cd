"""A scrolling pane whose content is read and laid out in a thread."""

import io
from collections.abc import Callable
from typing import ClassVar, NamedTuple

from rich.console import Console, RenderableType
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from workbench.history.database import History, Unavailable
from workbench.tui.jobs import Reader, explain

RETRY_SECONDS = 1.0


class Drawing(NamedTuple):
    body: RenderableType
    caption: str = ""


def empty(message: str) -> Drawing:
    return Drawing(Text(message, "dim"))


class Canvas(ScrollView, can_focus=True):
    """`draw` is called in a thread, and may return `None` for no change."""

    HEADING = ""
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
    ]

    def __init__(
        self, draw: Callable[[History, Size], Drawing] | None = None, heading: str = ""
    ) -> None:
        super().__init__(classes="pane")
        self.heading = heading or self.HEADING
        self.drawn: object = None
        """Whatever lets a subclass see that nothing has changed."""
        self.reader = Reader(self)
        self.lines: list[Strip] = []
        self.caption = ""
        self._draw = draw
        self.border_title = Content(self.heading)

    def draw(self, history: History, size: Size) -> Drawing | None:
        return self._draw(history, size) if self._draw else None

    def redraw(self) -> None:
        size = self.scrollable_content_region.size
        if self.is_on_screen and size.width > 0 and self.screen.is_current:
            self.reader.ask(
                lambda history: _laid_out(self.draw(history, size), size.width),
                self._show,
                self._failed,
            )

    def turn_pages(self, pages: int) -> None:
        self.scroll_relative(y=pages * max(1, self.size.height - 1), animate=False)

    def on_resize(self) -> None:
        self.redraw()

    def watch_show_vertical_scrollbar(self) -> None:
        self.redraw()  # it would cover the last column

    def on_show(self) -> None:
        self.redraw()

    def _failed(self, error: Exception) -> None:
        self.drawn = None
        if isinstance(error, Unavailable):
            self.set_timer(RETRY_SECONDS, self.redraw)
        else:
            self._show(_laid_out(Drawing(Text(explain(error), "red")), max(1, self.size.width)))

    def entitle(self, caption: str) -> None:
        if caption != self.caption:
            self.caption = caption
            self.border_title = Content(" · ".join(filter(None, (self.heading, caption))))

    def _show(self, result: tuple[Drawing, list[Strip]] | None) -> None:
        if result is None:
            return
        drawing, lines = result
        self.entitle(drawing.caption)
        old, self.lines = self.lines, lines
        self.virtual_size = Size(0, len(lines))
        top = self.scroll_offset.y
        for index in range(top, top + self.size.height):  # the terminal gets only what differs
            if old[index : index + 1] != lines[index : index + 1]:
                self.refresh_line(index)

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        line = self.lines[index] if index < len(self.lines) else Strip([])
        return line.adjust_cell_length(self.size.width).apply_style(self.rich_style).simplify()

    @property
    def text(self) -> str:
        return "\n".join(line.text.rstrip() for line in self.lines)


def _laid_out(drawing: Drawing | None, width: int) -> tuple[Drawing, list[Strip]] | None:
    if drawing is None:
        return None
    console = Console(file=io.StringIO(), width=width, height=25, markup=False, emoji=False)
    return drawing, [Strip(line) for line in console.render_lines(drawing.body)]
