"""The command palette, which offers what the keys do and what can be started."""

from collections.abc import Iterator
from functools import partial

from textual.binding import Binding
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content
from textual.dom import DOMNode
from textual.screen import Screen
from textual.types import IgnoreReturnCallbackType
from textual.widget import Widget

from workbench.tui.monitor import Monitor


def explained(node: type[DOMNode]) -> list[Binding]:
    """The keys of a widget or screen that are worth listing: those with a tooltip."""
    declared = (vars(base).get("BINDINGS", ()) for base in node.__mro__)
    ours = (found for base, found in zip(node.__mro__, declared, strict=True) if _is_ours(base))
    return [binding for found in ours for binding in found if binding.tooltip]


def _is_ours(node: type) -> bool:
    return node.__module__.startswith("workbench.")


def owners(screen: Screen[object]) -> list[DOMNode]:
    """One of each kind of widget that has keys, then the screen and the application."""
    kinds = {type(node): node for node in (*screen.query(), screen, screen.app)}
    return [node for kind, node in kinds.items() if explained(kind)]


class Actions(Provider):
    def _entries(self) -> Iterator[tuple[str, str, IgnoreReturnCallbackType]]:
        for node in reversed(owners(self.screen)):
            for binding in explained(type(node)):
                key = self.app.get_key_display(binding.with_key(binding.key.split(",")[0]))
                where = getattr(node, "HEADING", "").lstrip("12345 ")
                text = f"{where}: {binding.tooltip}" if where else binding.tooltip
                yield text, binding.key_display or key, partial(self._act, node, binding.action)
        if isinstance(self.screen, Monitor):
            from workbench.tui.starting import offers

            for value, line in offers():
                yield f"Start {' '.join(line.plain.split())}", "", partial(self.screen.start, value)

    async def _act(self, node: DOMNode, action: str) -> None:
        if (
            isinstance(self.screen, Monitor)
            and isinstance(node, Widget)
            and node is not self.screen
        ):
            self.screen.go_to(node)
        await self.app.run_action(action, node)

    async def discover(self) -> Hits:
        for text, key, act in self._entries():
            yield DiscoveryHit(Content.assemble(text, (f"  {key}", "dim")), act, text)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for text, key, act in self._entries():
            if score := matcher.match(text):
                yield Hit(score, Content.assemble(text, (f"  {key}", "dim")), act, text)
