"""What a translation model is trained on: its pairs, their reverse, and back-translations."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from workbench.settings import Source
from workbench_mt.corpus.lines import read_lines
from workbench_mt.corpus.store import BOS, Corpus, Ragged
from workbench_mt.directions import (
    Direction,
    learned_directions,
    translated_direction,
)
from workbench_mt.lineage import TOKENIZED_FILE, corpus_of, model_of, upstream
from workbench_mt.neural.batches import Dataset
from workbench_mt.neural.datasets import Blend, ParallelText
from workbench_mt.neural.settings import FinetuneSettings, settled

TAG = BOS
"""Opens each source that a model wrote (Caswell et al., 2019). No other text has this symbol."""
_BLOCK_LINES = 1 << 14
_SEEDS = 2**32


def pairs(corpus: Corpus, part: str, direction: Direction, seed: int = 0) -> ParallelText:
    source, target = (corpus.subword_text(part, language) for language in direction)
    return _parallel(corpus, source, target, direction, seed)


def _parallel(
    corpus: Corpus, source: Ragged, target: Ragged, direction: Direction, seed: int
) -> ParallelText:
    return ParallelText(source, target, corpus.numbers(direction), corpus.max_length + 1, seed)


def _back_translated(given: Source, language: str) -> Iterator[tuple[Ragged, Ragged]]:
    """Blocks of a run's tagged translations, each with the monolingual lines that they are of."""
    corpus, most = Corpus(corpus_of(model_of(given)).folder), upstream(given).settings["max_lines"]
    lines = read_lines(given.folder / TOKENIZED_FILE)
    for words in corpus.text("mono", language).spread(most, _BLOCK_LINES):
        made = corpus.encode_sentences([line.split() for line in islice(lines, words.rows)])
        tagged = np.insert(made.values, made.offsets[:-1], TAG)
        yield Ragged.from_lengths(tagged, made.lengths + 1), corpus.spelled(words)


def _one_way(
    settings: FinetuneSettings, corpus: Corpus, direction: Direction, seeds: Iterator[int]
) -> Dataset:
    real = pairs(corpus, "train", direction, next(seeds))
    runs = [
        run for run in settings.back_translations if translated_direction(run)[::-1] == direction
    ]
    blocks = [block for given in runs for block in _back_translated(given, direction[1])]
    made = sum(source.rows for source, _ in blocks)
    if runs:
        print(f"{'-'.join(direction)}: {real.size:,} pairs, and {made:,} back-translated.")
    if not made:
        return real
    source, target = map(Ragged.join, zip(*blocks, strict=True))
    # A few lines of monolingual text must not be repeated until they crowd out the real pairs.
    share = min(settled(settings.back_share), made / (made + real.size))
    return Blend(real, _parallel(corpus, source, target, direction, next(seeds)), share)


def training_data(settings: FinetuneSettings, corpus: Corpus) -> Dataset:
    seeds = count(settings.seed, _SEEDS)  # an order of its own for each text
    forward, *reverse = (
        _one_way(settings, corpus, direction, seeds)
        for direction in learned_directions(vars(settings), settings.corpus)
    )
    return Blend(forward, reverse[0], settled(settings.reverse_share)) if reverse else forward
