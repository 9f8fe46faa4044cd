"""Use the TUI as a person would: by its keys and by what is on the screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from workbench.tui.app import Workbench
from workbench.tui.still import screen_lines, settle

WIDE, SMALL = (160, 44), (80, 24)


class Person:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.monitor = pilot.app.screen

    @property
    def screen(self):
        lines = ("".join(segment.text for segment in line) for line in screen_lines(self.app))
        return "\n".join(line.rstrip() for line in lines)

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await settle(self.pilot)

    async def type(self, text):
        """Pasted, which is quicker than a key at a time."""
        self.app.focused.replace(text, *sorted(self.app.focused.selection))
        await settle(self.pilot)

    async def fill(self, **values):
        for name, text in values.items():
            entry = self.app.screen.fields.lines[name].entry
            entry.focus()
            entry.value = text
        await settle(self.pilot)

    async def go_to(self, run_id):
        listed = self.monitor.runs
        listed.move_to([row.run_id for row in listed.rows].index(run_id))
        await settle(self.pilot)

    async def refresh(self):
        self.app.poll()
        await settle(self.pilot)

    async def until(self, condition, seconds=180):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.05)
        await settle(self.pilot)

    async def sees(self, text):
        await self.until(lambda: text in self.screen)


@asynccontextmanager
async def opened(folder, size=WIDE):
    app = Workbench(folder)
    async with app.run_test(size=size, notifications=True) as pilot:
        await settle(pilot)
        yield Person(pilot)
        assert app.is_running
    if app.bugs:
        raise app.bugs[0]
