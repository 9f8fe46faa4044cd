"""Pieces of a log of any size, found by byte offset."""

import re
from pathlib import Path

from workbench.views.text import one_line

_WINDOW = 1 << 17
_SEARCH_BLOCK = 1 << 20
_LONGEST_LINE = 2000
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def size(path: Path) -> int:
    """0 for a log that is not there."""
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _read(path: Path, start: int, end: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(start)
            return file.read(end - start)
    except OSError:
        return b""


def lines_before(path: Path, end: int, count: int) -> list[str]:
    """Up to `count` lines that end at the offset, each as a terminal would have left it."""
    block = _read(path, max(0, end - _WINDOW), end)
    lines = block.removesuffix(b"\n").split(b"\n")[-count:] if block else []
    last_drawn = (line.rstrip(b"\r").rpartition(b"\r")[2][:_LONGEST_LINE] for line in lines)
    return [one_line(_COLOUR_CODES.sub("", line.decode(errors="replace"))) for line in last_drawn]


def move(path: Path, end: int, lines: int) -> int:
    """The end of the line so many lines further on, or back. A huge line counts as several."""
    if lines < 0:
        start = max(0, end - _WINDOW)
        kept = _read(path, start, end).removesuffix(b"\n").rsplit(b"\n", -lines)
        return start + len(kept[0]) + 1 if len(kept) > -lines else start
    block = _read(path, end, end + _WINDOW)
    pieces = block.split(b"\n", lines)
    return end + len(block) - (len(pieces[-1]) if len(pieces) > lines else 0)


def find(path: Path, text: str, end: int, *, backward: bool) -> int | None:
    """The end of the nearest line with the text, before or after the offset, in any ASCII case."""
    needle = text.encode(errors="replace").lower()
    starts = range(end - _SEARCH_BLOCK, -_SEARCH_BLOCK, -_SEARCH_BLOCK)
    for start in starts if backward else range(end, size(path), _SEARCH_BLOCK):
        stop = start + _SEARCH_BLOCK + len(needle)
        block = _read(path, max(0, start), min(stop, end) if backward else stop).lower()
        if (found := block.rfind(needle) if backward else block.find(needle)) >= 0:
            return move(path, max(0, start) + found, 1)
    return None
