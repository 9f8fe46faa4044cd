"""What `prepare` says about a corpus: its sizes, its losses, and what looks wrong with it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from workbench.records import Cell, Table
from workbench_mt.corpus.filters import REASONS
from workbench_mt.corpus.keys import CASELESS
from workbench_mt.corpus.normalize import base_language
from workbench_mt.corpus.parts import Parts, Text
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.corpus.scripts import in_latin
from workbench_mt.corpus.store import HELD_OUT

_ENOUGH_PAIRS = 100
"""To draw a conclusion from."""
_LEAST_CORRELATION = 0.3
_REMEDIES = {
    "empty": "check the files for blank lines",
    "held out": "lower held_out",
    "overlap": "check that it is not the validation or test text",
    "duplicate": "check whether a file is given twice",
    "ratio": "check that both sides have words apart, or raise max_ratio",
    "coverage": "raise max_unknown, or leave it out",
    "too long": "split the lines into sentences, or raise max_length",
}


class Report:
    def __init__(
        self, parts: Parts, words: list[str], spellings: Ragged, counts: Mapping[str, np.ndarray]
    ) -> None:
        """`counts` has the frequency of each word in the kept lines, by the text's name."""
        self._parts, self._words, self._spellings, self._counts = parts, words, spellings, counts
        self._texts = [text for text in chain(*parts.values()) if text.ids.rows]
        # Parallel text is filtered as a whole, so its first language stands for both.
        self._filtered = {"train": parts["train"][0]} | {text.name: text for text in parts["mono"]}

    def tables(self) -> dict[str, Table]:
        return {
            "sizes": self._sizes(),
            "report": self._filters(),
            "dropped": self._examples(),
            "unknown words": self._unknown(),
        }

    def results(self) -> dict[str, Any]:
        dropped: Counter[str] = Counter()
        for text in self._filtered.values():
            dropped.update(text.selection.dropped)
        return {
            **{f"{part}_pairs": _kept(self._parts[part][0]) for part in ("train", *HELD_OUT)},
            "mono_sentences": {text.language: _kept(text) for text in self._parts["mono"]},
            "dropped": {why: dropped[why] for why in REASONS if dropped[why] and why != "held out"},
            "unknown_test_words": {
                text.language: self._unknown_share(text, "train") for text in self._parts["test"]
            },
        }

    def warnings(self, is_tokenized: bool) -> Iterator[str]:
        for name, text in self._filtered.items():
            if 2 * _kept(text) < text.ids.rows:
                yield f"{name}: {describe_loss(text)}."
        for part in ("train", *HELD_OUT):
            if _kept(self._parts[part][0]) >= _ENOUGH_PAIRS:
                yield from _check_pairs(*self._parts[part])
        valid, test = (self._parts[part][0].side for part in HELD_OUT)
        shared = np.isin(test.keys[test.text.lengths > 0, CASELESS], valid.keys[:, CASELESS]).sum()
        if 10 * shared > test.text.rows:
            yield f"{shared:,} test sentences are also validation sentences; scores will flatter."
        for text in self._parts["train"]:
            if is_tokenized and base_language(text.language) == "zh":
                counts = self._counts[text.name]
                if counts @ np.array(list(map(len, self._words))) > 5 * counts.sum():
                    yield f"{text.name} does not look split into words; leave out --tokenized."

    def _sizes(self) -> Table:
        """The paper's Table 1."""
        languages = "-".join(text.language for text in self._parts["train"])
        parallel = [_kept(self._parts[part][0]) for part in ("train", *HELD_OUT)]
        rows: list[list[Cell]] = [[f"{languages} parallel", *parallel]]
        rows += [[f"{t.language} monolingual", _kept(t), None, None] for t in self._parts["mono"]]
        return Table(["dataset", "training", "validation", "test"], rows)

    def _filters(self) -> Table:
        rows: list[list[Cell]] = []
        for text in self._texts:
            counts = self._counts[text.name]
            dropped = [text.selection.dropped.get(reason) for reason in REASONS]
            sizes = (counts.sum(), np.count_nonzero(counts), counts @ self._spellings.lengths)
            rows.append([text.name, text.ids.rows, _kept(text), *dropped, *map(int, sizes)])
        columns = ["text", "lines", "kept", *REASONS, "words", "distinct words", "subwords"]
        return Table(columns, rows)

    def _examples(self) -> Table:
        """The first lines that each filter dropped from each text, as they were tokenised."""
        rows: list[list[Cell]] = []
        for text in self._texts:
            for reason in (reason for reason in REASONS if reason != "held out"):
                for row in text.selection.examples.get(reason, ()):
                    line = " ".join(self._words[word] for word in text.ids.row(row)[:200])[:200]
                    latin = in_latin(line) if base_language(text.language) == "ug" else line
                    rows.append([text.name, reason, *text.place(row), line, latin])
        return Table(["text", "filter", "file", "line", "example", "example_latin"], rows)

    def _unknown(self) -> Table:
        """Shares of running words. Subwords can spell them all."""
        rows: list[list[Cell]] = [
            [
                text.name,
                self._unknown_share(text, "train"),
                self._unknown_share(text, "train", "mono") if text.part in HELD_OUT else None,
            ]
            for text in self._texts
            if text.part != "train"
        ]
        return Table(["text", "not in train", "not in train or mono"], rows)

    def _unknown_share(self, text: Text, *known_parts: str) -> float:
        known = sum(self._counts[f"{part}.{text.language}"] for part in known_parts)
        counts = self._counts[text.name]
        return round(float(counts[known == 0].sum() / max(counts.sum(), 1)), 4)


def describe_loss(text: Text) -> str:
    """How few lines are left, which filters dropped the rest, and what to do about the worst."""
    dropped = text.selection.dropped
    causes = ", ".join(f"{why}: {count:,}" for why, count in dropped.items() if count)
    remedy = _REMEDIES[max(dropped, key=dropped.__getitem__)]
    return f"the filters leave {_kept(text):,} of {text.ids.rows:,} lines ({causes}); {remedy}"


def _kept(text: Text) -> int:
    return int(text.selection.is_kept.sum())


def _check_pairs(first: Text, second: Text) -> Iterator[str]:
    is_kept = first.selection.is_kept
    is_copy = (first.side.keys[:, CASELESS] == second.side.keys[:, CASELESS])[is_kept]
    if is_copy.mean() > 0.5:
        yield f"{first.part}: {is_copy.mean():.0%} of the pairs have the same text on both sides."
    # A shift may start anywhere, and then lasts to the end.
    tail = np.flatnonzero(is_kept)[-max(_ENOUGH_PAIRS, len(is_copy) // 10) :]
    lengths = np.log1p([first.ids.lengths[tail], second.ids.lengths[tail]])
    if lengths.std(axis=1).min() > 0.2 and np.corrcoef(lengths)[0, 1] < _LEAST_CORRELATION:
        yield (
            f"{first.part}: the lengths of its last {len(tail):,} pairs are unrelated on the two "
            "sides; check that the lines have not shifted."
        )
