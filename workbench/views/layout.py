"""Ways of setting text out that several views share."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from rich.table import Table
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


def ending(name: str, width: int) -> str:
    """Cut at its start if it must be, since the runs of a sweep differ at the end."""
    return name if cell_len(name) <= width else "…" + set_cell_size(name[::-1], width - 1)[::-1]


def aligned(columns: Sequence[Sequence[Text]], width: int) -> list[Text]:
    """Columns set to the right, beside the first. Those that do not fit follow beneath."""
    widths = [max(cell.cell_len for cell in column) for column in columns]
    lines: list[Text] = []
    used = width
    for column, own in zip(columns[1:], widths[1:], strict=True):
        if used + 2 + own > width:
            lines += [Text.assemble(fitted(cell, widths[0] + 1)) for cell in columns[0]]
            used = widths[0] + 1
        used += 2 + own
        for line, cell in zip(lines[-len(column) :], column, strict=True):
            line.append(" " * (2 + own - cell.cell_len)).append_text(cell)
    return lines


def labelled(entries: Iterable[Sequence[Text]]) -> Table:
    """Labels on the left, and the last text of each entry wrapped beside them."""
    grid = Table.grid(padding=(0, 2, 0, 0))
    rows = list(entries)
    for _ in rows[0][1:] if rows else ():
        grid.add_column(no_wrap=True, max_width=28)
    grid.add_column(overflow="fold", ratio=1)
    for row in rows:
        grid.add_row(*row)
    grid.expand = True
    return grid


def found_in(text: Text, wanted: str) -> Text:
    """With each match of a search reversed."""
    if wanted:
        text.highlight_words([wanted], "reverse", case_sensitive=False)
    return text
