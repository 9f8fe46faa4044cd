"""A still picture of the application when it runs headless, for screenshots and tests."""

from typing import Any

from rich.segment import Segment
from textual.app import App
from textual.pilot import Pilot


async def settle(pilot: Pilot[Any]) -> None:
    """Wait until no background work is running or due."""
    quiet = 0
    while quiet < 2:
        await pilot.pause(0.02)
        quiet = 0 if any(not worker.is_finished for worker in pilot.app.workers) else quiet + 1


def screen_lines(app: App[Any]) -> list[list[Segment]]:
    """What the terminal would show. Textual's own export offers only SVG, with Chinese squeezed."""
    return [list(strip) for strip in app.screen._compositor.render_strips()]
