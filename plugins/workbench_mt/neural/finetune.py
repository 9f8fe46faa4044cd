"""The `finetune` stage."""

import math
from typing import Any

import numpy as np

from workbench.stage import Context
from workbench_mt.corpus.store import Corpus
from workbench_mt.directions import split_direction
from workbench_mt.evaluate.bleu import corpus_bleu
from workbench_mt.neural.batches import Packer
from workbench_mt.neural.decoding import Search
from workbench_mt.neural.engine import Task
from workbench_mt.neural.model import Network
from workbench_mt.neural.samples import parallel_samples
from workbench_mt.neural.search import search_text
from workbench_mt.neural.settings import FinetuneSettings, settled
from workbench_mt.neural.train import perplexity, train
from workbench_mt.neural.translation_data import pairs, training_data


def run(settings: FinetuneSettings, context: Context) -> dict[str, Any]:
    corpus = Corpus(settings.corpus.folder)
    source, target = split_direction(settings.direction, settings.corpus)
    context.record("fed", parallel_samples(corpus, source, target))
    valid, references = pairs(corpus, "valid", (source, target)), corpus.raw("valid", target)
    batches = list(Packer(valid, settled(settings.batch_tokens)).one_pass())
    search = Search(languages=valid.languages, beam=settings.valid_beam)

    def validate(network: Network, limit: int | None) -> dict[str, float]:
        metrics = {f"valid_ppl/{target}": perplexity(network, batches[:limit])}
        if not all(map(math.isfinite, metrics.values())):
            return metrics  # a network that has diverged translates nothing
        lines = [""] * len(references[:limit])
        for line, found in search_text(network, valid.source.take(np.arange(len(lines))), search):
            lines[line] = corpus.detokenize(corpus.decode_words(found[0].subwords), target)
        return {**metrics, "valid_bleu": corpus_bleu(lines, [references[:limit]], target)}

    task = Task(
        dataset=training_data(settings, corpus),
        validate=validate,
        label_smoothing=settings.label_smoothing,
        consistency=settings.consistency or 0.0,
        patience=settings.patience,
    )
    best, results = train(task, corpus, settings, context)
    return {"valid_ppl": best[f"valid_ppl/{target}"], "valid_bleu": best["valid_bleu"], **results}
