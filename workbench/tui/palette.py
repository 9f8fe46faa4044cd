"""The command palette, which offers what the keys do and what can be started."""

from collections.abc import Iterator
from functools import partial

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content
from textual.dom import DOMNode
from textual.types import IgnoreReturnCallbackType

from workbench.tui.bindings import explained, key_names, owners
from workbench.tui.monitor import Monitor


class Actions(Provider):
    def _entries(self) -> Iterator[tuple[str, Content, IgnoreReturnCallbackType]]:
        for node in reversed(owners(self.screen)):
            pane = getattr(node, "HEADING", "").lstrip("12345 ")
            is_line = not pane and node not in (self.screen, self.app)
            for binding in [] if is_line else explained(type(node)):
                text = f"{pane}: {binding.tooltip}" if pane else binding.tooltip
                shown = Content.assemble(text, (f"  {key_names(self.app, binding)}", "dim"))
                yield text, shown, partial(self._act, node, binding.action)
        if isinstance(self.screen, Monitor):
            from workbench.tui.starting import offers

            for offer, line in offers():
                text = f"Start {' '.join(line.plain.split()[:2])}"
                yield text, Content(text), partial(self.screen.start, offer)

    async def _act(self, node: DOMNode, action: str) -> None:
        if isinstance(self.screen, Monitor) and node in self.screen.panes:
            self.screen.action_pane(self.screen.panes.index(node))
        await self.app.run_action(action, node)

    async def discover(self) -> Hits:
        for text, shown, act in self._entries():
            yield DiscoveryHit(shown, act, text)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for text, shown, act in self._entries():
            if score := matcher.match(text):
                yield Hit(score, shown, act, text)
