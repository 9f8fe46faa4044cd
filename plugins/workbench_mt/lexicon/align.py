"""The `align` stage, and the one way into both aligners."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from workbench.errors import DataError
from workbench.files import atomic_path
from workbench.stage import Context
from workbench_mt.corpus.numbering import Numbered, Vocabulary
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.lexicon import hmm, ibm2
from workbench_mt.lexicon.pairs import Pairs
from workbench_mt.lexicon.spelling import fold_words
from workbench_mt.lexicon.stages import Aligner, AlignSettings

MAX_WORDS = 1000
"""In a sentence. The HMM's work grows with the cube of the length."""


def align(
    source: Numbered,
    target: Numbered,
    model: Aligner = "hmm",
    threads: int = 1,
    progress: Callable[[float], None] = lambda share: None,
) -> Ragged:
    """Link the words of parallel text. Each row is a sorted (links, 2) array of positions."""
    if not np.minimum(source.text.lengths, target.text.lengths).any():
        raise DataError("no line has words on both sides, so there is nothing to align.")
    if model == "ibm2":
        return ibm2.align(Pairs(source.text, target.text, threads), progress)
    (first, first_spellings), (second, second_spellings) = map(fold_words, (source, target))
    return hmm.align(Pairs(first, second, threads), [first_spellings, second_spellings], progress)


def run(settings: AlignSettings, context: Context) -> Mapping[str, Any]:
    columns = settings.pair()
    with ThreadPoolExecutor(context.threads) as pool:
        source, target = pool.map(read_words, [column.texts() for column in columns])
    for column, side in zip(columns, (source, target), strict=True):
        if (longest := side.text.lengths.max()) > MAX_WORDS:
            line = side.text.lengths.argmax() + column.first_line
            raise DataError(
                f"{column.path}, line {line:,}, has {longest:,} words and the limit is "
                f"{MAX_WORDS:,}; split it into sentences, or leave it blank."
            )
    links = align(
        source,
        target,
        settings.model,
        context.threads,
        lambda share: context.progress(share, 1, "aligning"),
    )
    with atomic_path(context.main_file("links.txt")) as partial, partial.open("wb") as file:
        file.writelines(map(_format, links.chunks()))
    return {
        "lines": links.rows,
        "links": len(links.values),
        "empty_pairs": int((np.minimum(source.text.lengths, target.text.lengths) == 0).sum()),
    }


def read_words(texts: Iterable[str]) -> Numbered:
    """Tokenised text, given in blocks of whole lines, as word ids."""
    words = Vocabulary()
    text = Ragged.join([Ragged.from_rows([]), *map(words.number_words, texts)])
    return Numbered(words.words(), text)


def _format(links: Ragged) -> bytes:
    """Lines of `i-j`. Each link is padded to eight bytes with NUL, which then goes."""
    numbers = range(links.values.max(initial=0) + 1)
    firsts = np.array([f"{i}-" for i in numbers], "S4").view(np.uint32)
    seconds = np.array([[f"{j} ", f"{j}\n"] for j in numbers], "S4").view(np.uint32)
    is_last = np.zeros(len(links.values), np.intp)
    is_last[links.offsets[1:][links.lengths > 0] - 1] = 1
    spelt = np.stack([firsts[links.values[:, 0]], seconds[links.values[:, 1], is_last]], axis=1)
    blank = np.array(["\n", ""], "S4").view(np.uint64)
    padded = np.insert(spelt.view(np.uint64)[:, 0], links.offsets[1:][links.lengths == 0], blank)
    return padded.tobytes().translate(None, b"\0")
