"""The one list of keys from which help and the command palette are made."""

from typing import Any

from textual.app import App
from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen


def explained(kind: type[DOMNode]) -> list[Binding]:
    """The keys of a widget or screen that are worth listing: those of ours with a tooltip."""
    ours = (base for base in kind.__mro__ if base.__module__.startswith("workbench."))
    return [key for base in ours for key in vars(base).get("BINDINGS", ()) if key.tooltip]


def owners(screen: Screen[Any]) -> list[DOMNode]:
    """One of each kind of widget that has keys, then the screen and the application."""
    widgets = sorted(screen.query(), key=lambda widget: getattr(widget, "HEADING", ""))
    kinds = {type(node): node for node in (*widgets, screen, screen.app)}
    return [node for kind, node in kinds.items() if explained(kind)]


def place_of(node: DOMNode) -> str:
    """Where a node's keys work."""
    if isinstance(node, App):
        return "Everywhere"
    return getattr(node, "HEADING", "This screen" if isinstance(node, Screen) else "On a line")


def key_names(app: App[Any], binding: Binding) -> str:
    return " ".join(app.get_key_display(binding.with_key(key)) for key in binding.key.split(","))
