"""The dark and the light theme."""

from rich.color import Color
from rich.terminal_theme import TerminalTheme
from textual.theme import Theme

DARK = Theme(
    name="dark",
    primary="#58a6ff",
    accent="#58a6ff",
    foreground="#d5dbe3",
    background="#14181f",
    surface="#1e242e",
    panel="#2b3442",
    error="#ff7b72",
    success="#6fd67f",
    warning="#e3b341",
)
LIGHT = Theme(
    name="light",
    primary="#0b62c4",
    accent="#0b62c4",
    foreground="#1f2328",
    background="#ffffff",
    surface="#f0f2f5",
    panel="#dde2e8",
    error="#c62828",
    success="#17792f",
    warning="#8f6200",
    dark=False,
)


def _named_colours(theme: Theme, magenta: str, cyan: str) -> TerminalTheme:
    """What the views' `red`, `green` and so on come to in a theme."""
    ends = theme.background, theme.foreground
    hues = theme.error, theme.success, theme.warning, theme.primary, magenta, cyan
    paper, ink, *colours = (Color.parse(str(c)).get_truecolor() for c in (*ends, *hues))
    return TerminalTheme(paper, ink, [paper, *colours, ink])


ON_DARK = _named_colours(DARK, "#d2a8ff", "#56d4dd")
ON_LIGHT = _named_colours(LIGHT, "#8250df", "#0a7480")
