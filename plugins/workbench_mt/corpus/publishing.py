"""Small tables that go both to a run's records and to its log."""

from workbench.records import Cell, Table
from workbench.stage import Context


def publish(context: Context, name: str, table: Table) -> None:
    """The log gets no second spellings."""
    context.record(name, table)
    columns = []
    for heading, *cells in zip(table.columns, *table.rows, strict=True):
        if not heading.endswith("_latin"):
            texts = [heading, *map(_text, cells)]
            pad = str.ljust if any(isinstance(cell, str) for cell in cells) else str.rjust
            columns.append([pad(text, max(map(len, texts))) for text in texts])
    if table.rows:
        lines = ("  ".join(row).rstrip() for row in zip(*columns, strict=True))
        print(name.capitalize(), *lines, "", sep="\n")


def _text(cell: Cell) -> str:
    return "-" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)
