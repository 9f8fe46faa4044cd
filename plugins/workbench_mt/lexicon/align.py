"""The `align` stage, and the one way into both aligners."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from workbench.errors import DataError
from workbench.stage import Context
from workbench_mt.corpus.lines import read_texts, write_lines
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.lexicon import hmm, ibm2
from workbench_mt.lexicon.grid import Grid
from workbench_mt.lexicon.stages import Aligner, AlignSettings

MAX_WORDS = 1000
"""In a sentence. The HMM's work grows with the cube of the length."""


def align(
    source: Ragged,
    target: Ragged,
    model: Aligner = "hmm",
    threads: int = 1,
    progress: Callable[[float], None] = lambda share: None,
) -> Ragged:
    """Link sentences of word ids. Each row is a sorted (links, 2) array of positions i and j."""
    if not np.minimum(source.lengths, target.lengths).any():
        raise DataError("no line has words on both sides, so there is nothing to align.")
    return {"ibm2": ibm2.align, "hmm": hmm.align}[model](Grid(source, target, threads), progress)


def run(settings: AlignSettings, context: Context) -> Mapping[str, Any]:
    source = read_words(settings.source.path, settings.encoding)
    target = read_words(settings.target.path, settings.encoding)
    links = align(
        source,
        target,
        settings.model,
        context.threads,
        lambda share: context.progress(share, 1, "aligning"),
    )
    write_lines(context.main_file("links.txt"), _format(links))
    return {
        "lines": links.rows,
        "links": len(links.values),
        "empty_pairs": int((np.minimum(source.lengths, target.lengths) == 0).sum()),
    }


def read_words(path: Path, encoding: str = "utf-8") -> Ragged:
    """Tokenised text as word ids, numbered as they first appear."""
    ids: dict[str, int] = defaultdict(count().__next__)
    values, lengths = [np.empty(0, np.int32)], []
    for text in read_texts(path, encoding):
        values.append(np.fromiter(map(ids.__getitem__, text.split()), np.int32))
        lengths += [line.count(" ") + bool(line) for line in text[:-1].split("\n")]
    if (longest := max(lengths, default=0)) > MAX_WORDS:
        raise DataError(
            f"{path}, line {lengths.index(longest) + 1:,}, has {longest:,} words and the limit is "
            f"{MAX_WORDS:,}; split it into sentences, or blank it in both files."
        )
    return Ragged.from_lengths(np.concatenate(values), np.array(lengths, np.int64))


def _format(links: Ragged) -> Iterator[str]:
    size = links.values.max(initial=0) + 1
    names = np.array([f"{i}-{j}" for i in range(size) for j in range(size)], object)
    for chunk in links.chunks():
        named = names[chunk.values[:, 0] * size + chunk.values[:, 1]].tolist()
        yield from (" ".join(named[start:end]) for start, end in pairwise(chunk.offsets.tolist()))
