"""N-best lists, as Moses, cdec, Marian, fairseq and our own decoder write them.

A feature that a line leaves out is 0. A log of fairseq-generate gets the features of our decoder.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from workbench.errors import DataError
from workbench_mt.evaluate.fairseq_log import is_log, join_subwords, read_log
from workbench_mt.ngram.keys import Ints
from workbench_mt.ngram.sources import blocks_of, file_input
from workbench_mt.rerank.entries import Entries, Feature, Floats, read_entries

_OUR_FEATURES = ["model", "norm", "subwords"]
_BLOCK_CHARACTERS = 1 << 22


@dataclass(frozen=True)
class Lists:
    """The hypotheses of sentence `s` are `offsets[s]` up to `offsets[s + 1]`, in the file's order.

    A sentence that the file skips has one empty hypothesis.
    """

    written: list[str]
    """As the decoder wrote them, perhaps in subwords."""
    offsets: Ints
    totals: Floats
    _cells: dict[str, tuple[Ints, Floats]]
    """For each feature, the hypotheses that give it and their values."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def names(self) -> list[str]:
        """The features, the most often given first."""
        return sorted(self._cells, key=lambda name: -len(self._cells[name][0]))

    @cached_property
    def texts(self) -> list[str]:
        """Whole words, still escaped as the decoder wrote them."""
        if self.names == _OUR_FEATURES:  # there, the marks of subwords are text
            return self.written
        return [join_subwords(t) if "@@" in t or "▁" in t else t for t in self.written]

    @cached_property
    def sentences(self) -> Ints:
        """The sentence of each hypothesis."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def feature(self, name: str) -> Floats:
        """One feature's value for each hypothesis."""
        if name not in self._cells:
            return np.zeros(len(self.written))
        return np.asarray(np.bincount(*self._cells[name], len(self.written)), np.float64)


def read_lists(path: Path, encoding: str = "utf-8") -> Lists:
    if is_log(path, encoding):
        return _group([_log_entries(path, encoding)], _OUR_FEATURES)
    columns: dict[Feature, int] = {}
    blocks = blocks_of(file_input(path, encoding), _BLOCK_CHARACTERS)
    entries = [read_entries(block, columns) for block in blocks]
    if not any(found.texts for found in entries):
        raise DataError(f"{path} is empty; give a file of n-best lists.")
    return _group(entries, [f"{name}_{k}" if (name, 1) in columns else name for name, k in columns])


def _log_entries(path: Path, encoding: str) -> Entries:
    log = read_log(path, encoding)
    found = [hypothesis for sentence in log for hypothesis in sentence.hypotheses]
    values = np.array([(h.log_probability, h.score, h.subwords) for h in found])
    return Entries(
        texts=[hypothesis.words for hypothesis in found],
        sentences=np.repeat(np.arange(len(log)), [len(sentence.hypotheses) for sentence in log]),
        totals=values[:, 1],
        sizes=np.full(len(found), len(_OUR_FEATURES)),
        columns=np.tile(np.arange(len(_OUR_FEATURES)), len(found)),
        values=values.ravel(),
    )


def _group(entries: Sequence[Entries], names: Sequence[str]) -> Lists:
    """Bring together the hypotheses of each sentence, and the values of each feature."""
    texts = [text for found in entries for text in found.texts]
    arrays = zip(*(found[1:] for found in entries), strict=True)
    sentences, totals, sizes, columns, values = map(np.concatenate, arrays)
    skipped = np.flatnonzero(np.bincount(sentences) == 0)
    sentences, totals = np.append(sentences, skipped), np.append(totals, np.zeros(len(skipped)))
    texts += [""] * len(skipped)
    grouped = np.argsort(sentences, kind="stable")
    rows = np.argsort(grouped, kind="stable")[: len(sizes)]

    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    columns = np.array([numbers[name] for name in names], np.min_scalar_type(len(names)))[columns]
    is_full = (sizes == len(numbers)).all()
    if is_full and (columns.reshape(len(sizes), len(numbers)) == np.arange(len(numbers))).all():
        cells = [(rows, values[k :: len(numbers)]) for k in range(len(numbers))]
    else:
        rows, by_feature = np.repeat(rows, sizes), np.argsort(columns, kind="stable")
        spans = np.split(by_feature, np.bincount(columns).cumsum()[:-1])
        cells = [(rows[span], values[span]) for span in spans]
    return Lists(
        [texts[at] for at in grouped.tolist()],
        np.append(0, np.bincount(sentences).cumsum()),
        totals[grouped],
        dict(zip(numbers, cells, strict=False)),
    )
