"""Which language each of a user's files holds, and which files are each other's translation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from pathlib import Path
from typing import Literal

from workbench.errors import ConfigError, DataError
from workbench.settings import Source
from workbench_mt.corpus.lines import first_lines, read_untidy, require_equal_counts
from workbench_mt.corpus.tables import PIPES, Layout, find_separator

Format = Literal["auto", "aligned", "table"]


@dataclass(frozen=True)
class Column:
    """One language's lines in one file."""

    file: Source
    encoding: str
    layout: Layout | None = None
    side: int = 0

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def first_line(self) -> int:
        """The number in the file of the first sentence's line."""
        return 1 + (self.layout.header_lines if self.layout else 0)

    def texts(self) -> Iterator[str]:
        """Large strings of whole lines, each line ending in LF, with white space untouched."""
        if self.layout:
            return self.layout.read(self.path, self.encoding, self.side)
        return read_untidy(self.path, self.encoding)


Pair = tuple[Column, Column]


@lru_cache(maxsize=256)
def count_sentences(column: Column) -> int:
    """All of the file is read, so a damaged one is refused here. Its digest keys the cache."""
    return sum(text.count("\n") for text in column.texts())


def count_pairs(pairs: Sequence[Pair]) -> int:
    """The number of sentence pairs; `DataError` if there are none, or two sides differ in it."""
    counts = [
        require_equal_counts([(column.path, count_sentences(column)) for column in pair])
        for pair in pairs
    ]
    if not any(counts):
        paths = dict.fromkeys(str(column.path) for pair in pairs for column in pair)
        verb = "are" if len(paths) > 1 else "is"
        raise DataError(f"{' and '.join(paths)} {verb} empty; give files with sentences.")
    return sum(counts)


def named_language(path: Path, languages: Sequence[str]) -> str | None:
    """The language that a name such as `train.ug.gz` gives its file."""
    named = set(path.name.split(".")).intersection(languages)
    return named.pop() if len(named) == 1 else None


def refuse_copies(files: Sequence[Source]) -> None:
    """A pattern such as `train.ug*` also finds `train.ug.bak`, or a file and its archive."""
    for first, second in permutations([file.path for file in files], 2):
        if str(second).startswith(f"{first}."):
            raise DataError(f"{second} looks like another form of {first}; name one file.")


def in_pairs(files: Sequence[Source], languages: Sequence[str]) -> tuple[Source, ...]:
    """Files given as all of the first language and then all of the second, put in pairs."""
    named = [named_language(file.path, languages) for file in files]
    half = len(files) // 2
    if files and named == [languages[0]] * half + [languages[1]] * half:
        return tuple(file for pair in zip(files[:half], files[half:], strict=True) for file in pair)
    return tuple(files)


def languages_of(files: Sequence[Source], languages: Sequence[str]) -> tuple[str, ...]:
    """Monolingual files have the languages that they are named for, or else take turns."""
    named = [named_language(file.path, languages) for file in files]
    if all(named):
        return tuple(map(str, named))
    turns = tuple(languages) * (len(files) // 2)
    if len(files) % 2 or any(
        name not in (None, turn) for name, turn in zip(named, turns, strict=False)
    ):
        raise ConfigError(
            f"the language of {files[named.index(None)].path} is not clear; "
            "give that of each monolingual file with --mono-languages."
        )
    return turns


def table_pair(
    file: Source, encoding: str, languages: Sequence[str], columns: tuple[int, int] | None
) -> Pair:
    layout = Layout.find(file.path, encoding, languages, columns)
    return Column(file, encoding, layout, 0), Column(file, encoding, layout, 1)


def find_pairs(
    files: Sequence[Source],
    languages: Sequence[str],
    encoding: str,
    form: Format,
    columns: tuple[int, int] | None,
) -> list[Pair]:
    """A table is a pair by itself. The other files pair off in order."""
    pairs, waiting = [], None
    for file in files:
        if form == "table" or (form == "auto" and _is_table(file, files, languages, encoding)):
            pairs.append(table_pair(file, encoding, languages, columns))
        elif waiting:
            pairs.append((Column(waiting, encoding), Column(file, encoding)))
            waiting = None
        else:
            waiting = file
    if waiting:
        raise DataError(
            f"{waiting.path} has no file of translations after it; "
            f"give files in pairs, {languages[0]} and then {languages[1]}."
        )
    return pairs


def _is_table(
    file: Source, files: Sequence[Source], languages: Sequence[str], encoding: str
) -> bool:
    if len(files) == 1:
        return True
    if named_language(file.path, languages):
        return False
    separator = find_separator(first_lines(file.path, encoding))
    if separator and separator != PIPES and "tsv" not in file.path.name.lower().split("."):
        raise DataError(
            f"{file.path} has tabs on most lines, so it may hold one language or both; "
            "say which with --format aligned or --format table."
        )
    return bool(separator)
