"""Made-up Uyghur–Chinese files of any size. Nothing in the workbench was tuned on them.

Chinese words are the commonest of jieba's dictionary, and each has a random Uyghur word. Words are
drawn by Zipf's law, and a translation changes a tenth of them and moves each a little.
"""

from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench_mt.corpus.lines import read_lines, write_lines

LETTERS = list("ابپتجچخدرزسشغفقكگڭلمنھوۇۆۈۋېىيە")
ENTRIES = 20


class Size(NamedTuple):
    words: int
    """In each language's vocabulary."""
    pairs: int
    mono: int
    held_out: int
    new: int
    """Sentences for a network to translate, or entries for it to score."""
    scored: int
    """Sentences to score, or lists to rerank."""
    runs: int
    points: int
    """In the first run's curve. The other runs have 100 each."""


SIZES = {
    "small": Size(30, 10, 10, 10, 10, 10, 10, 10),
    "usual": Size(30_000, 10_000, 10_000, 100, 100, 1_000, 1_000, 10_000),
    "large": Size(100_000, 100_000, 100_000, 100, 1_000, 10_000, 10_000, 100_000),
}


class Languages:
    def __init__(self, words: int) -> None:
        self.rng = np.random.default_rng(2021)
        entries = map(str.split, read_lines(Path(find_spec("jieba").origin).with_name("dict.txt")))
        chinese = [entry[0] for entry in sorted(entries, key=lambda entry: -int(entry[1]))[:words]]
        letters = self.rng.choice(LETTERS, (words, 12)).tolist()
        lengths = self.rng.integers(3, 13, words)
        uyghur = ["".join(row[:length]) for row, length in zip(letters, lengths, strict=True)]
        self.words = {"ug": np.array(uyghur, object), "zh": np.array(chinese, object)}
        self.cumulative = np.cumsum(1 / np.arange(3, words + 3))

    def _draw(self, count: int) -> np.ndarray:
        return np.searchsorted(self.cumulative, self.rng.random(count) * self.cumulative[-1])

    def sentences(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Word ids, and the number in each sentence: 15 on average."""
        lengths = self.rng.integers(5, 26, count)
        return self._draw(lengths.sum()), lengths

    def varied(self, ids: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        changed = np.where(self.rng.random(len(ids)) < 0.1, self._draw(len(ids)), ids)
        apart = 10 * np.repeat(np.arange(len(lengths)), lengths)
        places = np.arange(len(ids)) + apart + 1.5 * self.rng.random(len(ids))
        return changed[np.argsort(places)], lengths

    def spell(self, language: str, ids: np.ndarray, lengths: np.ndarray) -> list[str]:
        space, end = (" ", " .") if language == "ug" else ("", "。")
        words = self.words[language][ids].tolist()
        bounds = pairwise([0, *np.cumsum(lengths).tolist()])
        return [space.join(words[start:stop]) + end for start, stop in bounds]


def write_files(folder: Path, size: Size) -> None:
    made = Languages(size.words)
    parallel = {"train": size.pairs, "valid": size.held_out, "test": size.held_out}
    for part, count in (parallel | {"new": size.new, "scored": size.scored}).items():
        text = made.sentences(count)
        write_lines(folder / f"{part}.ug", made.spell("ug", *text))
        write_lines(folder / f"{part}.zh", made.spell("zh", *made.varied(*text)))
        if part == "train":
            write_lines(folder / "words.ug", made.spell("ug", *made.varied(*text)))
        if part == "scored":
            for system in "abc":
                write_lines(folder / f"{system}.ug", made.spell("ug", *made.varied(*text)))
    for language in ("ug", "zh"):
        write_lines(folder / f"mono.{language}", made.spell(language, *made.sentences(size.mono)))
    for name, count, entries in (
        ("dev", size.scored, ENTRIES),
        ("lists", size.scored, ENTRIES),
        ("short", size.new // 5, 5),
    ):
        text = made.sentences(count)
        write_lines(folder / f"{name}.ug", made.spell("ug", *text))
        write_lines(folder / f"{name}.zh", made.spell("zh", *text))
        lists = zip(*(made.spell("ug", *made.varied(*text)) for _ in range(entries)), strict=True)
        lines = (
            f"{number} ||| {words} ||| model= {-rank} ||| {-rank}"
            for number, hypotheses in enumerate(lists)
            for rank, words in enumerate(hypotheses)
        )
        write_lines(folder / f"{name}.nbest", lines)
