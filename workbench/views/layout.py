"""Ways of setting text out that several views share."""

from collections.abc import Iterable

from rich.text import Text


def flow(items: Iterable[Text], width: int) -> list[Text]:
    """As many whole items on each line as fit."""
    lines: list[Text] = []
    for item in items:
        if lines and lines[-1].cell_len + 2 + item.cell_len <= width:
            lines[-1] = Text.assemble(lines[-1], "  ", item)
        else:
            lines.append(item)
    return lines


def fitted(text: Text, width: int) -> Text:
    """Exactly `width` cells, the last of them blank."""
    if width < 2:
        return Text(" " * width)
    cut = text.copy()
    cut.truncate(width - 1, overflow="ellipsis", pad=True)
    return cut.append(" ")
