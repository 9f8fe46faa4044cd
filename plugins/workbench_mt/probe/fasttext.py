"""The `fasttext` stage: skip-gram embeddings with character n-grams.

They are learned on the subwords that pre-training reads and kept for the same vocabulary, so that
a probe's softmax is over the same entries and its perplexities compare.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gensim.models import FastText

from workbench.stage import Context
from workbench_mt.corpus.store import TRAINING, Corpus, Ragged
from workbench_mt.neural import checkpoints
from workbench_mt.neural.settings import settled
from workbench_mt.probe.stages import FastTextSettings

_BUCKETS_AN_ENTRY = 16
"""An entry has about 20 n-grams, most of them shared. The usual 2 million would lie unused."""
_SENTENCES_A_REPORT = 2000


@dataclass
class _Sentences:
    """Both languages' sentences, in a new order at each pass."""

    text: Ragged
    entries: np.ndarray
    generator: np.random.Generator
    report: Callable[[int], None]
    passes: int = 0

    def __iter__(self) -> Iterator[list[str]]:
        for done, row in enumerate(self.generator.permutation(self.text.rows)):
            if done % _SENTENCES_A_REPORT == 0:
                self.report(self.passes * self.text.rows + done)
            yield self.entries[self.text.row(row)].tolist()
        self.passes += 1


def run(settings: FastTextSettings, context: Context) -> dict[str, Any]:
    corpus = Corpus(settings.corpus.folder)
    entries = corpus.subwords
    parts = [(part, language) for part in TRAINING for language in corpus.languages]
    text = Ragged.join([corpus.subword_text(*part) for part in parts])
    counts = np.bincount(text.values)
    model = FastText(
        vector_size=settled(settings.width),
        sg=1,
        alpha=settings.learning_rate,
        sample=settings.subsample,
        min_count=1,
        bucket=_BUCKETS_AN_ENTRY * len(entries),
        seed=settings.seed,
        workers=context.threads,
    )
    model.build_vocab_from_freq({entries[i]: int(counts[i]) for i in np.flatnonzero(counts)})
    sentences = _Sentences(
        text,
        np.array(entries, dtype=object),
        np.random.default_rng(settings.seed),
        lambda done: context.progress(done, settings.epochs * text.rows),
    )
    model.train(sentences, total_examples=text.rows, epochs=settings.epochs)
    embedding = torch.from_numpy(model.wv[entries])
    checkpoints.write(context.main_file("embedding.safetensors"), {"embedding": embedding}, {})
    return {"sentences": text.rows, "subwords": len(text.values), "entries": len(entries)}
