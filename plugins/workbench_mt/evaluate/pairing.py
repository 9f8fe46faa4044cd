"""A test set's sources paired with their references, from files of plain text or of markup."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.errors import ConfigError, DataError
from workbench_mt.corpus.lines import read_lines
from workbench_mt.corpus.sides import look_swapped
from workbench_mt.evaluate.markup import Segment, is_markup, read_segments

_SOURCES, _REFERENCES = ("src", "srcset"), ("ref", "refset")


class Paired(NamedTuple):
    sources: list[str]
    references: list[list[str]]
    """One list of lines for each reference. A sentence with fewer repeats its first."""
    unreferenced: int
    """Sentences left out because the file that has both sides gives them no reference."""


class _Side(NamedTuple):
    """A file's sentences, each with one text or several. Only markup has `keys`."""

    path: Path
    texts: list[list[str]]
    keys: list[tuple[str, str]] | None = None
    has_both: bool = False
    """The file has sources and references."""
    language: str = ""
    """As the file itself gives it."""


def _in_language(segments: list[Segment], language: str, path: Path) -> list[Segment]:
    found = sorted({segment.language for segment in segments})
    if len(found) > 1 and language not in found:
        raise DataError(f"{path} has text in {', '.join(found)}; give a file with {language}.")
    return [s for s in segments if len(found) == 1 or s.language == language]


def _read(path: Path, encoding: str, parts: Sequence[str], language: str) -> _Side:
    if not is_markup(path, encoding):
        return _Side(path, [[line] for line in read_lines(path, encoding)])
    segments = list(read_segments(path, encoding))
    present = {segment.part for segment in segments}
    has_both = {"src", "ref"} <= present or {"srcset", "refset"} <= present
    if not has_both and "src" not in present:  # a file of one side may serve as either
        parts = ("srcset", "refset", "")
    wanted = _in_language([s for s in segments if s.part in parts], language, path)
    if not wanted:
        raise DataError(
            f"{path} has no <seg> in a <{parts[0]}> or <{parts[1]}>; "
            "give the file that has the source, and those that have the references."
        )
    texts = defaultdict(list)
    for number, segment in enumerate(wanted):
        texts[segment.document, segment.id or f"#{number + 1}"].append(segment.text)
    return _Side(path, list(texts.values()), list(texts), has_both, wanted[0].language)


def _place(key: tuple[str, str]) -> str:
    return f"segment {key[1]} of document '{key[0]}'"


def _without_last_blanks(texts: list[list[str]], at_least: int = 0) -> list[list[str]]:
    end = max((number for number, found in enumerate(texts, 1) if any(found)), default=0)
    return texts[: max(end, at_least)]


def _matched(source: _Side, side: _Side) -> list[list[str]]:
    """The texts of `side` for each sentence of the source: by their ids, or else in order."""
    if not (source.keys and side.keys):
        texts = _without_last_blanks(side.texts, len(source.texts))
        if len(texts) != len(source.texts):
            raise DataError(
                f"{source.path} has {len(source.texts):,} sentences but {side.path} has "
                f"{len(texts):,}; give one reference for each sentence."
            )
        return texts
    by_key = dict(zip(side.keys, side.texts, strict=True))
    if side.path != source.path and (odd := by_key.keys() ^ set(source.keys)):
        raise DataError(
            f"only one of {source.path} and {side.path} has {_place(min(odd))}; "
            "give files of the same test set."
        )
    return [by_key.get(key, []) for key in source.keys]


def _swapped(path: Path, languages: Sequence[str]) -> DataError:
    first, second = languages
    return DataError(
        f"the source in {path} is taken for {first} but looks like {second}; "
        f"give --direction {second}-{first}."
    )


def read_test_set(
    path: Path, references: Sequence[Path], languages: Sequence[str], encoding: str
) -> Paired:
    """With no `references`, they are looked for in the source's own file."""
    source = _read(path, encoding, _SOURCES, languages[0])
    if not source.keys:
        source = source._replace(texts=_without_last_blanks(source.texts))
    if not any(map(any, source.texts)):
        raise DataError(f"{path} is blank; give the file that has the text to translate.")
    if source.language == languages[1]:
        raise _swapped(path, languages)
    if not (references or source.has_both):
        raise ConfigError(f"{path} holds no references; give them with --references.")
    if path in references and not source.has_both:
        raise ConfigError(f"{path} is both the source and a reference; give different files.")
    for key, texts in zip(source.keys or (), source.texts, strict=False):
        if len(texts) > 1:
            raise DataError(f"{path} has {_place(key)} {len(texts)} times; give each source once.")
    sides = [
        _matched(source, _read(file, encoding, _REFERENCES, languages[1]))
        for file in references or [path]
    ]
    sources, rows = [], []
    for (text,), *found in zip(source.texts, *sides, strict=True):
        if every := [reference for texts in found for reference in texts]:
            sources.append(text)
            rows.append(list(filter(None, every)) or [""])
    if not any(row[0] for row in rows):
        raise DataError(f"the references of {path} are blank; give files that have text.")
    count = max(map(len, rows))
    columns = [[row[i if i < len(row) else 0] for row in rows] for i in range(count)]
    if any(look_swapped(sources, lines, languages) for lines in columns):
        raise _swapped(path, languages)
    return Paired(sources, columns, len(source.texts) - len(sources))
