"""A screen of panes that opens over the main one."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from workbench.tui.bars import Keys
from workbench.tui.jobs import Reader


class Page(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("z", "zoom", "zoom", show=False, tooltip="Give the pane the whole screen"),
        Binding("escape,q", "back", "back", tooltip="Go back"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.reader = Reader(self)
        self.zoomed = False

    def compose(self) -> ComposeResult:
        yield from self.panes()
        yield Keys()

    def panes(self) -> ComposeResult:
        raise NotImplementedError

    def action_zoom(self) -> None:
        self.zoomed = not self.zoomed and self.focused is not None
        for pane in self.query(".pane"):
            pane.display = not self.zoomed or pane.has_focus_within

    def action_back(self) -> None:
        if self.zoomed:
            self.action_zoom()
        else:
            self.dismiss()
