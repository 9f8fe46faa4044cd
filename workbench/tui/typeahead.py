"""Keys that arrive together, as they do over a slow link, act as if typed one by one.

Textual hands a whole burst to the widget that had the focus at its start, so in `/mass` the letters
would miss the prompt that the slash opens.
"""

import asyncio
from collections import deque

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

from workbench.tui.jobs import Reader, start


async def _caught_up(node: MessagePump) -> None:
    """Return when the node has handled all that it was sent, or is gone."""
    reached = asyncio.get_running_loop().create_future()
    if node.call_later(reached.set_result, None) and node.is_attached:
        # On a terminal the app has no task of its own. Its end cancels this wait.
        ends = [] if isinstance(node, App) else [node.task]
        await asyncio.wait([reached, *ends], return_when=asyncio.FIRST_COMPLETED)


class PatientApp(App[None]):
    def __init__(self) -> None:
        super().__init__()
        self.opener = Reader(self)
        """For what must be read before a screen can open. Keys wait for it."""
        self._held: deque[events.Event] = deque()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self._held.append(event)
            if len(self._held) == 1:
                start(self, self._release)
        else:
            await super().on_event(event)

    async def _release(self) -> None:
        while self._held and self.screen_stack:
            screen = self.screen
            path = (self.focused or screen).ancestors_with_self  # along which a key bubbles
            self.call_later(super().on_event, self._held[0])
            for node in (self, *path):
                await _caught_up(node)
            while self.screen_stack and (self.screen is not screen or self.opener.busy):
                screen = self.screen
                await _caught_up(screen)
                await asyncio.sleep(0.005)
            self._held.popleft()
