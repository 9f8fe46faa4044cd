"""Lexicons as tab-separated files: our own, and a user's two columns.

Ours has a header and a row for each pair: the two words, how often they were linked, and the
probability of drawing the pair in each direction. The third heading carries the format's version.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.errors import DataError
from workbench_mt.corpus.lines import read_tabbed_lines, write_lines
from workbench_mt.corpus.normalize import normalize
from workbench_mt.corpus.sides import look_swapped
from workbench_mt.corpus.tables import HEADINGS

FORMAT = 1
WITHHELD = "withheld.tsv"
"""In the folder of a run with `withhold`: the pairs that its main file lacks, in that format."""

_VERSION = re.compile(r"count_v(\d{1,9})")
_OTHER_SEPARATOR = re.compile(r"\S[,;].")
_HEADINGS = (*HEADINGS, ("word", "translation"))
_FORMULA = re.compile(r"'*[=+@-].")  # A spreadsheet would run it, but for a leading apostrophe.

Lexicon = dict[str, dict[str, list[tuple[str, float]]]]
"""Language -> word -> its translations, likeliest first, with probabilities that sum to 1."""


class Entry(NamedTuple):
    first: str
    second: str
    links: int
    forward: float
    """The chance that `first` becomes `second`; 0 if it never does."""
    reverse: float


def write_lexicon(path: Path, entries: Iterable[Entry], languages: Sequence[str]) -> None:
    first, second = languages
    header = f"{first}\t{second}\tcount_v{FORMAT}\t{first}-{second}\t{second}-{first}"
    rows = (
        f"{_escape(e.first)}\t{_escape(e.second)}\t{e.links}\t{e.forward:.6g}\t{e.reverse:.6g}"
        for e in entries
    )
    write_lines(path, [header, *rows])


def read_lexicon(path: Path, languages: Sequence[str], encoding: str = "utf-8") -> Lexicon:
    """Read a lexicon run's file, or two columns of words whose translations are equally likely.

    A tab divides them, or in a file without tabs a space, as in MUSE's dictionaries.
    Columns are in the order of `languages`, unless a first row of the two codes says otherwise.
    """
    rows = _read_rows(path, encoding)
    header = rows[0][1] if rows else []
    is_ours = _is_our_header(header, path, languages)
    columns = list(languages)
    names = tuple(cell.lower() for cell in header[:2])
    if names[::-1] == tuple(map(str.lower, languages)):
        columns, rows = columns[::-1], rows[1:]
    elif names in (tuple(map(str.lower, languages)), *_HEADINGS):
        rows = rows[1:]

    weights: dict[str, dict[str, dict[str, float]]] = {name: defaultdict(dict) for name in columns}
    for number, cells in rows:
        try:
            words, chances = _parse_ours(cells) if is_ours else (cells, [1.0, 1.0])
            first, second = (normalize(*pair) for pair in zip(words, columns, strict=True))
            if not (first and second):
                raise ValueError(cells)
        except ValueError:
            expected = "two words, a count and two probabilities" if is_ours else "two words"
            raise DataError(
                f"{path}, line {number:,}, should be {expected} with tabs between them "
                f"({columns[0]}, then {columns[1]}); correct or remove it."
            ) from None
        if chances[0]:
            weights[columns[0]][first][second] = chances[0]
        if chances[1]:
            weights[columns[1]][second][first] = chances[1]

    if all(set(found) == {word} for side in weights.values() for word, found in side.items()):
        raise DataError(f"{path} would substitute nothing; give a file with pairs of words.")
    if not is_ours and look_swapped([*weights[columns[0]]], [*weights[columns[1]]], columns):
        raise swapped_columns(path, columns)
    return {
        language: {word: _ranked(found) for word, found in weights[language].items()}
        for language in languages
    }


def swapped_columns(path: Path, languages: Sequence[str]) -> DataError:
    first, second = languages
    return DataError(
        f"the columns of {path} should be {first}, then {second}, but look swapped; "
        f"swap them, or add a first row of the two codes, {second} and then {first}."
    )


def _read_rows(path: Path, encoding: str) -> list[tuple[int, list[str]]]:
    """The cells of each line that has any, with its number."""
    lines = [line.rstrip("\t") for line in read_tabbed_lines(path, encoding)]
    if 2 * sum("\t" in line for line in lines) > sum(map(bool, lines)):
        rows = [[_unquote(cell) for cell in line.split("\t")] for line in lines]
    elif 2 * sum(bool(_OTHER_SEPARATOR.search(line)) for line in lines) > sum(map(bool, lines)):
        raise DataError(f"{path} has commas or semicolons between its words; save it with tabs.")
    else:
        rows = [line.split() for line in lines]
    return [(number, cells) for number, cells in enumerate(rows, 1) if any(cells)]


def _is_our_header(cells: Sequence[str], path: Path, languages: Sequence[str]) -> bool:
    version = _VERSION.fullmatch(cells[2]) if len(cells) > 2 else None
    if version and int(version[1]) > FORMAT:
        raise DataError(
            f"{path} has lexicon format {version[1]}, and this version reads up to {FORMAT}; "
            "upgrade nmt-workbench."
        )
    if version and sorted(cells[:2]) != sorted(languages):
        raise DataError(
            f"{path} is a lexicon of {' and '.join(cells[:2])}; "
            f"give one of {' and '.join(languages)}."
        )
    return bool(version)


def _parse_ours(cells: Sequence[str]) -> tuple[list[str], list[float]]:
    first, second, _, forward, reverse = cells
    chances = [float(forward), float(reverse)]
    if not all(0 <= chance < math.inf for chance in chances):
        raise ValueError(cells)
    words = [word.removeprefix("'") if _FORMULA.match(word) else word for word in (first, second)]
    return words, chances


def _ranked(weights: dict[str, float]) -> list[tuple[str, float]]:
    total = sum(weights.values())
    return sorted(((word, weight / total) for word, weight in weights.items()), key=lambda x: -x[1])


def _escape(word: str) -> str:
    word = f"'{word}" if _FORMULA.match(word) else word
    return '"' + word.replace('"', '""') + '"' if '"' in word else word


def _unquote(cell: str) -> str:
    """Undo a spreadsheet's quoting. A quotation mark by itself is a word."""
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"') if is_quoted else cell
