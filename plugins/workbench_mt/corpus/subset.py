"""The `subset` stage: less of a corpus's training text, under the same vocabulary."""

import shutil
from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench.errors import DataError
from workbench.records import Cell, Table
from workbench.stage import Context
from workbench_mt.corpus import store
from workbench_mt.corpus.publishing import publish
from workbench_mt.corpus.stages import SubsetSettings


def choose(rows: int, share: float, *seed: int) -> np.ndarray:
    """Which rows to keep. Under one seed, a larger share keeps all that a smaller one does."""
    return np.random.default_rng(seed).permutation(rows) < round(share * rows)


def run(settings: SubsetSettings, context: Context) -> Mapping[str, Any]:
    whole = store.Corpus(settings.corpus.folder)
    first, second = whole.languages
    draws = {
        ("train", first): (settings.parallel, 0),
        ("train", second): (settings.parallel, 0),
        ("mono", first): (settings.mono, 1),
        ("mono", second): (settings.mono, 2),
    }
    rows: list[list[Cell]] = []
    sizes = {}
    for (part, language), (share, draw) in draws.items():
        text = whole.text(part, language)
        is_kept = choose(text.rows, share, settings.seed, draw)
        if part == "train" and not is_kept.any():
            raise DataError(
                f"a share of {share} keeps none of {text.rows:,} pairs; raise parallel."
            )
        lengths = text.lengths[is_kept]
        stem = context.folder / f"{part}.{language}"
        store.save_ragged(stem, text.selected_values(is_kept), lengths)
        sizes[part, language] = len(lengths)
        rows.append([stem.name, len(lengths), text.rows, int(lengths.sum())])

    held_out = (f"{part}.*" for part in store.HELD_OUT)
    for pattern in (store.WORDS, store.SUBWORD_MODEL, f"{store.SPELLINGS}.*", *held_out):
        for path in whole.folder.glob(pattern):
            shutil.copyfile(path, context.folder / path.name)
    shutil.copyfile(whole.folder / store.MANIFEST, context.main_file(store.MANIFEST))
    publish(context, "sizes", Table(["text", "sentences", "of", "words"], rows))
    return {
        "train_pairs": sizes["train", first],
        "mono_sentences": {language: sizes["mono", language] for language in whole.languages},
        "vocabulary_size": len(whole.subwords),
        "vocabulary_hash": whole.vocabulary_hash,
    }
