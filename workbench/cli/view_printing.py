"""Printing what the TUI draws."""

from rich.console import Console, Group, RenderableType

from workbench.cli.printing import console

_WIDTH_IN_A_FILE = 120


def wide_console() -> Console:
    out = console()
    if not out.is_terminal:
        out.width = _WIDTH_IN_A_FILE
    return out


def print_parts(*parts: RenderableType) -> None:
    """Without the spaces that pad tables to the full width."""
    out = wide_console()
    with out.capture() as captured:
        out.print(Group(*parts), crop=False)
    print("\n".join(line.rstrip(" ") for line in captured.get().rstrip("\n").split("\n")))
