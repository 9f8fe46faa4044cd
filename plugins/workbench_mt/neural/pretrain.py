"""The `pretrain` stage."""

from typing import Any

from workbench.errors import DataError
from workbench.stage import Context
from workbench_mt.corpus.store import Corpus
from workbench_mt.neural.batches import Packer
from workbench_mt.neural.engine import Task
from workbench_mt.neural.model import Network
from workbench_mt.neural.pretraining_data import read_entries, training_text, validation_texts
from workbench_mt.neural.samples import noised_samples
from workbench_mt.neural.settings import PretrainSettings, settled
from workbench_mt.neural.train import perplexity, train


def run(settings: PretrainSettings, context: Context) -> dict[str, Any]:
    corpus = Corpus(settings.corpus.folder)
    lexicon = read_entries(settings, corpus)
    text = training_text(settings, corpus, lexicon)
    if settings.lexicon and not settings.noise and not len(text.noise.substitutes.cumulative):
        raise DataError(
            f"no word of the lexicon {settings.lexicon.path} is in the corpus, so nothing would be "
            f"substituted; its columns should be {' then '.join(corpus.languages)}."
        )
    context.record("fed", noised_samples(corpus, text, lexicon))
    valid = {
        f"valid_ppl/{language}": list(Packer(held_out, settled(settings.batch_tokens)).one_pass())
        for language, held_out in validation_texts(settings.objective, corpus).items()
    }

    def validate(network: Network, limit: int | None) -> dict[str, float]:
        return {name: perplexity(network, batches[:limit]) for name, batches in valid.items()}

    best, results = train(Task(dataset=text, validate=validate), corpus, settings, context)
    return {"valid_ppl": {name: best[f"valid_ppl/{name}"] for name in corpus.languages}, **results}
