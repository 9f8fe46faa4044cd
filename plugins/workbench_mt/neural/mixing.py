"""The text and the noise that a pre-training run's settings describe. Does not import torch."""

import numpy as np

from workbench.errors import DataError
from workbench_mt.corpus.store import Corpus, Ragged
from workbench_mt.neural.datasets import Monolingual, NoisedText
from workbench_mt.neural.noise import Entries, Noise, Rates, index_lexicon
from workbench_mt.neural.presets import MASK_RATES
from workbench_mt.neural.settings import PretrainSettings
from workbench_mt.neural.stages import settled

_VALIDATION_SEED = 0
_ROOM_TO_GROW = 1.5


def read_entries(settings: PretrainSettings, corpus: Corpus) -> list[Entries]:
    """The lexicon from each of the corpus's languages, empty if the run has none."""
    if not settings.lexicon:
        return [{}, {}]
    from workbench_mt.lexicon.store import read_lexicon

    lexicon = read_lexicon(settings.lexicon.path, corpus.languages)
    return [lexicon.get(language, {}) for language in corpus.languages]


def rates_of(settings: PretrainSettings) -> Rates:
    return Rates(
        settings.objective == "mass",
        settled(settings.mask_rate),
        settings.random_share,
        settings.keep_share,
        *settings.span_edges,
        settings.substitute_sentences,
        settings.substitute_words,
    )


def training_text(settings: PretrainSettings, corpus: Corpus, lexicon: list[Entries]) -> NoisedText:
    """Each language's parallel side, then its monolingual text, under the run's noise."""
    texts, longest = [], 0
    for number, language in enumerate(corpus.languages):
        parts = corpus.text("train", language), corpus.text("mono", language)
        text = Ragged.from_lengths(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.lengths for part in parts]),
        )
        lengths = text.sum_rows(corpus.spellings.lengths)
        texts.append(Monolingual(number, text, float(lengths.mean()) + 1))
        longest = max(longest, int(lengths.max()))
    limit = min(corpus.max_length, int(_ROOM_TO_GROW * longest)) + 1
    return NoisedText(texts, _noise(rates_of(settings), corpus, limit, lexicon), settings.seed)


def validation_texts(objective: str, corpus: Corpus) -> dict[str, NoisedText]:
    """By language. Their noise depends on the objective alone, so that runs can be compared."""
    rates = Rates(objective == "mass", MASK_RATES[objective])
    texts = {}
    for number, language in enumerate(corpus.languages):
        text = corpus.text("valid", language)
        sizes, has_words = corpus.spellings.lengths, text.lengths > 0
        # A sentence is cut between words, so it is of no use if its first word is too long.
        has_words[has_words] = sizes[text.values[text.offsets[:-1][has_words]]] <= corpus.max_length
        if not has_words.any():
            raise DataError(f"the {language} validation text is blank; prepare it with sentences.")
        text = text.take(np.flatnonzero(has_words))
        lengths = text.sum_rows(sizes)
        noise = _noise(rates, corpus, min(corpus.max_length, int(lengths.max())) + 1, [{}, {}])
        part = Monolingual(number, text, float(lengths.mean()) + 1)
        texts[language] = NoisedText([part], noise, _VALIDATION_SEED)
    return texts


def _noise(rates: Rates, corpus: Corpus, limit: int, lexicon: list[Entries]) -> Noise:
    substitutes = index_lexicon(lexicon, corpus.words, corpus.encode_words)
    return Noise(rates, corpus.spellings, len(corpus.subwords), limit, substitutes)
