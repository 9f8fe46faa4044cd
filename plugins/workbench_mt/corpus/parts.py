"""The eight texts of a corpus in the making: each language of train, valid, test and mono."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from workbench.errors import DataError
from workbench_mt.corpus import ingest
from workbench_mt.corpus.filters import Selection
from workbench_mt.corpus.ingest import Side
from workbench_mt.corpus.inputs import Column, count_sentences
from workbench_mt.corpus.lines import clean_line
from workbench_mt.corpus.numbering import Vocabulary
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.corpus.stages import PrepareSettings
from workbench_mt.corpus.store import HELD_OUT, PARTS
from workbench_mt.corpus.tokenize import Tokenizer

_LINES_FOR_A_PROCESS = 100_000  # Fewer take less time than starting one.
_MOST_PROCESSES = 16  # One reader cannot feed more.
_HELD_OUT_PAIRS, _HELD_OUT_SHARE = 1000, 0.05


@dataclass(frozen=True)
class Text:
    """One language of one part, with the selection that its lines belong to."""

    part: str
    language: str
    columns: Sequence[Column]
    selection: Selection
    index: int
    """Of its side in the selection."""
    origin: np.ndarray | None = None
    """For text that was split off: its rows among the lines of `columns`."""

    @property
    def name(self) -> str:
        return f"{self.part}.{self.language}"

    @property
    def side(self) -> Side:
        return self.selection.sides[self.index]

    @property
    def ids(self) -> Ragged:
        return self.side.text

    def count_words(self, types: int) -> np.ndarray:
        return self.selection.count_words(self.index, types)

    def raw(self, rows: np.ndarray) -> Iterator[str]:
        """Some of the lines, in ascending order, before normalising."""
        rows, first = rows if self.origin is None else self.origin[rows], 0
        for text in chain.from_iterable(column.texts() for column in self.columns):
            lines = text[:-1].split("\n")
            start, stop = np.searchsorted(rows, [first, first + len(lines)])
            yield from (clean_line(lines[row - first]) for row in rows[start:stop].tolist())
            first += len(lines)

    def place(self, row: int) -> tuple[str, int]:
        """The name of a row's file, and its line there."""
        for column in self.columns:
            if row < count_sentences(column):
                break
            row -= count_sentences(column)
        return column.path.name, row + column.first_line


Parts = dict[str, list[Text]]
"""The two languages of each part."""


def read_parts(
    settings: PrepareSettings,
    tokenizers: Sequence[Tokenizer],
    threads: int,
    scratch: Path,
    progress: Callable[[float], None],
) -> tuple[Parts, list[str]]:
    """Every file as word ids, and the words that the ids stand for."""
    columns = {part: _columns(settings, part) for part in PARTS}
    lines = {part: [sum(map(count_sentences, side)) for side in columns[part]] for part in PARTS}
    total = sum(map(sum, lines.values()))
    tasks = chain.from_iterable(
        ingest.tasks(tokenizer, chain.from_iterable(column.texts() for column in side))
        for part in PARTS
        for tokenizer, side in zip(tokenizers, columns[part], strict=True)
    )

    def reporting(blocks: Iterator[Side]) -> Iterator[Side]:
        done = 0
        for block in blocks:
            done += len(block.keys)
            progress(done / total)
            yield block

    words, parts = Vocabulary(), {}
    processes = min(threads, _MOST_PROCESSES, 1 + total // _LINES_FOR_A_PROCESS)
    with ingest.tokenizing(tasks, words, processes) as tokenized:
        blocks = reporting(tokenized)
        for part in PARTS:
            sides = [
                ingest.gather(blocks, lines[part][n], scratch / f"{part}.{n}") for n in range(2)
            ]
            if part == "mono":
                owners = [(Selection([side]), 0) for side in sides]
            else:
                both = Selection(sides)
                owners = [(both, 0), (both, 1)]
            parts[part] = [
                Text(part, language, files, *owner)
                for language, files, owner in zip(
                    settings.languages, columns[part], owners, strict=True
                )
            ]
    return parts, words.words()


def split_off(parts: Parts, settings: PrepareSettings) -> None:
    """Fill the held-out parts that have no files from the training pairs."""
    missing = [part for part in reversed(HELD_OUT) if not parts[part][0].columns]
    if not missing:
        return
    pairs = parts["train"][0].selection
    available = int(pairs.is_kept.sum())
    size = settings.held_out or max(1, min(_HELD_OUT_PAIRS, int(_HELD_OUT_SHARE * available)))
    given = [text.side for part in HELD_OUT for text in parts[part]]
    wanted = size * len(missing)
    rows = pairs.hold_out(wanted, settings.seed, given, settings.max_ratio, settings.max_length)
    if len(rows) < wanted or wanted == available:
        raise DataError(
            f"{settings.train[0].path} has {len(rows):,} distinct pairs, too few to split off "
            f"{wanted:,} and train on the rest; lower held_out, or give --valid and --test."
        )
    for part, drawn in zip(missing, np.split(rows, len(missing)), strict=True):
        origin = np.sort(drawn)
        selection = Selection(
            [Side(side.text.take(origin), side.keys[origin]) for side in pairs.sides]
        )
        parts[part] = [
            replace(text, part=part, selection=selection, origin=origin) for text in parts["train"]
        ]


def _columns(settings: PrepareSettings, part: str) -> list[list[Column]]:
    if part == "mono":
        files = settings.monolingual()
        return [[column for column, own in files if own == name] for name in settings.languages]
    pairs = settings.pairs(part)
    return [[pair[side] for pair in pairs] for side in range(2)]
