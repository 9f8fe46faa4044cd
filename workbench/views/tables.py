"""Any table of a run or a query: its script, its search, and its rows as lines."""

from collections.abc import Sequence
from dataclasses import dataclass

import rich.table
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from workbench.records import Cell, Table
from workbench.views.layout import fitted, found_in, labelled
from workbench.views.text import one_line, value_text

_SECOND = "_latin"
_WIDEST = 100
_ROOM_FOR_TEXT = 24
_MEASURED_ROWS = 500


def shown_columns(columns: Sequence[str], second: bool) -> dict[str, int]:
    """Each heading, and the position of its cells in the wanted script."""
    positions = {name: position for position, name in enumerate(columns)}
    return {
        one_line(name): positions.get(name + _SECOND, position) if second else position
        for name, position in positions.items()
        if not (name.endswith(_SECOND) and name.removesuffix(_SECOND) in positions)
    }


def in_script(table: Table, second: bool) -> Table:
    shown = shown_columns(table.columns, second)
    return Table(list(shown), [[row[i] for i in shown.values()] for row in table.rows])


def search(table: Table, wanted: str) -> list[Sequence[Cell]]:
    """Rows with a cell that is the text, then with one that starts so, then any that have it."""
    if not (wanted := wanted.casefold()):
        return list(table.rows)
    ranked = []
    for row in table.rows:
        found = [text for cell in row if wanted in (text := str(cell or "").casefold())]
        if found:
            words = [text for text in found if " " not in text]
            is_start = any(word.startswith(wanted) for word in words)
            ranked.append(((wanted not in found, not is_start, not words), row))
    return [row for _, row in sorted(ranked, key=lambda item: item[0])]


def sort(rows: Sequence[Sequence[Cell]], column: int) -> list[Sequence[Cell]]:
    """Numbers from the largest down, then text in order, then blanks."""

    def key(row: Sequence[Cell]) -> tuple[int, float, str]:
        cell = row[column]
        if isinstance(cell, int | float):
            return 0, -cell, ""
        return 1 if cell else 2, 0, cell or ""

    return sorted(rows, key=key)


def _is_numeric(rows: Sequence[Sequence[Cell]], column: int) -> bool:
    return not any(isinstance(row[column], str) for row in rows)


class Grid:
    """Sets rows out in columns whose widths suit the first of them, and the room if it can."""

    def __init__(self, columns: dict[str, int], rows: Sequence[Sequence[Cell]], room: int) -> None:
        self.columns = columns
        first = rows[:_MEASURED_ROWS]
        self._right = [_is_numeric(first, position) for position in columns.values()]
        self._widths = [
            min(_WIDEST, max([cell_len(name), *(cell_len(_cut(row[i])) for row in first)]))
            for name, i in columns.items()
        ]
        for place, position in enumerate(columns.values()):
            if self._right[place]:  # a number must never be cut, wherever it stands
                longest = max((len(_cut(row[position])) for row in rows), default=0)
                self._widths[place] = max(self._widths[place], min(_WIDEST, longest))
        room -= 2 * len(columns) - 1
        for widest in range(_WIDEST, _ROOM_FOR_TEXT - 1, -1):
            if sum(self._widths) > room:
                self._widths = [min(width, widest) for width in self._widths]
        self.width = sum(self._widths) + 2 * len(self._widths) - 2

    def header(self) -> Text:
        return Text.assemble((self._join(list(self.columns)).plain, "bold"))

    def line(self, row: Sequence[Cell]) -> Text:
        return self._join([_cut(row[position]) for position in self.columns.values()])

    def _join(self, cells: list[str]) -> Text:
        return Text(" ").join(
            fitted(Text(" " * (width - cell_len(cell)) * right + cell), width + 1)
            for cell, width, right in zip(cells, self._widths, self._right, strict=True)
        )


def _cut(cell: Cell) -> str:
    return value_text(cell[: 2 * _WIDEST] if isinstance(cell, str) else cell)


def whole_row(columns: dict[str, int], row: Sequence[Cell], wanted: str = "") -> RenderableType:
    """A row's texts uncut, with its short cells underlined where the long ones have them."""
    texts = {name: value_text(row[position])[:4000] for name, position in columns.items()}
    words = [row[i] for i in columns.values() if isinstance(row[i], str)]
    short = {one_line(str(word)) for word in words if word and " " not in str(word)}
    entries = []
    for name, value in texts.items():
        text = Text(value)
        if " " in value:
            start = 0
            for word in value.split(" "):
                if word in short:
                    text.stylize("bold underline", start, start + len(word))
                start += len(word) + 1
        entries.append((Text(name, "dim"), found_in(text, wanted)))
    return labelled(entries)


@dataclass(frozen=True)
class Wrapped:
    """A small table whose last column wraps. To leave that room, those before the last two go."""

    table: Table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        names, rows = self.table.columns, [list(map(value_text, row)) for row in self.table.rows]
        widths = [1 + max(map(cell_len, column)) for column in zip(names, *rows, strict=True)]
        kept, room = list(range(len(names))), options.max_width - min(widths[-1], _ROOM_FOR_TEXT)
        while len(kept) > 3 and sum(widths[position] for position in kept[:-1]) > room:
            del kept[-3]
        drawn = rich.table.Table(box=None, pad_edge=False, header_style="dim", padding=(0, 1, 0, 0))
        for position in kept:
            drawn.add_column(
                Text(names[position]),
                justify="right" if _is_numeric(self.table.rows, position) else "left",
                no_wrap=position != kept[-1],
                overflow="fold",
            )
        for row in rows:
            drawn.add_row(*(Text(row[position]) for position in kept))
        yield drawn
        if hidden := [name for position, name in enumerate(names) if position not in kept]:
            yield Text(f"A wider terminal also shows {', '.join(hidden)}.", "dim")
