"""What a stage can give the host to draw, besides curves, and how it lies in a run's folder."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar
from urllib.parse import quote, unquote

from workbench.files import atomic_path

Tag = Literal["plain", "masked", "random", "kept", "substituted", "target"]
Cell = str | int | float | None


class Token(NamedTuple):
    """One cell of a sample. `spelling` is the text in a second script; `note` explains the tag."""

    text: str
    tag: Tag = "plain"
    spelling: str | None = None
    note: str | None = None
    note_spelling: str | None = None


@dataclass(frozen=True)
class Sample:
    """Named rows of tokens; rows of equal length align column by column.

    The same sentence has the same `key` in every run.
    """

    key: str
    rows: Mapping[str, Sequence[Token]]


@dataclass(frozen=True)
class Samples:
    """Examples of what a model was fed, with facts about them such as the realised rates."""

    samples: Sequence[Sample]
    facts: Mapping[str, Cell] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    """Rows under named columns: a lexicon, a corpus report, an n-best list.

    A column `NAME_latin` holds the second spelling of the column `NAME`.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True, kw_only=True)
class Scored:
    """Translations with their scores.

    Only those with the same `signature` and `references_hash` are ranked together. `statistics`
    has sacreBLEU's row for each sentence, by metric; for `bleu` that is the hypothesis length,
    the reference length, four match counts and four totals.
    """

    direction: str
    test_set: str
    signature: str
    references_hash: str
    metrics: Mapping[str, float]
    statistics: Mapping[str, Sequence[Sequence[int]]]
    hypotheses: Sequence[str]
    references: Sequence[Sequence[str]]
    """One sequence of lines for each reference file."""
    sources: Sequence[str] = ()
    spellings: Mapping[str, str] = field(default_factory=dict)
    """Those of the lines that have a second spelling, with it."""


Record = TypeVar("Record", Samples, Table, Scored)


def _path(folder: Path, kind: type, name: str) -> Path:
    return folder / "records" / kind.__name__.lower() / f"{quote(name, safe=' ')}.json"


def save(folder: Path, name: str, record: Samples | Table | Scored) -> None:
    """Store a record in a run's folder, replacing any of the same kind and name."""
    path = _path(folder, type(record), name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(record, default=vars, ensure_ascii=False), encoding="utf-8")


def names(folder: Path, kind: type[Record]) -> list[str]:
    """The names of a run's records of one kind; none if the folder is gone."""
    return sorted(unquote(path.stem) for path in _path(folder, kind, "").parent.glob("[!.]*.json"))


def load(folder: Path, kind: type[Record], name: str) -> Record:
    """Read a record back. Raises `FileNotFoundError` if the run has no such record."""
    return decode(kind, json.loads(_path(folder, kind, name).read_bytes()))


def decode(kind: type[Record], stored: dict[str, Any]) -> Record:
    """Rebuild a record from its JSON form, which is `json.dumps(record, default=vars)`."""
    if kind is Samples:
        stored["samples"] = [
            Sample(s["key"], {name: [Token(*t) for t in row] for name, row in s["rows"].items()})
            for s in stored["samples"]
        ]
    return kind(**stored)
