"""The dark and the light theme."""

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
    dark=False,
)
