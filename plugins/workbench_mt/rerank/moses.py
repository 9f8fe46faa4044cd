"""N-best lists in the Moses format, as Moses, cdec, Marian and our own decoder write it.

    ID ||| words ||| features ||| total

Features are `name: 1 2 3` (old Moses), `name= 1 2 3` (new Moses, Marian) or `name=1` (cdec), in
any mixture. One that a line leaves out is 0. Fields after the total are ignored. A log of
fairseq-generate is read as such lists, with the features of our own decoder.
"""

import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from workbench.errors import DataError
from workbench_mt.corpus.lines import read_lines
from workbench_mt.evaluate.fairseq_log import is_log, read_log

MAX_SENTENCES = 10_000_000
_OUR_FEATURES = ["model", "norm", "subwords"]


@dataclass(frozen=True)
class Lists:
    """The hypotheses of sentence `s` are `offsets[s]` up to `offsets[s + 1]`, in the file's order.

    A sentence that the file skips has one empty hypothesis.
    """

    texts: list[str]
    """Whole words, still escaped as the decoder wrote them."""
    offsets: NDArray[np.int64]
    totals: NDArray[np.float64]
    names: list[str]
    """The features, the most often given first."""
    _cells: tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]
    """The hypothesis, feature and value of each number in the file."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sentences(self) -> NDArray[np.int64]:
        """The sentence of each hypothesis."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def feature(self, name: str) -> NDArray[np.float64]:
        """One feature's value for each hypothesis."""
        rows, columns, values = self._cells
        given = columns == (self.names.index(name) if name in self.names else -1)
        return np.bincount(rows[given], values[given], len(self.texts)).astype(np.float64)


def _log_entries(path: Path, encoding: str) -> Iterator[tuple[int, int, list[str]]]:
    """As `_entries`. The reader has checked the numbers, so no line number is needed."""
    for number, sentence in enumerate(read_log(path, encoding)):
        for found in sentence.hypotheses:
            features = f"model={found.log_probability} norm={found.score} subwords={found.subwords}"
            yield 0, number, [str(number), found.words, features, str(found.score)]


def _entries(path: Path, encoding: str) -> Iterator[tuple[int, int, list[str]]]:
    """The line number, sentence and fields of each line that is not blank."""
    if is_log(path, encoding):
        yield from _log_entries(path, encoding)
        return
    fields = None
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        fields = line.split("|||")
        name = fields[0].strip()
        if len(fields) < 4 or not name.isdecimal():
            raise DataError(
                f"{path}, line {number}: {line[:60]!r} is not an n-best entry; "
                "write 'ID ||| words ||| features ||| total', with IDs from 0."
            )
        if len(name) > 20 or int(name) >= MAX_SENTENCES:
            raise DataError(
                f"{path}, line {number}: sentence {name[:20]} is past the limit of "
                f"{MAX_SENTENCES:,}; number the sentences from 0, or split the file."
            )
        yield number, int(name), fields
    if fields is None:
        raise DataError(f"{path} is empty; give a file of n-best lists.")


def count_sentences(path: Path, encoding: str = "utf-8") -> int:
    """How many sentences the IDs span."""
    return 1 + max(sentence for _, sentence, _ in _entries(path, encoding))


def read_lists(path: Path, encoding: str = "utf-8") -> Lists:
    """Read a file of lists. Subwords that another decoder marked with `@@` are joined."""
    columns_by_key: dict[tuple[str, int], int] = {}
    texts, sentences, totals, sizes, columns, values = [], [], [], [], array("q"), array("d")
    for number, sentence, fields in _entries(path, encoding):
        try:
            keys, numbers = _features(fields[2])
            total = float(fields[3])
            if not math.isfinite(total + sum(numbers)):
                raise ValueError("a score is infinite or NaN")
        except ValueError as error:
            raise DataError(
                f"{path}, line {number}: {str(error)[:80]}; features are 'name= 1 2', 'name: 1 2' "
                "or 'name=1', and the total is one number."
            ) from None
        texts.append(" ".join(fields[1].split()))
        sentences.append(sentence)
        totals.append(total)
        sizes.append(len(keys))
        columns.extend([columns_by_key.setdefault(key, len(columns_by_key)) for key in keys])
        values.extend(numbers)

    names = [
        f"{label}_{k}" if (label, 1) in columns_by_key else label for label, k in columns_by_key
    ]
    if names != _OUR_FEATURES:
        texts = [f"{text} ".replace("@@ ", "").rstrip() for text in texts]
    skipped = np.flatnonzero(np.bincount(sentences) == 0).tolist()
    sentences += skipped
    texts += [""] * len(skipped)
    totals += [0.0] * len(skipped)
    grouped = np.argsort(sentences, kind="stable")
    commonest = np.argsort(-np.bincount(columns), kind="stable")
    rows = np.repeat(np.argsort(grouped)[: len(sizes)], sizes)
    return Lists(
        [texts[at] for at in grouped.tolist()],
        np.append(0, np.cumsum(np.bincount(sentences))),
        np.array(totals)[grouped],
        [names[at] for at in commonest],
        (rows, np.argsort(commonest)[columns], np.asarray(values)),
    )


def _features(field: str) -> tuple[list[tuple[str, int]], list[float]]:
    """The numbers in a field, each keyed by its label and its place after that label."""
    keys, numbers = [], []
    label, place = "feature", 0
    for token in field.split():
        if token[-1] in ":=":
            label, place = token[:-1], 0
            continue
        if "=" in token:
            label, _, token = token.rpartition("=")
            place = 0
        keys.append((label, place))
        numbers.append(float(token))
        place += 1
    return keys, numbers
