"""Parallel text in one file: tab-separated columns, or `source ||| target` lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.errors import DataError
from workbench_mt.corpus.lines import first_lines, read_untidy

TAB, PIPES = "\t", "|||"
HEADINGS = [("source", "target"), ("src", "tgt"), ("src", "trg")]

_TITLE_LINES = 10
_QUOTED = re.compile(r'\s*"((?:[^"]++|"")*+)"\s*')


def find_separator(lines: Sequence[str]) -> str | None:
    """What divides most of the lines in two or more, if anything does."""
    filled = [line.strip() for line in lines if line.strip()]
    piped, tabbed = (sum(mark in line for line in filled) for mark in (PIPES, TAB))
    if 2 * max(piped, tabbed) <= len(filled):
        return None
    return PIPES if piped >= tabbed else TAB


@dataclass(frozen=True)
class Layout:
    """Where a table has its two languages."""

    separator: str
    columns: tuple[int, int]
    """From 0."""
    width: int | None
    """A line with text beyond this many columns has a stray separator."""
    header_lines: int
    is_all_quoted: bool

    @classmethod
    def find(
        cls, path: Path, encoding: str, languages: Sequence[str], columns: tuple[int, int] | None
    ) -> "Layout":
        """Judge from the first lines. `columns` count from 1; a header may name them instead."""
        lines = first_lines(path, encoding)
        filled = [line for line in lines if line.strip()]
        separator = find_separator(lines) if filled else TAB
        if not separator:
            raise DataError(
                f"{path} has neither a tab nor ||| between two sentences on most lines; "
                "save it with one of those, or give a file for each language."
            )
        cells = [cell for line in filled for cell in line.split(separator) if cell.strip()]
        is_all_quoted = separator == TAB and all(map(_QUOTED.fullmatch, cells))
        chosen = (columns[0] - 1, columns[1] - 1) if columns else None
        for number, line in enumerate(lines[:_TITLE_LINES], 1):
            header = [cell.strip().strip('"').casefold() for cell in line.split(separator)]
            for first, second in ([name.casefold() for name in languages], *HEADINGS):
                if first in header and second in header:
                    named = header.index(first), header.index(second)
                    return cls(separator, chosen or named, len(header), number, is_all_quoted)
            if sum(map(bool, header)) > 1:
                break
        return cls(separator, chosen or (0, 1), None if chosen else 2, 0, is_all_quoted)

    def read(self, path: Path, encoding: str, side: int) -> Iterator[str]:
        """One language's cells, as large strings of whole lines. A blank line stays blank."""
        column, needed, number = self.columns[side], max(self.columns) + 1, 0
        for text in read_untidy(path, encoding):
            found = []
            for line in text[:-1].split("\n"):
                number += 1
                if number <= self.header_lines:
                    continue
                cells = line.split(self.separator)
                if len(cells) < needed and not line.strip():
                    cells = [""] * needed
                if len(cells) < needed or (self.width and "".join(cells[self.width :]).strip()):
                    raise self._refusal(path, number, len(cells), needed)
                found.append(self._unquote(cells[column]) + "\n")
            if found:
                yield "".join(found)

    def _unquote(self, cell: str) -> str:
        """Undo a spreadsheet's quoting. A sentence that is merely a quotation keeps its marks."""
        may_be_quoted = self.is_all_quoted or (self.separator == TAB and '""' in cell)
        quoted = _QUOTED.fullmatch(cell) if may_be_quoted else None
        return quoted[1].replace('""', '"') if quoted else cell

    def _refusal(self, path: Path, number: int, found: int, needed: int) -> DataError:
        mark = "a tab" if self.separator == TAB else PIPES
        remedy = (
            f"put {mark} between its sentences, or remove it"
            if found < needed
            else f"keep {mark} only between the two sentences, or choose two with --columns"
        )
        columns = f"{found} column{'s' * (found > 1)}, not {self.width or needed}"
        return DataError(f"{path}, line {number:,}, has {columns}; {remedy}.")
