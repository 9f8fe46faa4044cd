"""The keys of the screen beneath, and the meaning of its symbols."""

from typing import Any, ClassVar

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from workbench.tui.bindings import explained, key_names, owners, place_of
from workbench.tui.canvas import Canvas, Drawing
from workbench.tui.page import Page
from workbench.views.layout import flow, labelled
from workbench.views.states import STYLES, SYMBOLS

_COLUMN = 64


class Help(Page):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,f1", "back", show=False)]

    def __init__(self, beneath: Screen[Any]) -> None:
        super().__init__()
        focused = beneath.focused.ancestors_with_self if beneath.focused else []
        nodes = sorted(owners(beneath), key=lambda node: node not in focused)
        self._sections = [
            (place_of(node), [(key_names(self.app, b), b.tooltip) for b in explained(type(node))])
            for node in nodes
        ]

    def panes(self) -> ComposeResult:
        yield Canvas(lambda _, size: Drawing(self._body(size.width)), "Keys")

    def _body(self, width: int) -> RenderableType:
        key_width = max(len(key) for _, entries in self._sections for key, _ in entries)
        columns: list[list[RenderableType]] = [[] for _ in range(max(1, width // _COLUMN))]
        total, above = sum(len(entries) + 2 for _, entries in self._sections), 0
        for place, entries in self._sections:
            rows = [(Text(key.ljust(key_width), "bold cyan"), Text(what)) for key, what in entries]
            column = columns[(above + len(rows) // 2) * len(columns) // total]
            column += [Text(place, "bold"), labelled(rows), Text()]
            above += len(rows) + 2
        grid = Table.grid(expand=True, padding=(0, 2, 0, 0))
        for _ in columns:
            grid.add_column(ratio=1)
        grid.add_row(*(Group(*column) for column in columns))
        states = (
            Text.assemble((f"{sign} {state}", STYLES[state])) for state, sign in SYMBOLS.items()
        )
        moving = "Arrows, j, k, page up, page down, home and end move, and so does the mouse."
        return Group(grid, *flow(states, width), Text(moving, "dim"))
