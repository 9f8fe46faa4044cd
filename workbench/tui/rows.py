"""A list with a cursor that draws only its visible lines, however many it has."""

from collections.abc import Sequence
from typing import Any, ClassVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip


class Rows(ScrollView, can_focus=True):
    """Subclasses give each `line`, and may give a fixed `header`."""

    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar[set[str]] = {"rows--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home,g", "jump(0)", show=False),
        Binding("end,G", "jump(-1)", show=False),
    ]

    class Moved(Message):
        """The cursor is on another row."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.count = 0
        self.cursor = 0
        self.header: Text | None = None
        self.when_empty = ""
        self._strips: dict[int, Strip] = {}

    def line(self, index: int, width: int) -> Text:
        raise NotImplementedError

    def reset(self, count: int, cursor: int = 0, width: int = 0) -> None:
        """Take new content. `width` above the widget's own makes it scroll sideways."""
        self.count = count
        self.cursor = max(0, min(cursor, count - 1))
        self.virtual_size = Size(width, count + self._top)
        self.repaint()

    def repaint(self) -> None:
        self._strips.clear()
        self.refresh()

    def repaint_changed(self) -> None:
        """Send the terminal only the visible lines that differ."""
        old, self._strips = self._strips, {}
        for y in range(self.size.height - self._top):
            index = self.scroll_offset.y + y
            if index < self.count and old.get(index) != self._strip(index):
                self.refresh_line(index + self._top)

    def on_resize(self) -> None:
        self.repaint()

    @property
    def _top(self) -> int:
        return int(self.header is not None)

    def move_to(self, index: int) -> None:
        index = max(0, min(index, self.count - 1))
        if index != self.cursor:
            self.refresh_line(self.cursor + self._top)
            self.refresh_line(index + self._top)
            self.cursor = index
            self.post_message(self.Moved())
        row = Region(self.scroll_offset.x, index, 1, 1 + self._top)
        self.scroll_to_region(row, animate=False, immediate=True, force=True)

    def action_move(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 1))

    def action_jump(self, index: int) -> None:
        self.move_to(index % max(1, self.count))

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None and offset.y >= self._top:
            self.move_to(self.scroll_offset.y + offset.y - self._top)

    def _strip(self, index: int) -> Strip:
        if index not in self._strips:
            if len(self._strips) > 1000:
                self._strips.clear()
            line = self.line(index, self.scrollable_content_region.width)
            self._strips[index] = self._to_strip(line)
        return self._strips[index]

    def _to_strip(self, text: Text) -> Strip:
        return Strip(Text.assemble(text).render(self.app.console))

    def render_line(self, y: int) -> Strip:
        left, top = self.scroll_offset
        index = top + y - self._top
        if self.header is not None and y == 0:
            strip = self._to_strip(self.header)
        elif index < self.count:
            strip = self._strip(index)
        elif not self.count:
            lines = Text(self.when_empty, "dim").wrap(self.app.console, max(1, self.size.width))
            strip = self._to_strip(lines[y - self._top] if y - self._top < len(lines) else Text())
        else:
            strip = Strip([])
        style = self.rich_style
        strip = strip.crop_extend(left, left + self.size.width, None)
        if self.count and index == self.cursor and y >= self._top:
            style = self.get_component_rich_style("rows--cursor")
            if self.app.no_color:
                strip = Strip([Segment(strip.text, Style(reverse=True))])
        return strip.apply_style(style).simplify()


class Lines(Rows):
    """Rows that are all at hand."""

    lines: Sequence[Text] = ()

    def show(self, lines: Sequence[Text]) -> None:
        self.lines = lines
        self.reset(len(lines), self.cursor)

    def line(self, index: int, width: int) -> Text:
        text = self.lines[index].copy()
        text.truncate(max(1, width), overflow="ellipsis")
        return text
